// The package jsonwebtoken, which Bruno's scripts have: `sign`, `verify` and `decode`.

(/** @param {Library} library */
function ({ load }) {
  const { ENCODINGS: { base64url, utf8 }, computeBytes } = load('bytes');
  const { Buffer } = load('buffer');
  const { signed, isSigned } = load('webcrypto');
  const SECONDS = { ms: 0.001, s: 1, m: 60, h: 3600, d: 86400, w: 604800, y: 31557600 };
  /** The options that stand for claims. */
  const CLAIMS = { audience: 'aud', issuer: 'iss', subject: 'sub', jwtid: 'jti' };

  /** @param {string} name @param {string} message @returns {never} */
  function fail(name, message) { throw Object.assign(new Error(message), { name }); }
  const now = () => Math.floor(Date.now() / 1000);

  /** @param {number | string} span Seconds, or a text such as `2h` or `7 days`. */
  function seconds(span) {
    if (typeof span === 'number') return span;
    const [, count, unit = 'ms'] = /^(-?[\d.]+) *(?:(ms|mil|[smhdwy])[a-z]*)?$/.exec(span.toLowerCase()) ?? fail('Error', `"${span}" is no time span; write seconds, or a text such as "2h"`);
    return Math.floor(count * (SECONDS[unit] ?? SECONDS.ms));
  }

  /** @param {string} algorithm @param {any} key @param {string} text @returns {string} */
  function signature(algorithm, key, text) {
    if (algorithm === 'none') return '';
    if (!key) fail('Error', 'secretOrPrivateKey must have a value');
    const data = utf8.parse(text);
    return base64url.stringify(algorithm.startsWith('HS') ? computeBytes('hmac', `sha${algorithm.slice(2)}`, Buffer.from(key), data) : signed(algorithm, key, data));
  }

  /** @param {any} payload @param {any} key @param {Record<string, any>} [options] */
  function sign(payload, key, options = {}) {
    const isText = typeof payload === 'string';
    const header = { alg: options.algorithm ?? 'HS256', typ: isText ? undefined : 'JWT', kid: options.keyid, ...options.header };
    const claims = isText ? {} : { ...payload };
    const issued = claims.iat ?? now();
    claims.iat = options.noTimestamp ? undefined : issued;
    for (const [option, claim] of [['notBefore', 'nbf'], ['expiresIn', 'exp']]) if (options[option] !== undefined) claims[claim] = issued + seconds(options[option]);
    for (const [option, claim] of Object.entries(CLAIMS)) if (options[option] !== undefined) claims[claim] = options[option];
    const text = [JSON.stringify(header), isText ? payload : JSON.stringify(claims)].map((part) => base64url.stringify(utf8.parse(part))).join('.');
    return `${text}.${signature(header.alg, key, text)}`;
  }

  /** @param {string} token @param {{complete?: boolean}} [options] @returns {any} */
  function decode(token, options) {
    if (!/^[\w-]+\.[\w-]+\.[\w-]*$/.test(token)) return null;
    const parts = token.split('.');
    const [header, payload] = parts.slice(0, 2).map((part) => {
      const text = utf8.stringify(base64url.parse(part));
      try {
        return JSON.parse(text);
      } catch {
        return text;
      }
    });
    if (typeof header !== 'object') return null;
    return options?.complete ? { header, payload, signature: parts[2] } : payload;
  }

  /** @param {string} token @param {any} key @param {Record<string, any>} [options] */
  function verify(token, key, options = {}) {
    const invalid = (/** @type {string} */ message) => fail('JsonWebTokenError', message);
    const whole = decode(token, { complete: true }) ?? invalid('jwt malformed');
    const { header: { alg }, payload } = whole;
    if (!key) invalid('secret or public key must be provided');
    // A public key must not pass for a shared secret.
    const isPair = String(key).includes('-----BEGIN');
    if (!(isPair ? /^[RPE]S/ : /^HS/).test(alg) || options.algorithms?.includes(alg) === false) invalid('invalid algorithm');
    const text = token.slice(0, token.lastIndexOf('.'));
    if (!(isPair ? isSigned(alg, key, utf8.parse(text), base64url.parse(whole.signature)) : signature(alg, key, text) === whole.signature)) invalid('invalid signature');
    const [time, slack] = [options.clockTimestamp ?? now(), options.clockTolerance ?? 0];
    if (!options.ignoreNotBefore && payload.nbf > time + slack) fail('NotBeforeError', 'jwt not active');
    if (!options.ignoreExpiration && payload.exp + slack <= time) fail('TokenExpiredError', 'jwt expired');
    if (options.maxAge !== undefined && !(payload.iat + seconds(options.maxAge) + slack > time)) fail('TokenExpiredError', 'maxAge exceeded');
    for (const [option, claim] of Object.entries({ ...CLAIMS, nonce: 'nonce' })) {
      const fits = (/** @type {any} */ wanted) => [payload[claim]].flat().some((value) => (wanted instanceof RegExp ? wanted.test(value) : wanted === value));
      if (options[option] && ![options[option]].flat().some(fits)) invalid(`jwt ${option} invalid. expected: ${options[option]}`);
    }
    return options.complete ? whole : payload;
  }

  /** @param {Function} work @returns {(...values: any[]) => any} A last function gets the error or the result. */
  const withCallback = (work) => (...values) => {
    if (typeof values.at(-1) !== 'function') return work(...values);
    const callback = values.pop();
    Promise.resolve().then(() => work(...values)).then((result) => callback(null, result), callback);
  };

  return { sign: withCallback(sign), verify: withCallback(verify), decode };
});
