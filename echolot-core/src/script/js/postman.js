// The part of `pm` that only request scripts have. Its calls go to send/scripts/host.rs.

(/** @param {Library} library */
function ({ native, load, parse }) {
  /** @param {string} name @param {any} [a] @param {any} [b] @param {any} [c] @returns {string | undefined} */
  const host = (name, a = '', b = '', c = '') => native.host(name, `${a}`.toWellFormed(), `${b}`.toWellFormed(), c);
  /** @param {string} name @param {...any} values @returns {any} */
  function ask(name, ...values) {
    const json = host(name, ...values);
    return json === undefined ? undefined : parse(json);
  }

  class Variables {
    #scope;

    /** @param {string} scope */
    constructor(scope) { this.#scope = scope; }
    /** @returns {string | undefined} */
    get name() { return this.#scope === 'environment' ? (ask('info').environment ?? undefined) : undefined; }
    /** @param {string} name */
    get(name) { return ask('get', this.#scope, name); }
    /** @param {string} name */
    has(name) { return ask('names', this.#scope).includes(String(name)); }
    /** @param {string} name @param {any} value */
    set(name, value) {
      const json = JSON.stringify(typeof value === 'string' ? value.toWellFormed() : value);
      if (json !== undefined) return void host('set', this.#scope, name, json);
      // Most often a field that the response lacks, which must not be sent on as text.
      this.unset(name);
      native.log('warn', `${name} was set to undefined, so it has no value now`.toWellFormed());
    }
    /** @param {string} name */
    unset(name) { host('unset', this.#scope, name); }
    clear() { for (const name of ask('names', this.#scope)) this.unset(name); }
    toObject() { return Object.fromEntries(ask('names', this.#scope).map((/** @type {string} */ name) => [name, this.get(name)])); }
    toJSON() { return this.toObject(); }

    /** @param {any} template Text, or an object whose texts are filled in. @returns {any} */
    replaceIn(template) {
      if (typeof template === 'string') return host('fill', this.#scope, template);
      if (typeof template !== 'object' || !template) return template;
      return JSON.parse(JSON.stringify(template), (_, value) => (typeof value === 'string' ? this.replaceIn(value) : value));
    }
  }

  class Response {
    #id;
    /** @type {string | undefined} */
    #text;
    /** @type {any} */
    #headers;

    /** @param {string} id */
    constructor(id) {
      this.#id = id;
      Object.assign(this, ask('head', id));
    }

    get [Symbol.toStringTag]() { return 'Response'; }
    get headers() { return (this.#headers ??= Object.assign(new (load('lists').List)([], ':'), { members: JSON.parse(host('headers', this.#id)) })); }
    get to() { return load('expect').about(this); }
    text() { return (this.#text ??= host('body', this.#id)); }
    /** @param {Function} [reviver] */
    json(reviver) {
      const text = this.text();
      try {
        return parse(text, reviver);
      } catch (error) {
        if (!(error instanceof SyntaxError)) throw error;
        throw new SyntaxError(text ? `the body is not JSON: ${error.message}` : 'the body is empty, so it is not JSON');
      }
    }
    reason() { return this.status; }
    size() {
      const header = String(this.headers).length;
      return { body: this.responseSize, header, total: this.responseSize + header };
    }
  }

  /** @param {Run} run @returns {any} The request; a pre-request script's changes to it are sent. */
  function requestOf(run) {
    const { Request, shape } = load('request');
    const { requestName: name, requestId: id } = ask('info');
    const request = Object.assign(new Request(ask('request')), { name, id });
    if (run.event === 'test') return request;
    const before = shape(request);
    run.commit = () => {
      const changed = Object.entries(shape(request)).filter(([part, now]) => JSON.stringify(now) !== JSON.stringify(before[part]));
      if (changed.length) host('change', JSON.stringify(Object.fromEntries(changed)));
    };
    return request;
  }

  /** Requests go out in turn, once the script has nothing else to do. @param {Run} run */
  const sender = (run) => (/** @type {any} */ given, /** @type {Function=} */ callback) => {
    const { Request, shape } = load('request');
    const json = JSON.stringify(shape(new Request(given)));
    const { promise, resolve, reject } = Promise.withResolvers();
    if (!run.sends) {
      run.sends = [];
      run.idle.unshift(() => run.sends.shift()?.() ?? false);
    }
    run.sends.push(() => {
      let error = null;
      let response;
      try {
        response = new Response(host('send', json));
      } catch (thrown) {
        error = thrown;
      }
      // A step of its own, as the limits grow with the response only between steps.
      run.sends.unshift(() => {
        try {
          if (callback) callback(error, response);
          else if (error) reject(error);
          else resolve(response);
        } catch (thrown) {
          run.fail(thrown);
        }
        return true;
      });
      return true;
    });
    return callback ? undefined : promise;
  };

  /** @param {any} [url] By default, that of the response. */
  const cookiesOf = (url) => new (load('lists').List)(ask('cookies', url), '=');

  /** @returns {Record<string, (...values: any[]) => void>} Each method takes an address first, and a callback last. */
  function jar() {
    /** @type {Record<string, (url: any, ...values: any[]) => any>} */
    const methods = {
      get: (url, name) => cookiesOf(url).get(name) ?? null,
      getAll: cookiesOf,
      unset: (url, name) => host('unsetCookie', url, name),
      clear: (url) => cookiesOf(url).each((/** @type {Member} */ { key }) => methods.unset(url, key)),
      set(url, name, value) {
        if (typeof name === 'string' && value === undefined) return host('setCookie', url, name);
        const cookie = typeof name === 'string' ? { name, value } : name;
        const attributes = ['path', 'domain'].filter((key) => cookie[key]).map((key) => `; ${key}=${cookie[key]}`);
        host('setCookie', url, `${cookie.name ?? cookie.key}=${cookie.value}${attributes.join('')}`);
        return cookie;
      },
    };
    return Object.fromEntries(Object.entries(methods).map(([name, method]) => [name, (/** @type {any[]} */ ...values) => {
      const callback = typeof values.at(-1) === 'function' && values.pop();
      const result = Promise.try(method, ...values);
      if (callback) result.then((value) => callback(null, value), callback);
    }]));
  }

  /** @type {Record<string, (run: Run) => any>} The members of `pm`, each made when it is first used. */
  const MEMBERS = {
    expect: () => load('expect').expect,
    request: requestOf,
    response: (run) => (run.event === 'test' ? new Response('own') : undefined),
    cookies: () => Object.defineProperty(cookiesOf(), 'jar', { value: jar }),
    sendRequest: sender,
    info(run) {
      const { environment: _, ...info } = ask('info');
      return { eventName: run.event, ...info };
    },
    execution: (run) => ({
      /** @param {?string} name */
      setNextRequest: (name) => void (name === undefined || host('next', name ?? '')),
      skipRequest() {
        if (run.event === 'test') throw new Error('skipRequest works in pre-request scripts only');
        host('skip');
        run.skipped = true;
        run.idle.length = 0;
        throw new Error('the request is skipped');
      },
    }),
    setNextRequest: (run) => MEMBERS.execution(run).setNextRequest,
    // There is no page to draw on, and a collection that has one must still run.
    visualizer: () => ({ set() {}, clear() {} }),
  };
  for (const scope of ['variables', 'environment', 'collectionVariables', 'globals', 'iterationData']) {
    MEMBERS[scope] = () => new Variables(scope);
  }

  class Pm {
    #run;

    /** @param {Run} run */
    constructor(run) { this.#run = run; }

    static {
      for (const [name, make] of Object.entries(MEMBERS)) {
        Object.defineProperty(this.prototype, name, {
          get() {
            const value = make(this.#run);
            Object.defineProperty(this, name, { value, configurable: true });
            return value;
          },
        });
      }
    }
  }

  return { Pm, Response, Variables, host };
});
