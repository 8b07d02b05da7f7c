// The scenarios of the conformance suite that need no fixture tools, prompts or resources.
// The suite cannot send a token, so a proxy adds it and leaves the rest, `Host` too, as it is.

import { execFile } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import { promisify } from "node:util";

/** @type {string[]} */
const scenarios = [
  "server-initialize",
  "ping",
  "logging-set-level",
  "completion-complete",
  "tools-list",
  "prompts-list",
  "resources-list",
  "server-sse-multiple-streams",
  "dns-rebinding-protection",
];

/** @type {http.RequestListener} */
function forward(request, response) {
  const authorization = `Bearer ${process.env.ECHOLOT_MCP_TOKEN}`;
  const options = { method: request.method, headers: { ...request.headers, authorization } };
  const onward = http.request(process.argv[2], options, (reply) => {
    response.writeHead(reply.statusCode ?? 502, reply.headers).flushHeaders();
    reply.pipe(response);
  });
  request.pipe(onward).on("error", () => response.destroy());
  response.on("close", () => onward.destroy());
}

const proxy = http.createServer(forward).listen(0, "127.0.0.1");
await once(proxy, "listening");
const { port } = /** @type {import("node:net").AddressInfo} */ (proxy.address());

for (const scenario of scenarios) {
  const flags = ["server", "--url", `http://127.0.0.1:${port}/mcp`, "--scenario", scenario];
  const { stdout } = await promisify(execFile)("conformance", flags);
  console.log(`ok  conformance, ${scenario}: ${stdout.match(/Passed: .*/)?.[0]}`);
}
proxy.close().closeAllConnections();
