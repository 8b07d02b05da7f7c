// The `Buffer` of Node.js, for turning text into Base64 or hex and back.

(/** @param {Library} library */
function ({ load }) {
  const { enc } = load('crypto').library;
  /** @type {Record<string, {parse: (text: string) => any, stringify: (bytes: any) => string}>} */
  const ENCODINGS = { utf8: enc.Utf8, base64: enc.Base64, base64url: enc.Base64url, hex: enc.Hex, latin1: enc.Latin1, binary: enc.Latin1, ascii: enc.Latin1 };

  /** @param {string} [name] */
  function encoding(name = 'utf8') {
    const key = name.toLowerCase().replace('-', '');
    if (!Object.hasOwn(ENCODINGS, key)) throw new TypeError(`Buffer has no encoding '${name}'; it has ${Object.keys(ENCODINGS).join(', ')}`);
    return ENCODINGS[key];
  }

  class Buffer extends Uint8Array {
    /** @param {any} given Text, or what a `Uint8Array` takes. @param {...any} more The text's encoding. */
    constructor(given, ...more) {
      super(...(typeof given === 'string' ? [Uint8Array.fromHex(encoding(more[0]).parse(given).hex)] : [given, ...more]));
    }

    /** @param {any} given @param {...any} more */
    static from(given, ...more) {
      if (typeof given !== 'string' && given !== Object(given)) throw new TypeError(`Buffer.from needs text or bytes, and was given ${typeof given}`);
      return new Buffer(given, ...more);
    }
    /** @param {any} given @param {string} [name] */
    static byteLength(given, name) { return Buffer.from(given, name).length; }
    /** @param {Uint8Array[]} parts */
    static concat(parts) { return new Buffer(parts.flatMap((part) => [...part])); }
    /** @param {any} value */
    static isBuffer(value) { return value instanceof Buffer; }

    /** @param {string} [name] @param {number} [start] @param {number} [end] */
    toString(name, start, end) { return encoding(name).stringify(enc.Hex.parse(this.subarray(start, end).toHex())); }
    toJSON() { return { type: 'Buffer', data: [...this] }; }
  }

  return { Buffer };
});
