"""The official Python client lists and calls the tools, on both transports and in both eras."""

import asyncio
import os
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

VERSIONS: dict[str, str] = {"legacy": "2025-11-25", "auto": "2026-07-28"}


async def check(client: Client, transport: str, version: str) -> None:
    async with client:
        assert client.protocol_version == version, client.protocol_version
        tools = (await client.list_tools()).tools
        sent = await client.call_tool("send_request", {"path": "Books"})
        assert not sent.is_error, sent
        read = await client.call_tool("read_response", {"handle": "r1", "jsonpath": "$..title"})
        assert "Momo" in str(read.content), read
        refused = await client.call_tool("create_request", {"name": "New", "url": "/new"})
        assert refused.is_error and "--policy permissive" in str(refused.content), refused
        prompt = await client.get_prompt("debug_request", {"path": "Books"})
        assert "Books" in str(prompt.messages), prompt
    print(f"ok  Python, {transport}, {version}: {len(tools)} tools")


async def main(url: str) -> None:
    program = StdioServerParameters(
        command=os.environ["ECHOLOT"], args=["mcp", "serve"], env=dict(os.environ)
    )
    headers = {"Authorization": f"Bearer {os.environ['ECHOLOT_MCP_TOKEN']}"}
    for mode, version in VERSIONS.items():
        await check(Client(program, mode=mode), "stdio", version)
        async with httpx2.AsyncClient(headers=headers, trust_env=False) as http:
            transport = streamable_http_client(url, http_client=http)
            await check(Client(transport, mode=mode), "HTTP", version)


asyncio.run(main(sys.argv[1]))
