// A client on the `ws` package: sends each line of its input, and prints COUNT messages.
const { readFileSync, writeSync } = require('node:fs');
const WebSocket = require('ws');

const [url, count] = process.argv.slice(2);
const socket = new WebSocket(url, { perMessageDeflate: false });
/** @type {Buffer[]} */
const printed = [];
const lineEnd = Buffer.from('\n');

socket.on('open', () => {
  for (const line of readFileSync(0, 'utf8').split('\n')) if (line) socket.send(line);
});
socket.on('message', (/** @type {Buffer} */ data) => {
  if (printed.push(data, lineEnd) < 2 * Number(count)) return;
  writeSync(1, Buffer.concat(printed));
  process.exit(0);
});
