// The hashes, HMACs and encodings of crypto-js.

(/** @param {Library} library */
function ({ load }) {
  const { host } = load('postman');

  class WordArray {
    /** @param {string} hex The bytes. */
    constructor(hex) { this.hex = hex; }
    get sigBytes() { return this.hex.length / 2; }
    get words() { return (this.hex.match(/.{1,8}/g) ?? []).map((word) => parseInt(word.padEnd(8, '0'), 16) | 0); }
    /** @param {{stringify: (bytes: WordArray) => string}} [encoding] */
    toString(encoding) { return encoding ? encoding.stringify(this) : this.hex; }
    /** @param {WordArray} other */
    concat(other) { return Object.assign(this, { hex: this.hex + other.hex }); }
    clone() { return new WordArray(this.hex); }
  }

  /** @param {number} number @param {number} digits */
  const hexOf = (number, digits) => (number >>> 0).toString(16).padStart(digits, '0');
  /** @param {string} text Characters up to U+00FF. */
  const fromLatin1 = (text) => new WordArray(Array.from(text, (one) => hexOf(one.charCodeAt(0) & 255, 2)).join(''));
  /** @param {WordArray} bytes */
  const toLatin1 = (bytes) => bytes.hex.replace(/../g, (pair) => String.fromCharCode(parseInt(pair, 16)));
  /** @param {any} value @returns {WordArray} */
  function bytesOf(value) {
    if (value instanceof WordArray) return value;
    if (typeof value !== 'string') throw new TypeError(`crypto-js needs text or a WordArray, and was given ${typeof value}`);
    return new WordArray(host('hex', value));
  }
  /** @param {string} name A dynamic value, such as `sha256`. @param {...any} values @returns {string} */
  const compute = (name, ...values) => host('compute', name, values.map((value) => bytesOf(value).hex).join(' '));
  /** @param {string} name */
  const base64 = (name) => ({
    parse: (/** @type {string} */ text) => new WordArray(compute('base64Decode', text)),
    stringify: (/** @type {WordArray} */ bytes) => compute(name, bytes),
  });

  /** @type {Record<string, any>} */
  const library = {
    enc: {
      Hex: { parse: (/** @type {string} */ hex) => new WordArray(hex.toLowerCase()), stringify: (/** @type {WordArray} */ bytes) => bytes.hex },
      Utf8: { parse: bytesOf, stringify: (/** @type {WordArray} */ bytes) => decodeURIComponent(bytes.hex.replace(/../g, '%$&')) },
      Latin1: { parse: fromLatin1, stringify: toLatin1 },
      Base64: base64('base64'),
      Base64url: base64('base64Url'),
    },
    lib: {
      WordArray: {
        /** @param {number[]} [words] @param {number} [length] */
        create: (words = [], length = words.length * 4) => new WordArray(words.map((word) => hexOf(word, 8)).join('').slice(0, 2 * length)),
        /** @param {number} length */
        random: (length) => new WordArray(host('fill', 'globals', `{{$randomHex(${Number(length)})}}`)),
      },
    },
  };
  for (const name of ['Md5', 'Sha1', 'Sha224', 'Sha256', 'Sha384', 'Sha512']) {
    library[name.toUpperCase()] = (/** @type {any} */ message) => new WordArray(compute(name.toLowerCase(), message));
    library[`Hmac${name.toUpperCase()}`] = (/** @type {any} */ message, /** @type {any} */ key) => new WordArray(compute(`hmac${name}`, key, message));
  }

  /** @param {any} text */
  function btoa(text) {
    if (/[^\0-\xff]/.test(text)) throw new Error('btoa takes characters up to U+00FF only');
    return library.enc.Base64.stringify(fromLatin1(String(text)));
  }
  /** @param {any} text */
  const atob = (text) => toLatin1(library.enc.Base64.parse(String(text)));

  return { library, WordArray, atob, btoa };
});
