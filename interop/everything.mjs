// Our client checks and calls the reference server, on each of its transports.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";

/** @type {(status: number, ...words: string[]) => string} */
function echolot(status, ...words) {
  const run = spawnSync(String(process.env.ECHOLOT), words, { encoding: "utf8" });
  assert.equal(run.status, status, `${words.join(" ")}: ${run.stdout}${run.stderr}`);
  return run.stdout;
}

/** @type {(transport: string, path: string) => Promise<string>} */
async function serve(transport, path) {
  const free = net.createServer().listen(0, "127.0.0.1");
  await once(free, "listening");
  const { port } = /** @type {net.AddressInfo} */ (free.address());
  await once(free.close(), "close");
  const env = { ...process.env, PORT: String(port) };
  const server = spawn("mcp-server-everything", [transport], { env, stdio: ["ignore", "ignore", "pipe"] });
  process.on("exit", () => server.kill());
  for (let log = ""; !log.includes(String(port)); ) log += await once(server.stderr, "data");
  return `url = "http://127.0.0.1:${port}${path}"`;
}

/** @type {Record<string, string>} */
const servers = {
  stdio: 'transport = "stdio"\ncommand = "mcp-server-everything"\narguments = ["stdio"]',
  "Streamable HTTP": await serve("streamableHttp", "/mcp"),
  "HTTP+SSE": await serve("sse", "/sse"),
};

fs.mkdirSync("shop.echolot/mcp-servers", { recursive: true });
fs.writeFileSync(
  "shop.echolot/requests/weather.mcp.toml",
  `echolot = 1
name = "Weather"
server = "all"
tool = "get-structured-content"
arguments = '{"location": "Chicago"}'
assertions = [{ target = "mcp-output-schema", check = "matches-schema" }]`,
);

for (const [transport, keys] of Object.entries(servers)) {
  fs.writeFileSync("shop.echolot/mcp-servers/all.toml", `echolot = 1\nname = "All"\n${keys}`);
  echolot(0, "policy", "trust");
  const report = echolot(0, "mcp", "check", "all", "--strict");
  /** @type {(status: number, ...flags: string[]) => string} */
  const call = (status, ...flags) => echolot(status, "mcp", "call", "all", ...flags);
  assert.match(call(0, "--tool", "get-sum", "--args", '{"a": 2, "b": 3}'), /is 5/);
  assert.match(call(1, "--tool", "get-sum"), /"isError":true/);
  assert.match(call(0, "--resource", "demo://resource/dynamic/text/1"), /Resource 1/);
  assert.match(call(0, "--prompt", "args-prompt", "--args", '{"city": "Ulm"}'), /in Ulm/);
  assert.match(echolot(0, "tool", "run_requests", '{"paths": ["Weather"]}'), /1 passed/);
  console.log(`ok  server-everything, ${transport}: ${report.match(/^\w+: \d+$/gm)?.join(", ")}`);
}
process.exit();
