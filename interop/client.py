"""The official Python client lists and calls the tools, on both transports and in both eras."""

import asyncio
import os
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitRequestFormParams, ElicitResult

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


class User:
    """Declines the first question, and takes the first choice of the second."""

    def __init__(self) -> None:
        self.asked: list[str] = []

    async def answer(self, _context: object, form: ElicitRequestFormParams) -> ElicitResult:
        self.asked.append(form.message)
        if len(self.asked) == 1:
            return ElicitResult(action="decline")
        first = form.requested_schema["properties"]["answer"]["enum"][0]
        return ElicitResult(action="accept", content={"answer": first})


async def check_questions(client: Client, user: User, transport: str, version: str) -> None:
    async with client:
        request = {"name": f"Asked {transport} {version}", "url": "/asked"}
        denied = await client.call_tool("create_request", request)
        assert denied.is_error and "denied" in str(denied.content), denied
        allowed = await client.call_tool("create_request", request)
        assert not allowed.is_error, allowed
        assert len(user.asked) == 2 and '+url = "/asked"' in user.asked[1], user.asked
    print(f"ok  Python, {transport}, {version}: questions")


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
            for name, server in [
                ("stdio", program),
                ("HTTP", streamable_http_client(url, http_client=http)),
            ]:
                user = User()
                client = Client(server, mode=mode, elicitation_callback=user.answer)
                await check_questions(client, user, name, version)


asyncio.run(main(sys.argv[1]))
