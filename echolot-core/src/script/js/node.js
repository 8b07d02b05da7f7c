// The small modules of Node.js that scripts and packages use.

(/** @param {Library} library */
function ({ load }) {
  /** @param {string} text @returns {string} */
  function normalize(text) {
    const root = text.startsWith('/') ? '/' : '';
    const kept = [];
    for (const part of text.split('/')) {
      if (part === '..' && kept.length && kept.at(-1) !== '..') kept.pop();
      else if (part && part !== '.' && !(root && part === '..')) kept.push(part);
    }
    return root + kept.join('/') + (kept.length && text.endsWith('/') ? '/' : '') || '.';
  }

  /** @type {Record<string, any>} */
  const path = {
    sep: '/',
    delimiter: ':',
    normalize,
    isAbsolute: (/** @type {string} */ text) => text.startsWith('/'),
    join: (/** @type {string[]} */ ...parts) => normalize(parts.filter(Boolean).join('/')),
    resolve: (/** @type {string[]} */ ...parts) => path.join(...parts.slice(Math.max(0, parts.findLastIndex(path.isAbsolute)))).replace(/(?<=.)\/$/, ''),
    dirname: (/** @type {string} */ text) => text.replace(/\/*[^/]+\/*$/, '') || (text.startsWith('/') ? '/' : '.'),
    extname: (/** @type {string} */ text) => /(?<=.)\.[^.]*$/.exec(path.basename(text))?.[0] ?? '',
    /** @param {string} text @param {string} [ending] */
    basename(text, ending) {
      const name = /([^/]*)\/*$/.exec(text)[1];
      return ending && name.endsWith(ending) ? name.slice(0, -ending.length) : name;
    },
  };

  /** @param {any} value */
  const escape = (value) => encodeURIComponent(typeof value === 'object' ? '' : (value ?? ''));
  /** @type {Record<string, Function>} */
  const querystring = {
    escape,
    unescape: decodeURIComponent,
    /** @param {string} [text] @param {string} [between] @param {string} [equals] */
    parse(text, between = '&', equals = '=') {
      const pairs = new (load('web').URLSearchParams)(`&${(text ?? '').replaceAll(between, '&').replaceAll(equals, '=')}`);
      return Object.fromEntries([...Map.groupBy(pairs, ([key]) => key)].map(([key, all]) => [key, all.length > 1 ? all.map(([, value]) => value) : all[0][1]]));
    },
    /** @param {Record<string, any>} [fields] @param {string} [between] @param {string} [equals] */
    stringify: (fields, between = '&', equals = '=') =>
      Object.entries(fields ?? {}).flatMap(([key, values]) => [values].flat().map((value) => escape(key) + equals + escape(value))).join(between),
  };
  Object.assign(querystring, { decode: querystring.parse, encode: querystring.stringify });

  const url = {
    get URL() { return load('web').URL; },
    get URLSearchParams() { return load('web').URLSearchParams; },
    /** @param {string} href @param {boolean} [parsesQuery] */
    parse(href, parsesQuery) {
      const parts = new (load('lists').Url)(href);
      const query = parts.getQueryString() || null;
      return {
        href, protocol: parts.protocol ? `${parts.protocol}:` : null, slashes: parts.protocol ? true : null, auth: parts.auth ? `${parts.auth.user}:${parts.auth.password}` : null,
        host: parts.getRemote() || null, hostname: parts.getHost() || null, port: parts.port ?? null,
        pathname: parts.getPath(), path: parts.getPathWithQuery(), search: query && `?${query}`, hash: parts.hash ? `#${parts.hash}` : null,
        query: parsesQuery ? querystring.parse(query) : query,
      };
    },
    /** @param {any} parts */
    format(parts) {
      if (typeof parts === 'string' || parts instanceof url.URL) return String(parts);
      const host = parts.host ?? [parts.hostname, parts.port].filter(Boolean).join(':');
      const query = parts.search?.replace(/^\?/, '') ?? querystring.stringify(parts.query);
      const start = `${parts.protocol ? `${parts.protocol.replace(/:$/, '')}://` : ''}${parts.auth ? `${parts.auth}@` : ''}${host}`;
      return `${start}${(parts.pathname ?? '').replace(/^(?=[^/])/, host && '/')}${query && `?${query}`}${parts.hash ?? ''}`;
    },
    resolve: (/** @type {string} */ from, /** @type {string} */ to) => new url.URL(to, new url.URL(from, 'relative:/')).href.replace(/^relative:/, ''),
  };

  const util = {
    get TextEncoder() { return load('web').TextEncoder; },
    get TextDecoder() { return load('web').TextDecoder; },
    format: (/** @type {any[]} */ ...values) => load('console').line(values),
    inspect: (/** @type {any} */ value) => load('values').show(value),
    isDeepStrictEqual: (/** @type {any} */ a, /** @type {any} */ b) => load('values').same(a, b),
    isArray: Array.isArray,
    deprecate: (/** @type {Function} */ old) => old,
    inherits: (/** @type {Function} */ child, /** @type {Function} */ parent) => void Object.setPrototypeOf(child.prototype, parent.prototype),
    promisify: (/** @type {Function} */ call) => (/** @type {any[]} */ ...values) =>
      new Promise((resolve, reject) => call(...values, (/** @type {any} */ error, /** @type {any} */ value) => (error ? reject(error) : resolve(value)))),
  };

  const LISTENERS = Symbol('listeners');

  /** Made anew for each send, as a frozen class cannot be extended in the older ways. */
  function events() {
    function EventEmitter() {}
    /** @param {any} emitter @param {any} name @returns {Array<{listener: Function, once: boolean}>} */
    const entriesOf = (emitter, name) => ((emitter[LISTENERS] ??= Object.create(null))[name] ??= []);
    /** @type {Record<string, (this: any, name: any, ...values: any[]) => any>} */
    const emitting = {
      on(name, listener) { return entriesOf(this, name).push({ listener, once: false }), this; },
      once(name, listener) { return entriesOf(this, name).push({ listener, once: true }), this; },
      off(name, listener) {
        const at = this.listeners(name).lastIndexOf(listener);
        if (at >= 0) entriesOf(this, name).splice(at, 1);
        return this;
      },
      removeAllListeners(name) { return name === undefined ? delete this[LISTENERS] : entriesOf(this, name).splice(0), this; },
      listeners(name) { return entriesOf(this, name).map(({ listener }) => listener); },
      listenerCount(name) { return entriesOf(this, name).length; },
      emit(name, ...values) {
        const all = [...entriesOf(this, name)];
        if (name === 'error' && !all.length) throw values[0];
        for (const { listener, once } of all) listener.apply(once ? this.off(name, listener) : this, values);
        return all.length > 0;
      },
    };
    Object.assign(EventEmitter.prototype, emitting, { addListener: emitting.on, removeListener: emitting.off });
    EventEmitter.EventEmitter = EventEmitter;
    return EventEmitter;
  }

  /** @param {Function} EventEmitter */
  function stream(EventEmitter) {
    /** Parsers extend these classes, and their functions for a whole text work without streaming. */
    function Stream() {}
    Object.setPrototypeOf(Stream.prototype, EventEmitter.prototype);
    for (const name of ['pipe', 'write', 'end', 'read']) {
      Stream.prototype[name] = () => {
        throw new Error(`streams have no ${name} here; use the package's function for a whole text, such as csv-parse/lib/sync`);
      };
    }
    for (const name of ['Stream', 'Readable', 'Writable', 'Duplex', 'Transform', 'PassThrough']) Stream[name] = Stream;
    return Stream;
  }

  return { path, querystring, url, util, events, stream };
});
