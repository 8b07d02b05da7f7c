// The official TypeScript client lists and calls the tools, on both transports and in both eras.

import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const env = /** @type {Record<string, string>} */ (process.env);
const requestInit = { headers: { Authorization: `Bearer ${env.ECHOLOT_MCP_TOKEN}` } };

/** @type {Record<string, () => import("@modelcontextprotocol/client").Transport>} */
const transports = {
  stdio: () => new StdioClientTransport({ command: env.ECHOLOT, args: ["mcp", "serve"], env }),
  HTTP: () => new StreamableHTTPClientTransport(new URL(process.argv[2]), { requestInit }),
};

/** @type {["legacy" | "auto", string][]} */
const versions = [["legacy", "2025-11-25"], ["auto", "2026-07-28"]];

for (const [mode, version] of versions) {
  for (const [name, transport] of Object.entries(transports)) {
    const client = new Client({ name: "interop", version: "1" }, { versionNegotiation: { mode } });
    await client.connect(transport());
    assert.equal(client.getNegotiatedProtocolVersion(), version);

    /** @type {(name: string, input: Record<string, string>) => Promise<string>} */
    const call = async (name, input) =>
      JSON.stringify(await client.callTool({ name, arguments: input }));
    const { tools } = await client.listTools();
    assert.match(await call("send_request", { path: "Books" }), /"isError":false/);
    assert.match(await call("read_response", { handle: "r1", jsonpath: "$..title" }), /Momo/);
    assert.match(await call("create_request", { name: "New", url: "/new" }), /--policy permissive/);
    const prompt = await client.getPrompt({ name: "write_tests", arguments: { path: "Books" } });
    assert.match(JSON.stringify(prompt), /Books/);
    await client.close();
    console.log(`ok  TypeScript, ${name}, ${version}: ${tools.length} tools`);
  }
}
