// Bytes, their encodings, and the way to the functions of compute.rs.

/** @typedef {{parse: (text: string) => Uint8Array, stringify: (bytes: Uint8Array) => string}} Encoding */

(/** @param {Library} library */
function ({ native }) {
  /** @param {string} name @param {...any} values Bytes travel as hex. @returns {string} */
  const compute = (name, ...values) => native.compute(name, values.map((value) => (value instanceof Uint8Array ? value.toHex() : String(value).toWellFormed())));
  /** @param {string} name @param {...any} values @returns {Uint8Array} */
  const computeBytes = (name, ...values) => Uint8Array.fromHex(compute(name, ...values));

  /** Either alphabet, with or without padding. @param {string} text */
  function fromBase64(text) {
    const digits = text.split('=')[0].replaceAll('-', '+').replaceAll('_', '/').replace(/[^A-Za-z\d+/]/g, '');
    return Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
  }
  /** @type {Encoding['parse']} */
  const fromLatin1 = (text) => Uint8Array.from({ length: text.length }, (_, at) => text.charCodeAt(at));
  /** @param {Uint8Array | Uint16Array} units */
  const characters = (units) => Array.from(units, (unit) => String.fromCharCode(unit)).join('');

  /** @type {Record<string, Encoding>} */
  const ENCODINGS = {
    utf8: { parse: (text) => computeBytes('encode', text), stringify: (bytes) => compute('decode', bytes, 'utf-8', false) },
    hex: { parse: (text) => Uint8Array.fromHex(/^(?:[\da-f]{2})*/i.exec(text)[0]), stringify: (bytes) => bytes.toHex() },
    base64: { parse: fromBase64, stringify: (bytes) => bytes.toBase64() },
    base64url: { parse: fromBase64, stringify: (bytes) => bytes.toBase64({ alphabet: 'base64url', omitPadding: true }) },
    latin1: { parse: fromLatin1, stringify: characters },
    ascii: { parse: fromLatin1, stringify: (bytes) => characters(new Uint8Array(bytes).map((byte) => byte & 127)) },
    utf16le: {
      parse: (text) => new Uint8Array(Uint16Array.from({ length: text.length }, (_, at) => text.charCodeAt(at)).buffer),
      stringify: (bytes) => characters(new Uint16Array(new Uint8Array(bytes).buffer, 0, bytes.length >> 1)),
    },
  };
  Object.assign(ENCODINGS, { binary: ENCODINGS.latin1, ucs2: ENCODINGS.utf16le });

  /** @param {ArrayBuffer | ArrayBufferView} given @returns {Uint8Array} A view of the same memory. */
  function view(given) {
    if (ArrayBuffer.isView(given)) return new Uint8Array(given.buffer, given.byteOffset, given.byteLength);
    if (given instanceof ArrayBuffer) return new Uint8Array(given);
    throw new TypeError(`bytes are needed here, and ${typeof given} was given; new TextEncoder().encode(text) makes them`);
  }

  /** @param {...ArrayLike<number>} parts @returns {Uint8Array} */
  function join(...parts) {
    const all = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
    parts.reduce((at, part) => (all.set(part, at), at + part.length), 0);
    return all;
  }

  /** @param {number} count @returns {Uint8Array} */
  const random = (count) => computeBytes('random', count);
  /** @returns {string} */
  const uuid = () => compute('uuid');

  return { compute, computeBytes, ENCODINGS, view, join, random, uuid };
});
