// A request as scripts see and change it. Its shape is `Shape` in send/scripts/shape.rs.

(/** @param {Library} library */
function ({ load }) {
  const { List, Url } = load('lists');

  /** @param {any} value @returns {string} */
  const text = (value) => (typeof value === 'object' && value ? JSON.stringify(value) : String(value ?? '')).toWellFormed();
  /** @param {any} given @param {':' | '='} separator */
  const fields = (given, separator) =>
    new List(given, separator).map(({ key, value, disabled, src, contentType }) => ({
      key: text(key), value: text(value), disabled: Boolean(disabled), src, contentType,
    }));

  class Body {
    /** @param {any} given */
    constructor(given) {
      this.update(given);
    }

    /** @param {any} given Text, or an object with a `mode` and the content under that name. */
    update(given) {
      if (typeof given === 'string') given = { mode: 'raw', raw: given };
      for (const key of Object.keys(this)) delete this[key];
      Object.assign(this, given);
      if (this.mode === 'urlencoded' && typeof this.urlencoded === 'string') {
        const decode = (/** @type {?string} */ part) => decodeURIComponent((part ?? '').replaceAll('+', ' '));
        this.urlencoded = new List(this.urlencoded, '=').map(({ key, value }) => ({ key: decode(key), value: decode(value) }));
      }
      if (this.mode === 'urlencoded' || this.mode === 'formdata') this[this.mode] = new List(this[this.mode], '=');
    }

    isEmpty() { return !(this.mode && (this[this.mode]?.count?.() ?? this[this.mode])); }
    toString() { return this.mode === 'raw' ? text(this.raw) : this.mode === 'urlencoded' ? String(this.urlencoded) : ''; }
    toJSON() { return { ...this }; }
  }

  /** @param {any} body */
  function shapeOf(body) {
    const mode = body.disabled ? undefined : (body.mode ?? (body.raw === undefined ? undefined : 'raw'));
    if (mode === 'raw') return { mode, raw: text(body.raw), language: body.options?.raw?.language };
    if (mode === 'urlencoded' || mode === 'formdata') return { mode, [mode]: fields(body[mode], '=') };
    if (mode === 'graphql') return { mode, graphql: { query: text(body.graphql?.query), variables: text(body.graphql?.variables) } };
    return mode ? { mode, file: body.file } : { mode: 'none' };
  }

  /** @param {any} auth In either of Postman's formats. @returns {Record<string, string> | undefined} The keys of an `[auth]` table. */
  function authOf(auth) {
    if (!auth) return undefined;
    const { type } = auth;
    /** @param {string} key */
    const field = (key) => text(new List(auth[type], '=').get(key));
    if (type === 'noauth') return { type: 'none' };
    if (type === 'basic') return { type, username: field('username'), password: field('password') };
    if (type === 'bearer') return { type, token: field('token') };
    if (type === 'apikey') return { type: 'api-key', name: field('key'), value: field('value'), in: field('in') || 'header' };
    throw new Error(`a script can set basic, bearer and apikey auth, but not ${type}`);
  }

  class Request {
    /** @param {any} given An address, or an object with `url`, `method`, `header` and `body`. */
    constructor(given) {
      if (typeof given === 'string' || given instanceof Url) given = { url: given };
      let url = new Url(given.url);
      let body = new Body(given.body?.mode === 'none' ? undefined : given.body);
      this.method = given.method ?? 'GET';
      this.headers = new List(given.header ?? given.headers, ':');
      this.auth = given.auth;
      Object.defineProperties(this, {
        url: { enumerable: true, get: () => url, set: (/** @type {any} */ value) => (url = new Url(value)) },
        body: { enumerable: true, get: () => body, set: (/** @type {any} */ value) => (body = new Body(value)) },
      });
    }

    /** @param {any} header */
    addHeader(header) { this.headers.add(header); }
    /** @param {any} header */
    upsertHeader(header) { this.headers.upsert(header); }
    /** @param {any} header */
    removeHeader(header) { this.headers.remove(header); }
    /** @param {{enabled?: boolean}} [options] */
    getHeaders(options) { return Object.fromEntries(this.headers.filter((one) => !(options?.enabled && one.disabled)).map((one) => [one.key, one.value])); }
    /** @param {any} given */
    addQueryParams(given) { this.url.addQueryParams(given); }
    /** @param {any} given */
    removeQueryParams(given) { this.url.removeQueryParams(given); }
  }

  /** @param {Request} request @returns {Record<string, any>} */
  function shape(request) {
    const { method, url, headers, body, auth } = request;
    return { method: text(method), url: text(String(url)), headers: fields(headers, ':'), body: shapeOf(body), auth: authOf(auth) };
  }

  return { Request, Body, shape };
});
