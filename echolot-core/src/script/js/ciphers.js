// The ciphers of crypto-js: its paddings, passphrases and formats. cipher.rs does the encrypting.

/**
 * @typedef {{pad: (missing: number) => ArrayLike<number>, length: (bytes: Uint8Array) => number}} Padding
 * @typedef {{iv?: any, salt?: any, mode?: {name: string}, padding?: Padding, format?: any, hasher?: any, drop?: number}} CipherOptions
 */

(/** @param {Library} library */
function ({ load }) {
  const { computeBytes, ENCODINGS, join, random } = load('bytes');
  const { library, wordsOf, bytesOf } = load('crypto');
  const SALTED = ENCODINGS.latin1.parse('Salted__');

  /** @type {Padding['length']} */
  const counted = (bytes) => bytes.length - (bytes.at(-1) ?? 0);
  /** @type {Padding['length']} */
  const beforeZeros = (bytes) => bytes.findLastIndex((byte) => byte) + 1;
  /** @type {Record<string, Padding>} */
  const pad = {
    Pkcs7: { pad: (missing) => Array(missing).fill(missing), length: counted },
    AnsiX923: { pad: (missing) => join(Array(missing - 1), [missing]), length: counted },
    Iso10126: { pad: (missing) => join(random(missing - 1), [missing]), length: counted },
    Iso97971: { pad: (missing) => join([128], Array(missing - 1)), length: (bytes) => beforeZeros(bytes) - 1 },
    ZeroPadding: { pad: (missing) => Array(missing), length: beforeZeros },
    NoPadding: { pad: () => [], length: (bytes) => bytes.length },
  };
  const mode = Object.fromEntries(['CBC', 'ECB', 'CFB', 'OFB', 'CTR'].map((name) => [name, { name: name.toLowerCase() }]));

  class CipherParams {
    /** @param {object} parts */
    static create(parts) { return Object.assign(new CipherParams(), parts); }
    /** @param {{stringify: (params: CipherParams) => string}} [formatter] */
    toString(formatter) { return (formatter ?? this.formatter ?? format.OpenSSL).stringify(this); }
  }

  const format = {
    OpenSSL: {
      stringify: (/** @type {any} */ { salt, ciphertext }) => join(...(salt ? [SALTED, bytesOf(salt)] : []), bytesOf(ciphertext)).toBase64(),
      /** @param {string} text */
      parse(text) {
        const bytes = ENCODINGS.base64.parse(text);
        if (!SALTED.every((byte, at) => bytes[at] === byte)) return CipherParams.create({ ciphertext: wordsOf(bytes) });
        return CipherParams.create({ salt: wordsOf(bytes.subarray(8, 16)), ciphertext: wordsOf(bytes.subarray(16)) });
      },
    },
    Hex: {
      stringify: (/** @type {any} */ { ciphertext }) => String(ciphertext),
      parse: (/** @type {string} */ text) => CipherParams.create({ ciphertext: library.enc.Hex.parse(text) }),
    },
  };

  /**
   * @param {string} name @param {number} keyBytes How long a key from a passphrase is.
   * @param {number} block 0 for a stream cipher. @param {number} [drop] Words of its stream that are passed over.
   */
  function cipher(name, keyBytes, block, drop = 0) {
    /** @param {any} secret A passphrase, or a key. @param {any} salt @param {CipherOptions} options */
    function keys(secret, salt, { iv, hasher }) {
      if (typeof secret !== 'string') return { key: secret, iv };
      const derived = bytesOf(library.EvpKDF(secret, salt ?? '', { keySize: (keyBytes + (name.startsWith('rabbit') ? 8 : block)) / 4, hasher }));
      return { key: wordsOf(derived.subarray(0, keyBytes)), iv: wordsOf(derived.subarray(keyBytes)), salt };
    }

    /** @param {string} direction @param {Uint8Array} data @param {{key: any, iv?: any}} used @param {CipherOptions} options */
    function apply(direction, data, { key, iv }, options) {
      if (name.startsWith('rabbit')) {
        // The old version reads each word of the key backwards.
        const bytes = bytesOf(key).map((_, at, all) => all[name === 'rabbit' ? at : at ^ 3]);
        return computeBytes('rabbit', bytes, iv?.words ? bytesOf(iv) : join(), data);
      }
      if (!block) {
        const dropped = Array(drop && 4 * (options.drop ?? drop));
        return computeBytes('rc4', bytesOf(key), join(dropped, data)).subarray(dropped.length);
      }
      const { name: chaining } = options.mode ?? mode.CBC;
      if (chaining !== 'ecb' && !iv?.words) throw new TypeError('the cipher needs an `iv` that is a WordArray, such as CryptoJS.enc.Hex.parse(…)');
      const start = join(iv?.words ? bytesOf(iv) : [], Array(block)).subarray(0, block);
      const whole = join(data, Array((block - (data.length % block)) % block));
      return computeBytes(direction, name, chaining, bytesOf(key).subarray(0, name === 'aes' ? undefined : keyBytes), start, whole).subarray(0, data.length);
    }

    return {
      /** @param {any} message @param {any} secret @param {CipherOptions} [options] */
      encrypt(message, secret, options = {}) {
        const [plain, padding] = [bytesOf(message), options.padding ?? pad.Pkcs7];
        const isPadded = block && (padding !== pad.ZeroPadding || plain.length % block);
        const used = keys(secret, options.salt ?? wordsOf(random(8)), options);
        const ciphertext = wordsOf(apply('encrypt', join(plain, isPadded ? padding.pad(block - (plain.length % block)) : []), used, options));
        return CipherParams.create({ ciphertext, ...used, blockSize: block / 4 || 1, formatter: options.format });
      },
      /** @param {any} given @param {any} secret @param {CipherOptions} [options] */
      decrypt(given, secret, options = {}) {
        const { ciphertext, salt } = typeof given === 'string' ? (options.format ?? format.OpenSSL).parse(given) : given;
        const plain = apply('decrypt', bytesOf(ciphertext), keys(secret, salt, options), options);
        return wordsOf(block ? plain.subarray(0, Math.max(0, (options.padding ?? pad.Pkcs7).length(plain))) : plain);
      },
    };
  }

  return {
    AES: cipher('aes', 32, 16), DES: cipher('des', 8, 8), TripleDES: cipher('des', 24, 8), RC4: cipher('rc4', 32, 0), RC4Drop: cipher('rc4', 32, 0, 192),
    Rabbit: cipher('rabbit', 16, 0), RabbitLegacy: cipher('rabbit-legacy', 16, 0),
    mode, pad, format, CipherParams,
  };
});
