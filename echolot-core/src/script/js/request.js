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
      const { language, ...parts } = given ?? {};
      Object.assign(this, parts, language && { options: { raw: { language } } });
      if (this.mode === 'urlencoded' && typeof this.urlencoded === 'string') {
        const decode = (/** @type {?string} */ part) => decodeURIComponent((part ?? '').replaceAll('+', ' '));
        this.urlencoded = new List(this.urlencoded, '=').map(({ key, value }) => ({ key: decode(key), value: decode(value) }));
      }
      if (this.mode === 'urlencoded' || this.mode === 'formdata') this[this.mode] = new List(this[this.mode], '=');
    }

    static get MODES() { return { file: 'file', formdata: 'formdata', graphql: 'graphql', raw: 'raw', urlencoded: 'urlencoded' }; }
    isEmpty() { return !(this.mode && (this[this.mode]?.count?.() ?? this[this.mode])); }
    toString() { return this.mode === 'raw' ? text(this.raw) : this.mode === 'urlencoded' ? String(this.urlencoded) : ''; }
    toJSON() { return JSON.parse(JSON.stringify({ ...this })); }
  }

  class Auth {
    /** @param {any} given A `type`, and its fields under that name in either of Postman's formats. */
    constructor(given) {
      this.use(given?.type, given?.[given.type]);
    }
    /** @param {string} type @param {any} [fields] */
    use(type, fields) {
      this.type = type;
      this[type] = new List(fields ?? this[type], '=');
    }
    /** @param {any} fields @param {string} [type] */
    update(fields, type = this.type) { (this[type] ??= new List([], '=')).assimilate(fields); }
    parameters() { return this[this.type]; }
    /** @param {string} type */
    clear(type) {
      delete this[type];
      if (type === this.type) this.use('noauth');
    }
    toJSON() { return JSON.parse(JSON.stringify({ ...this })); }
  }

  /** @param {Record<string, string>} table An `[auth]` table. @returns {Auth} */
  function inherited({ type, name, ...fields }) {
    const theirs = { 'api-key': 'apikey', 'aws-signature': 'awsv4' }[type] ?? type;
    return new Auth({ type: theirs, [theirs]: name === undefined ? fields : { key: name, ...fields } });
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
    // The types whose fields scripts do not see stay as the files have them.
    if (!auth || (auth.type !== 'noauth' && !auth.parameters()?.count())) return undefined;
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
      let url = new Url();
      let body = new Body();
      /** @type {Auth | undefined} */
      let auth;
      this.method = 'GET';
      this.headers = new List([], ':');
      Object.defineProperties(this, {
        url: { enumerable: true, get: () => url, set: (/** @type {any} */ value) => (url = value instanceof Url ? value : new Url(value)) },
        body: { enumerable: true, get: () => body, set: (/** @type {any} */ value) => (body = new Body(value?.mode === 'none' ? undefined : value)) },
        auth: { enumerable: true, get: () => auth, set: (/** @type {any} */ value) => (auth = !value || value instanceof Auth ? value : new Auth(value)) },
      });
      this.update(typeof given === 'string' || given instanceof Url ? { url: given } : (given ?? {}));
    }
    /** @param {any} value */
    static isRequest(value) { return value instanceof Request; }

    get [Symbol.toStringTag]() { return 'Request'; }
    get to() { return load('expect').about(this); }
    /** @param {any} given The parts to replace. */
    update(given) {
      for (const part of ['url', 'body', 'auth', 'timeout', 'maxRedirects']) if (given[part] !== undefined) this[part] = given[part];
      if (given.method) this.method = String(given.method).toUpperCase();
      if (given.header ?? given.headers) this.headers = new List(given.header ?? given.headers, ':');
    }
    /** @param {any} type Its name, an object with it, or null for none. @param {any} [fields] */
    authorizeUsing(type, fields) { this.auth = typeof type === 'string' ? { type, [type]: fields } : (type ?? { type: 'noauth' }); }
    /** @param {Function} visit */
    forEachHeader(visit) { this.headers.each((/** @type {Member} */ header) => visit(header, this)); }
    clone() { return new Request({ ...this.toJSON(), url: String(this.url) }); }
    size() {
      const [body, header] = [String(this.body), `${this.method} ${this.url.getPathWithQuery()} HTTP/1.1\r\n${this.headers}\r\n`].map((part) => Buffer.byteLength(part));
      return { body, header: header + this.headers.count(), total: body + header + this.headers.count(), source: 'COMPUTED' };
    }
    toJSON() {
      const { url, headers, method, body, auth, description } = this;
      return JSON.parse(JSON.stringify({ description, url, header: headers.count() ? headers : undefined, method, body: body.mode && body, auth }));
    }
    /** @param {any} header */
    addHeader(header) { this.headers.add(header); }
    /** @param {any} header */
    upsertHeader(header) { this.headers.upsert(header); }
    /** @param {any} header */
    removeHeader(header) { this.headers.remove(header); }
    /** @param {{enabled?: boolean, ignoreCase?: boolean, multiValue?: boolean, sanitizeKeys?: boolean}} [options] */
    getHeaders({ enabled, ignoreCase, multiValue = false, sanitizeKeys } = {}) { return this.headers.toObject(enabled, !ignoreCase, multiValue, sanitizeKeys); }
    /** @param {any} given */
    addQueryParams(given) { this.url.addQueryParams(given); }
    /** @param {any} given */
    removeQueryParams(given) { this.url.removeQueryParams(given); }
  }

  /** @param {Request} request @returns {Record<string, any>} */
  function shape(request) {
    const { method, url, headers, body, auth, timeout, maxRedirects, omitHeaders } = request;
    return { method: text(method), url: text(String(url)), headers: fields(headers, ':'), body: shapeOf(body), auth: authOf(auth), timeout, maxRedirects, omitHeaders };
  }

  return { Request, Body, Auth, inherited, shape };
});
