// A scripted model for real CLI agents, in the wire formats of Anthropic, OpenAI and Gemini. It
// makes one call, and then repeats the result.

/**
 * @typedef {{ name: string }} Tool
 * @typedef {{ tool: string, input: unknown }} Call
 * @typedef {{ text: string } | Call} Reply
 * @typedef {object} Format
 * @property {RegExp} path
 * @property {(request: any) => Tool[]} tools
 * @property {(request: any) => unknown} result The result of the call, once it has been made.
 * @property {(reply: Reply) => any[]} events
 */

/** @type {Format} */
const anthropic = {
  path: /\/v1\/messages(\?|$)/,
  tools: (request) => request.tools ?? [],
  result: (request) =>
    request.messages.flatMap((it) => it.content).find((it) => it.type === "tool_result")?.content,
  events(reply) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const message = { id: "m1", type: "message", role: "assistant", model: "script", content: [], usage };
    const [content_block, delta, stop_reason] = "text" in reply
      ? [{ type: "text", text: "" }, { type: "text_delta", text: reply.text }, "end_turn"]
      : [
          { type: "tool_use", id: "c1", name: reply.tool, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(reply.input) },
          "tool_use",
        ];
    return [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason }, usage },
      { type: "message_stop" },
    ];
  },
};

/**
 * Codex gives a model one tool, which runs JavaScript, and the others as functions inside it.
 * @type {Format}
 */
const openai = {
  path: /\/v1\/responses$/,
  tools: (request) =>
    [...JSON.stringify(request.input[0]).matchAll(/### `(\w+)`/g)].map(([, name]) => ({ name })),
  result: (request) => request.input.find((it) => it.type === "custom_tool_call_output")?.output,
  events(reply) {
    const said = { type: "message", id: "m1", role: "assistant", content: [] };
    const output = "text" in reply
      ? [
          { type: "response.output_item.added", item: said },
          { type: "response.output_text.delta", delta: reply.text },
          { type: "response.output_item.done", item: { ...said, content: [{ type: "output_text", ...reply }] } },
        ]
      : [
          {
            type: "response.output_item.done",
            item: {
              type: "custom_tool_call",
              call_id: "c1",
              name: "exec",
              input: `// @exec: {"yield_time_ms": 300000}\ntext(await tools.${reply.tool}(${JSON.stringify(reply.input)}))`,
            },
          },
        ];
    const response = { id: "r1" };
    return [{ type: "response.created", response }, ...output, { type: "response.completed", response }];
  },
};

/** @type {Format} */
const gemini = {
  path: /:streamGenerateContent/,
  tools: (request) => (request.tools ?? []).flatMap((it) => it.functionDeclarations ?? []),
  result: (request) =>
    request.contents.flatMap((it) => it.parts).find((it) => it.functionResponse)?.functionResponse.response,
  events(reply) {
    const part = "text" in reply ? reply : { functionCall: { name: reply.tool, args: reply.input } };
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
  },
};

/**
 * Answers one request, and gives the names of the tools that it offered.
 * @param {string} url
 * @param {string} body
 * @param {Call} call
 * @param {import("node:http").ServerResponse} response
 * @returns {string[]}
 */
export function answer(url, body, call, response) {
  const format = [anthropic, openai, gemini].find(({ path }) => path.test(url));
  if (!format) {
    response.writeHead(404).end();
    return [];
  }
  const request = JSON.parse(body);
  const [tools, result] = [format.tools(request), format.result(request)];
  const isAside = /generate a very short title/.test(body) || !tools.length;
  const reply = result || isAside ? { text: `Got ${JSON.stringify(result)}` } : call;
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of format.events(reply)) {
    response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
  }
  response.end();
  return isAside ? [] : tools.map(({ name }) => name);
}
