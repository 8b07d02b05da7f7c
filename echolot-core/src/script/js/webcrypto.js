// The global `crypto`, and the module of that name from Node.js: hashes, HMAC, PBKDF2, AES and signatures.

/** @typedef {{name: string, hash?: any, iv?: any, counter?: any, additionalData?: any, salt?: any, iterations?: number, length?: number}} Algorithm */

(/** @param {Library} library */
function ({ load }) {
  const { compute, computeBytes, ENCODINGS, view, join, random, uuid } = load('bytes');
  const { Buffer } = load('buffer');
  const BYTES = Symbol('bytes');

  /** @param {any} given Such as `SHA-256`, or an object with that name. */
  const nameOf = (given) => String(given?.name ?? given).toLowerCase().replace(/^(rsa-)?sha-?(?!3-)/, 'sha');
  /** @param {string} what @returns {never} */
  function unsupported(what) {
    throw new Error(`crypto has no ${what} here; it has hashes, HMAC, PBKDF2, AES, and signatures with an RSA or ECDSA key that you bring. For more, run \`npm install jsrsasign\` beside the collection`);
  }

  /** @param {any} key Text, bytes, or an object with either as its `key`. */
  const pemOf = (key) => String(key.key ?? key).replaceAll('\\n', '\n');
  /** @param {string} algorithm As in a token's header. @param {any} key @param {Uint8Array} data */
  const signed = (algorithm, key, data) => computeBytes('sign', algorithm, pemOf(key), data);
  /** @param {string} algorithm @param {any} key @param {Uint8Array} data @param {Uint8Array} signature */
  const isSigned = (algorithm, key, data, signature) => compute('verify', algorithm, ENCODINGS.base64.parse(pemOf(key).replace(/-----.*?-----/g, '')), data, signature) === 'true';

  /** @param {Algorithm} algorithm @param {any} key Of `subtle`. @returns {string} The name that a token's header has for it. */
  function schemeOf(algorithm, key) {
    const family = { 'rsassa-pkcs1-v1_5': 'RS', 'rsa-pss': 'PS', ecdsa: 'ES' }[nameOf(algorithm)] ?? unsupported(nameOf(algorithm));
    const bits = nameOf(algorithm.hash ?? key.algorithm.hash).slice(3);
    if (family === 'PS' && algorithm.saltLength !== bits / 8) unsupported('saltLength other than the length of the hash');
    return family + bits;
  }

  /** @param {string} hash @param {any} key Of Node.js. */
  function rsaScheme(hash, key) {
    if ((key.padding ?? 1) !== 1) unsupported('padding other than PKCS #1 (crypto.subtle has RSA-PSS)');
    const [, bits] = /^sha(256|384|512)$/.exec(nameOf(hash ?? 'sha256')) ?? unsupported(`signature with ${hash} (there are SHA-256, SHA-384 and SHA-512)`);
    return `RS${bits}`;
  }

  /** @param {string} direction @param {string} mode @param {Uint8Array} key @param {Uint8Array} iv @param {Uint8Array} data @param {Uint8Array} [extra] */
  function aes(direction, mode, key, iv, data, extra = join()) {
    if (mode === 'gcm') return computeBytes('gcm', direction, key, iv, extra, data);
    const missing = 16 - (data.length % 16);
    const isPadded = mode === 'cbc' || mode === 'ecb';
    if (isPadded && direction === 'encrypt') return computeBytes(direction, 'aes', mode, key, iv, join(data, Array(missing).fill(missing)));
    const result = computeBytes(direction, 'aes', mode, key, iv, join(data, Array(missing % 16))).slice(0, data.length);
    if (!isPadded) return result;
    const count = result.at(-1);
    if (!(count >= 1 && count <= 16) || result.slice(-count).some((byte) => byte !== count)) throw new Error('the data cannot be decrypted with this key');
    return result.slice(0, -count);
  }

  /** @param {string} direction */
  const crypt = (direction) => async (/** @type {Algorithm} */ algorithm, /** @type {any} */ key, /** @type {any} */ data) => {
    const [, mode] = /^aes-(cbc|ctr|gcm)$/.exec(nameOf(algorithm)) ?? unsupported(algorithm.name);
    return aes(direction, mode, key[BYTES], view(algorithm.iv ?? algorithm.counter), view(data), view(algorithm.additionalData ?? join())).buffer;
  };

  /** @type {Record<string, (...values: any[]) => Promise<any>>} */
  const subtle = {
    digest: async (algorithm, data) => computeBytes('hash', nameOf(algorithm), view(data)).buffer,
    async importKey(format, data, algorithm, extractable, usages) {
      const type = { pkcs8: 'private', spki: 'public' }[format];
      if (type) return { type, algorithm, extractable, usages, [BYTES]: `-----BEGIN ${type.toUpperCase()} KEY-----\n${view(data).toBase64()}\n-----END ${type.toUpperCase()} KEY-----` };
      if (format !== 'raw') unsupported(`key format ${format}`);
      return { type: 'secret', algorithm, extractable, usages, [BYTES]: view(data).slice() };
    },
    exportKey: async (format, key) => (format === 'raw' && key.type === 'secret' ? key[BYTES].slice().buffer : unsupported(`key format ${format}`)),
    generateKey: async (algorithm, ...rest) =>
      /^(aes|hmac)/.test(nameOf(algorithm)) ? subtle.importKey('raw', random((algorithm.length ?? 512) / 8), algorithm, ...rest) : unsupported(algorithm.name),
    sign: async (algorithm, key, data) =>
      (nameOf(algorithm) === 'hmac' ? computeBytes('hmac', nameOf(key.algorithm.hash), key[BYTES], view(data)) : signed(schemeOf(algorithm, key), key[BYTES], view(data))).buffer,
    verify: async (algorithm, key, signature, data) =>
      key.type === 'public' ? isSigned(schemeOf(algorithm, key), key[BYTES], view(data), view(signature)) : view(await subtle.sign(algorithm, key, data)).toHex() === view(signature).toHex(),
    deriveBits: async ({ name, hash, salt, iterations }, key, bits) =>
      nameOf(name) === 'pbkdf2' ? computeBytes('pbkdf2', nameOf(hash), key[BYTES], view(salt), iterations, bits / 8).buffer : unsupported(name),
    deriveKey: async (algorithm, key, wanted, ...rest) => subtle.importKey('raw', await subtle.deriveBits(algorithm, key, wanted.length ?? 512), wanted, ...rest),
    encrypt: crypt('encrypt'),
    decrypt: crypt('decrypt'),
  };
  const web = { subtle, randomUUID: uuid, getRandomValues: (/** @type {ArrayBufferView} */ array) => (view(array).set(random(array.byteLength)), array) };

  /** @param {Uint8Array} bytes @param {string} [encoding] */
  const output = (bytes, encoding) => (encoding ? Buffer.from(bytes).toString(encoding) : Buffer.from(bytes));

  /** @param {(bytes: Uint8Array) => Uint8Array} finish */
  function hasher(finish) {
    /** @type {Uint8Array[]} */
    const parts = [];
    return {
      /** @param {any} data @param {string} [encoding] */
      update(data, encoding) { return parts.push(Buffer.from(data, encoding)), this; },
      digest: (/** @type {string=} */ encoding) => output(finish(join(...parts)), encoding),
    };
  }

  /** For `createSign` and `createVerify`. @param {string} hash */
  function signer(hash) {
    const { update, digest } = hasher((bytes) => bytes);
    return {
      update,
      write: update,
      end() {},
      sign: (/** @type {any} */ key, /** @type {string=} */ encoding) => output(node.sign(hash, digest(), key), encoding),
      verify: (/** @type {any} */ key, /** @type {any} */ signature, /** @type {string=} */ encoding) => node.verify(hash, digest(), key, Buffer.from(signature, encoding)),
    };
  }

  /** All of the result comes from `final`. @param {string} direction */
  const streamer = (direction) => (/** @type {string} */ name, /** @type {any} */ key, /** @type {any} */ iv) => {
    const [, mode] = /^aes-\d+-(cbc|ecb|ctr|cfb|ofb|gcm)$/.exec(name.toLowerCase()) ?? unsupported(name);
    let [data, tag, extra] = [join(), join(), join()];
    return {
      update: (/** @type {any} */ part, /** @type {string=} */ from, /** @type {string=} */ to) => ((data = join(data, Buffer.from(part, from))), output(join(), to)),
      setAAD: (/** @type {Uint8Array} */ given) => void (extra = given),
      setAuthTag: (/** @type {Uint8Array} */ given) => void (tag = given),
      getAuthTag: () => output(tag),
      /** @param {string} [encoding] */
      final(encoding) {
        const result = aes(direction, mode, Buffer.from(key), Buffer.from(iv ?? []), join(data, tag), extra);
        if (mode === 'gcm' && direction === 'encrypt') tag = result.slice(-16);
        return output(direction === 'encrypt' && tag.length ? result.slice(0, -16) : result, encoding);
      },
    };
  };

  /** @type {Record<string, any>} */
  const node = {
    ...web,
    webcrypto: web,
    createHash: (/** @type {string} */ name) => hasher((bytes) => computeBytes('hash', nameOf(name), bytes)),
    createHmac: (/** @type {string} */ name, /** @type {any} */ key) => hasher((bytes) => computeBytes('hmac', nameOf(name), Buffer.from(key), bytes)),
    createSign: signer,
    createVerify: signer,
    createPrivateKey: pemOf,
    createPublicKey: pemOf,
    constants: { RSA_PKCS1_PADDING: 1, RSA_PKCS1_PSS_PADDING: 6 },
    /** @param {string} hash @param {any} data @param {any} key */
    sign: (hash, data, key) => output(signed(rsaScheme(hash, key), key, Buffer.from(data))),
    /** @param {string} hash @param {any} data @param {any} key @param {Uint8Array} signature */
    verify: (hash, data, key, signature) => isSigned(rsaScheme(hash, key), key, Buffer.from(data), signature),
    ...Object.fromEntries(['publicEncrypt', 'privateDecrypt', 'generateKeyPairSync'].map((name) => [name, () => unsupported(name)])),
    createCipheriv: streamer('encrypt'),
    createDecipheriv: streamer('decrypt'),
    /** @param {any} password @param {any} salt @param {number} rounds @param {number} length @param {string} hash */
    pbkdf2Sync: (password, salt, rounds, length, hash) => output(computeBytes('pbkdf2', nameOf(hash), Buffer.from(password), Buffer.from(salt), rounds, length)),
    randomBytes: (/** @type {number} */ count) => output(random(count)),
    /** @param {number} from @param {number} [to] */
    randomInt: (from, to) => (to === undefined ? node.randomInt(0, from) : from + Number(BigInt(`0x${random(16).toHex()}`) % BigInt(to - from))),
    timingSafeEqual: (/** @type {any} */ a, /** @type {any} */ b) => view(a).toHex() === view(b).toHex(),
  };

  return { web: { ...web, randomBytes: node.randomBytes }, node, signed, isSigned };
});
