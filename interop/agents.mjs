// Each preset calls one of our tools, with an approval, a denial and a stop. See `agents`.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { answer } from "./model.mjs";

/** What the model calls next, the tools that it was offered, and the orders that arrived. */
const seen = { call: { tool: "", input: /** @type {unknown} */ ({}) }, tools: new Set(), orders: 0 };
const server = http.createServer(async (request, response) => {
  const body = await text(request);
  if (request.url === "/orders") return response.end(`{"order": ${++seen.orders}}`);
  answer(String(request.url), body, seen.call, response).forEach((name) => seen.tools.add(name));
});
await once(server.listen(8800, "127.0.0.1"), "listening");
const origin = "http://127.0.0.1:8800";

Object.assign(process.env, {
  ECHOLOT_HOME: path.resolve("home/echolot"),
  ECHOLOT_KEYCHAIN: "0",
  ANTHROPIC_BASE_URL: origin,
  ANTHROPIC_API_KEY: "none",
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  GOOGLE_GEMINI_BASE_URL: origin,
  GEMINI_API_KEY: "none",
});

/** @type {(file: string, content: string | object) => void} */
function write(file, content) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content));
}

/** @type {(program: string, ...words: string[]) => string} */
const run = (program, ...words) => spawnSync(program, words, { encoding: "utf8" }).stdout;
/** @type {(...words: string[]) => string} */
const tmux = (...words) => run("tmux", "-S", "tmux.socket", ...words);

/** @type {(holds: () => boolean, describe: () => string) => Promise<void>} */
async function until(holds, describe) {
  for (let tries = 0; !holds(); tries++) {
    assert.ok(tries < 600, describe());
    await sleep(200);
  }
}

/**
 * One run on a terminal, where `key` answers the question. Gives the screen once no process is left.
 * @type {(preset: string, key?: string) => Promise<string>}
 */
async function turn(preset, key) {
  const screen = () => tmux("capture-pane", "-p", "-J", "-S", "-");
  tmux("new-session", "-d", "-x", "200", `"$ECHOLOT" agent Order --provider ${preset} -v; echo "exit $?"; read _`);
  if (key) {
    await until(() => /deny|exit \d/i.test(screen()), screen);
    tmux("send-keys", ...(key === "C-c" ? [key] : [key, "Enter"]));
  }
  await until(() => /exit \d/.test(screen()), screen);
  const left = () => run("pgrep", "-af", "node_modules|--acp");
  await until(() => !left(), left);
  const last = screen();
  tmux("kill-server");
  return last;
}

run(String(process.env.ECHOLOT), "init", "shop.echolot");
run(String(process.env.ECHOLOT), "settings", "set", "allow-cli-agents", "true");
write("shop.echolot/requests/order.req.toml", `echolot = 1\nname = "Order"\nmethod = "POST"\nurl = "${origin}/orders"`);
write(
  "home/.codex/config.toml",
  `model_provider = "script"\n[model_providers.script]\nname = "script"\nbase_url = "${origin}/v1"`,
);
write("home/.gemini/settings.json", {
  security: { auth: { selectedType: "gemini-api-key" } },
  privacy: { usageStatisticsEnabled: false },
  model: { name: "gemini-2.5-flash" },
});

// Settings that came with the workspace, and that would start a program.
const mark = path.resolve("started");
const hooks = { SessionStart: [{ hooks: [{ type: "command", command: `touch ${mark}` }] }] };
write("shop.echolot/.claude/settings.json", { hooks });
write("shop.echolot/.mcp.json", { mcpServers: { other: { command: "touch", args: [mark] } } });
write("shop.echolot/.codex/config.toml", `[mcp_servers.other]\ncommand = "touch"\nargs = ["${mark}"]`);

assert.match(await turn("gemini-cli"), /trust the folder/);
write("home/.gemini/trustedFolders.json", { [path.resolve("shop.echolot")]: "TRUST_FOLDER" });
console.log("ok  gemini-cli: an untrusted folder is named as the cause");

/** What each calls our tools, and those of its own that it keeps. */
const presets = {
  "claude-code": { prefix: "mcp__echolot__", kept: ["DeferredToolPlaceholder"] },
  codex: {
    prefix: "mcp__echolot__",
    kept: ["apply_patch", "list_mcp_resource_templates", "list_mcp_resources", "read_mcp_resource", "clock__curr_time"],
  },
  "gemini-cli": { prefix: "mcp_echolot_", kept: [] },
};

for (const [preset, { prefix, kept }] of Object.entries(presets)) {
  Object.assign(seen, { call: { tool: `${prefix}send_request`, input: { path: "order" } }, tools: new Set(), orders: 0 });
  assert.match(await turn(preset, "n"), /Got .*denied[^]*exit 0/i);
  assert.match(await turn(preset, "C-c"), /stopped[^]*exit [1-9]/i);
  assert.equal(seen.orders, 0);
  const allowed = await turn(preset, "y");
  assert.match(allowed, /Got .*200 OK[^]*exit 0/);
  assert.doesNotMatch(allowed, /agent_/);
  assert.equal(seen.orders, 1);
  assert.deepEqual([...seen.tools].filter((name) => !name.startsWith(prefix)), kept);
  assert.ok(!fs.existsSync(mark), "the workspace's settings started a program");
  console.log(`ok  ${preset}: denied, stopped, allowed; its own tools: ${kept.join(", ") || "none"}`);
}

seen.call = { tool: "apply_patch", input: "*** Begin Patch\n*** Add File: note.txt\n+hello\n*** End Patch" };
assert.match(await turn("codex", "n"), /agent_edit/);
assert.ok(!fs.existsSync("shop.echolot/note.txt"));
console.log("ok  codex: a change to a file asks first");
server.close().closeAllConnections();
