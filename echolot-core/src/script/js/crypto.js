// The words, encodings, hashes and key derivations of crypto-js. Its ciphers are in ciphers.js.

(/** @param {Library} library */
function ({ load, current }) {
  const { computeBytes, ENCODINGS, compute, join, random } = load('bytes');

  class WordArray {
    /** @param {number[]} words @param {number} sigBytes */
    constructor(words, sigBytes) {
      this.words = words;
      this.sigBytes = sigBytes;
    }
    /** @param {{stringify: (words: WordArray) => string}} [encoding] */
    toString(encoding) { return encoding ? encoding.stringify(this) : bytesOf(this).toHex(); }
    /** @param {WordArray} other */
    concat(other) { return Object.assign(this, wordsOf(join(bytesOf(this), bytesOf(other)))); }
    clamp() { Object.assign(this, this.clone()); }
    clone() { return wordsOf(bytesOf(this)); }
  }

  /** @param {Uint8Array} bytes */
  function wordsOf(bytes) {
    const word = (/** @type {any} */ _, /** @type {number} */ at) => (bytes[at * 4] << 24) | (bytes[at * 4 + 1] << 16) | (bytes[at * 4 + 2] << 8) | bytes[at * 4 + 3];
    return new WordArray(Array.from({ length: Math.ceil(bytes.length / 4) }, word), bytes.length);
  }

  /** @param {any} value Text or words. @returns {Uint8Array} */
  function bytesOf(value) {
    if (typeof value === 'string') return ENCODINGS.utf8.parse(value);
    if (!value?.words) throw new TypeError(`crypto-js needs text or a WordArray, and was given ${typeof value}`);
    return Uint8Array.from({ length: value.sigBytes }, (_, at) => value.words[at >>> 2] >>> (24 - (at % 4) * 8));
  }

  /** @param {Encoding} encoding */
  const encoder = ({ parse, stringify }) => ({
    parse: (/** @type {string} */ text) => wordsOf(parse(String(text))),
    stringify: (/** @type {WordArray} */ words) => stringify(bytesOf(words)),
  });
  /** @param {Uint8Array} bytes */
  const swapped = (bytes) => bytes.map((_, at) => bytes[at ^ 1]);
  const { utf8, utf16le } = ENCODINGS;
  const Utf16 = encoder({ parse: (text) => swapped(utf16le.parse(text)), stringify: (bytes) => utf16le.stringify(swapped(bytes)) });

  /** @param {Uint8Array} bytes */
  function strictText(bytes) {
    try {
      return compute('decode', bytes, 'utf-8', true);
    } catch {
      throw new Error('Malformed UTF-8 data');
    }
  }

  /** @param {(bytes: Uint8Array) => Uint8Array} digest @returns {object} What hashes a message piece by piece. */
  function progressive(digest) {
    /** @type {Uint8Array[]} */
    const parts = [];
    return {
      reset: () => void (parts.length = 0),
      /** @param {any} part */
      update(part) { return parts.push(bytesOf(part)), this; },
      finalize: (/** @type {any} */ part = '') => wordsOf(digest(join(...parts, bytesOf(part)))),
    };
  }

  /** @type {Record<string, any>} */
  const library = {
    enc: {
      Hex: encoder(ENCODINGS.hex), Latin1: encoder(ENCODINGS.latin1), Base64: encoder(ENCODINGS.base64), Base64url: encoder(ENCODINGS.base64url),
      Utf8: encoder({ parse: utf8.parse, stringify: strictText }), Utf16, Utf16BE: Utf16, Utf16LE: encoder(utf16le),
    },
    lib: {
      WordArray: {
        /** @param {any} [words] Numbers, or bytes. @param {number} [length] */
        create: (words = [], length) => (Array.isArray(words) ? new WordArray(words, length ?? words.length * 4) : wordsOf(load('bytes').view(words))),
        /** @param {number} length */
        random: (length) => wordsOf(random(length)),
      },
      get CipherParams() { return load('ciphers').CipherParams; },
    },
    algo: {
      HMAC: { create: (/** @type {{hash: string}} */ { hash }, /** @type {any} */ key) => progressive((bytes) => computeBytes('hmac', hash, bytesOf(key), bytes)) },
    },
    /** @param {any} password @param {any} salt @param {{keySize?: number, iterations?: number, hasher?: {hash: string}}} [options] */
    PBKDF2(password, salt, { keySize = 4, iterations, hasher } = {}) {
      // Postman has version 3 of crypto-js, and Bruno version 4, with other defaults.
      const [hash, rounds] = current().bruno ? ['sha256', 250_000] : ['sha1', 1];
      return wordsOf(computeBytes('pbkdf2', hasher?.hash ?? hash, bytesOf(password), bytesOf(salt), iterations ?? rounds, keySize * 4));
    },
    /** OpenSSL's `EVP_BytesToKey`. @param {any} password @param {any} salt @param {{keySize?: number, iterations?: number, hasher?: {hash: string}}} [options] */
    EvpKDF(password, salt, { keySize = 4, iterations = 1, hasher } = {}) {
      let [key, block] = [join(), join()];
      while (key.length < keySize * 4) {
        block = join(block, bytesOf(password), bytesOf(salt));
        for (let round = 0; round < iterations; round++) block = computeBytes('hash', hasher?.hash ?? 'md5', block);
        key = join(key, block);
      }
      return wordsOf(key.subarray(0, keySize * 4));
    },
  };
  for (const name of ['MD5', 'SHA1', 'SHA224', 'SHA256', 'SHA384', 'SHA512', 'SHA3', 'RIPEMD160']) {
    /** What crypto-js calls SHA3 is Keccak as it was before that standard. @param {{outputLength?: number}} [options] */
    const hashOf = (options) => (name === 'SHA3' ? `keccak${options?.outputLength ?? 512}` : name.toLowerCase());
    library.algo[name] = { hash: hashOf(), create: (/** @type {any} */ options) => progressive((bytes) => computeBytes('hash', hashOf(options), bytes)) };
    library[name] = (/** @type {any} */ message, /** @type {any} */ options) => library.algo[name].create(options).finalize(message ?? '');
    library[`Hmac${name}`] = (/** @type {any} */ message, /** @type {any} */ key) => library.algo.HMAC.create(library.algo[name], key).finalize(message ?? '');
  }
  for (const name of ['AES', 'DES', 'TripleDES', 'RC4', 'RC4Drop', 'Rabbit', 'RabbitLegacy', 'mode', 'pad', 'format']) {
    Object.defineProperty(library, name, { enumerable: true, get: () => load('ciphers')[name] });
  }

  return { library, WordArray, wordsOf, bytesOf };
});
