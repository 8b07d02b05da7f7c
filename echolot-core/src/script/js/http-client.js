// The objects that the scripts of a `.http` file have in JetBrains' HTTP Client.

(/** @param {Library} library */
function ({ load }) {
  /** @param {any} value @param {string} path Names and indexes alone. @returns {any} */
  function jsonPath(value, path) {
    if (/\.\.|[*?:,]/.test(path)) throw new Error('jsonPath knows only names and indexes; use JavaScript for the rest');
    const steps = path.replace(/^\$/, '').split(/[.[\]'"]+/).filter(Boolean);
    return steps.reduce((it, step) => it?.[step], typeof value === 'string' ? JSON.parse(value) : value);
  }

  /** @param {string} name @param {any=} key */
  function hasher(name, key) {
    const { library } = load('crypto');
    let text = '';
    const self = {
      updateWithText: (/** @type {string} */ more) => ((text += more), self),
      digest() {
        const digest = key === undefined ? library[name](text) : library[`Hmac${name}`](text, key);
        const toBase64 = (urlSafe = false) => digest.toString(urlSafe ? library.enc.Base64url : library.enc.Base64);
        return { toHex: () => digest.toString(), toBase64 };
      },
    };
    return self;
  }

  function makeCrypto() {
    const names = ['md5', 'sha1', 'sha256', 'sha384', 'sha512'];
    const each = (/** @type {(name: string) => any} */ make) => Object.fromEntries(names.map((name) => [name, () => make(name.toUpperCase())]));
    const hmac = each((name) => ({ withTextSecret: (/** @type {string} */ key) => hasher(name, key) }));
    return { ...each(hasher), hmac, subtle: crypto.subtle };
  }

  /** @param {any} scope */
  const variables = (scope) => ({
    get: (/** @type {string} */ name) => scope.get(name) ?? null,
    set: (/** @type {string} */ name, /** @type {any} */ value) => void scope.set(name, value ?? null),
    clear: (/** @type {string} */ name) => void scope.unset(name),
  });

  /** @param {string} raw */
  const template = (raw) => ({ getRaw: () => raw, tryGetSubstituted: () => pm.variables.replaceIn(raw) });

  function makeResponse() {
    const valuesOf = (/** @type {string} */ name) => pm.response.headers.all().filter((/** @type {any} */ it) => it.key.toLowerCase() === name.toLowerCase()).map((/** @type {any} */ it) => it.value);
    const [mimeType, ...parameters] = (valuesOf('content-type')[0] ?? '').split(/\s*;\s*/);
    let body;
    return {
      status: pm.response.code,
      headers: { valuesOf, valueOf: (/** @type {string} */ name) => valuesOf(name)[0] ?? null },
      contentType: { mimeType, charset: parameters.find((/** @type {string} */ it) => /^charset=/i.test(it))?.slice(8) ?? 'utf-8' },
      get body() {
        return (body ??= /json/i.test(mimeType) && pm.response.text() ? pm.response.json() : pm.response.text());
      },
    };
  }

  /** @param {boolean} isSent */
  function makeRequest(isSent) {
    const [url, body] = [pm.request.url.toString(), pm.request.body?.raw ?? ''];
    const header = (/** @type {any} */ { key, value }) => ({ name: key, value: () => value, getRawValue: () => value, tryGetSubstitutedValue: () => pm.variables.replaceIn(value) });
    const all = () => pm.request.headers.all().map(header);
    return {
      method: pm.request.method,
      url: isSent ? () => url : template(url),
      body: isSent ? () => body : template(body),
      headers: { all, findByName: (/** @type {string} */ name) => all().find((/** @type {any} */ it) => it.name.toLowerCase() === name.toLowerCase()) ?? null },
      variables: variables(pm.variables),
      environment: { get: variables(pm.environment).get },
    };
  }

  const makeClient = () => ({
    test: (/** @type {string} */ name, /** @type {Function} */ body) => void pm.test(name, () => void body.call(undefined)),
    assert(/** @type {any} */ condition, message = 'the assertion failed') {
      if (!condition) throw new Error(message);
    },
    log: (/** @type {any[]} */ ...values) => console.log(...values),
    global: variables(pm.environment),
  });

  // The module lasts for a send, and each of its scripts takes the objects anew.
  const make = () => ({
    jsonPath,
    get client() { return makeClient(); },
    get crypto() { return makeCrypto(); },
    get request() { return makeRequest(pm.info.eventName === 'test'); },
    get response() { return pm.info.eventName === 'test' ? makeResponse() : undefined; },
  });
  return { make };
});
