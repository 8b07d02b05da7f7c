// The part of `pm` that only request scripts have. Its calls go to send/scripts/host.rs.

(/** @param {Library} library */
function ({ native, load, parse, current }) {
  /** @param {string} name @param {any} [a] @param {any} [b] @param {any} [c] @returns {string | undefined} */
  const host = (name, a = '', b = '', c = '') => native.host(name, `${a}`.toWellFormed(), `${b}`.toWellFormed(), c);
  /** @param {string} name @param {...any} values @returns {any} */
  function ask(name, ...values) {
    const json = host(name, ...values);
    return json === undefined ? undefined : parse(json);
  }

  class Variables {
    #scope;
    /** @type {Map<string, any> | undefined} Changes to the data row, which last for this event. */
    #changes;

    /** @param {string} scope */
    constructor(scope) { this.#scope = scope; }
    /** @returns {string | undefined} */
    get name() { return this.#scope === 'environment' ? (ask('info').environment ?? undefined) : undefined; }
    /** @param {string} name */
    get(name) { return this.#changes?.has(name) ? this.#changes.get(name) : ask('get', this.#scope, name); }
    /** @param {string} name */
    has(name) { return this.get(name) !== undefined; }
    /** @returns {any} A list of the variables as they are now. */
    get values() { return new (load('lists').List)(this.toJSON().values, '='); }
    /** @param {string} name @param {any} value @param {string} [type] */
    set(name, value, type) {
      if (this.#scope === 'iterationData') return void (this.#changes ??= new Map()).set(name, value);
      if (typeof type === 'string') value = ({ string: String, number: Number, boolean: Boolean })[type.toLowerCase()]?.(value) ?? value;
      const json = JSON.stringify(typeof value === 'string' ? value.toWellFormed() : value);
      if (json !== undefined) return void host('set', this.#scope, name, json);
      // Most often a field that the response lacks.
      host('set', this.#scope, name, 'undefined');
      native.log('warn', `${name} was set to undefined`.toWellFormed());
    }
    /** @param {string} name */
    unset(name) { this.#scope === 'iterationData' ? this.set(name) : host('unset', this.#scope, name); }
    clear() { for (const name of ask('names', this.#scope)) this.unset(name); }
    toObject() {
      const entries = [...ask('names', this.#scope), ...(this.#changes?.keys() ?? [])].map((name) => [name, this.get(name)]);
      return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
    }
    variables() { return this.toObject(); }
    /** @param {object} [target] */
    syncVariablesTo(target = {}) { return Object.assign(target, this.toObject()); }
    /** @param {Record<string, any>} source */
    syncVariablesFrom(source) {
      this.clear();
      for (const [name, value] of Object.entries(source)) this.set(name, value);
    }
    toJSON() { return { name: this.name, values: Object.entries(this.toObject()).map(([key, value]) => ({ type: 'any', value, key })) }; }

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

    /** @param {any} id The host's name for it, or the parts of one that a script makes up. */
    constructor(id) {
      if (typeof id === 'string') {
        this.#id = id;
        return Object.assign(this, ask('head', id));
      }
      this.#text = String(id?.body ?? '');
      this.#headers = new (load('lists').List)(id?.header, ':');
      Object.assign(this, { code: id?.code, status: id?.status, responseTime: id?.responseTime, responseSize: this.stream.length });
    }
    /** @param {any} value */
    static isResponse(value) { return value instanceof Response; }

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
    /** @param {Function} [reviver] */
    jsonp(reviver) { return parse(this.text().replace(/^[^{[(]*\(|\)[\s;]*$/g, ''), reviver); }
    get stream() { return Buffer.from(...(this.#id === undefined ? [this.#text] : [host('bytes', this.#id), 'hex'])); }
    get cookies() { return load('content').cookieList(this.#id === undefined ? [] : ask('cookies', host('address', this.#id))); }
    contentInfo() { return load('content').contentInfo(this); }
    dataURI() { return `data:${this.contentInfo().contentType};base64, ${this.stream.toString('base64')}`; }
    details() { return { code: this.code, name: this.status, detail: this.status, standardName: this.status }; }
    toJSON() { return { ...this, header: this.headers.all(), stream: this.stream.toJSON(), cookie: [] }; }
    reason() { return this.status; }
    size() {
      const header = String(this.headers).length;
      return { body: this.responseSize, header, total: this.responseSize + header };
    }
  }

  /** @param {any} request As it went out. @returns {any} With the text of a multipart body as its fields again. */
  function withParts(request) {
    const [, boundary] = /^multipart\/.*boundary="?([^";]+)/i.exec(request.headers.get('content-type')) ?? [];
    const pieces = boundary ? `\r\n${request.body.raw ?? ''}`.split(`\r\n--${boundary}`).slice(1, -1) : [];
    const parts = pieces.map((piece) => /^\r\nContent-Disposition: form-data; name="([^"]*)"(?:; filename="([^"]*)")?.*?\r\n\r\n(.*)$/s.exec(piece));
    if (parts.length && parts.every(Boolean)) {
      request.body = { mode: 'formdata', formdata: parts.map(([, key, src, value]) => (src === undefined ? { key, value } : { key, type: 'file', src })) };
    }
    return request;
  }

  /** @param {Run} run @returns {any} The request; a pre-request script's changes to it are sent. */
  function requestOf(run) {
    const { Request, shape, inherited } = load('request');
    const { requestName: name, requestId: id, description, auth } = ask('info', 'request');
    const request = Object.assign(new Request(ask('request')), { name, id });
    if (description) request.description = { content: description, type: 'text/plain', toString: () => description };
    if (auth !== 'none') request.auth = inherited(ask('auth'));
    // An import keeps path parameters as variables where a script asks for them.
    const own = new Variables('request');
    for (const key of ask('names', 'request').filter((/** @type {string} */ key) => key.startsWith('path.'))) request.url.addVariable(key.slice(5), own.get(key));
    if (run.event === 'test') return withParts(request);
    const before = shape(request);
    run.commit = () => {
      const changed = Object.entries(shape(request)).filter(([part, now]) => JSON.stringify(now) !== JSON.stringify(before[part]));
      if (changed.length) host('change', JSON.stringify(Object.fromEntries(changed)));
    };
    return request;
  }

  /**
   * Requests go out in turn, once the script has nothing else to do.
   * @param {Run} run @param {'send' | 'run'} call @param {string} what A request as JSON, or the path of a saved one.
   * @param {Function} [callback]
   */
  function enqueue(run, call, what, callback) {
    const { promise, resolve, reject } = Promise.withResolvers();
    if (!run.sends) {
      run.sends = [];
      run.idle.unshift(() => run.sends.shift()?.() ?? false);
    }
    run.sends.push(() => {
      let error = null;
      let response;
      try {
        response = new Response(host(call, what));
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
  }

  /** @type {Record<string, (run: Run) => any>} The members of `pm`, each made when it is first used. */
  const MEMBERS = {
    expect: () => load('expect').expect,
    request: requestOf,
    response: (run) => (run.event === 'test' ? new Response('own') : undefined),
    cookies: () => Object.defineProperty(load('content').cookieList(ask('cookies')), 'jar', { value: load('content').jar }),
    sendRequest: (run) => (/** @type {any} */ given, /** @type {Function=} */ callback) => {
      const { Request, shape } = load('request');
      return enqueue(run, 'send', JSON.stringify(shape(new Request(given))), callback);
    },
    require: () => (/** @type {string} */ name) => require(name.replace(/^(?:npm|jsr):(@?[^@]+)(?:@[^/]*)?/, '$1')),
    vault() {
      const scope = new Variables('runtime');
      return {
        get: async (/** @type {string} */ name) => pm.variables.get(`vault:${name}`),
        set: async (/** @type {string} */ name, /** @type {any} */ value) => scope.set(`vault:${name}`, value),
        unset: async (/** @type {string} */ name) => scope.unset(`vault:${name}`),
      };
    },
    info(run) {
      const { iteration, iterationCount, requestName, requestId } = ask('info');
      return { eventName: run.event, iteration, iterationCount, requestName, requestId };
    },
    execution: (run) => ({
      get location() {
        const { location } = ask('info');
        return Object.defineProperty(location, 'current', { value: location.at(-1 - run.above()) });
      },
      runRequest: (/** @type {string} */ name) => enqueue(run, 'run', name),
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
    static {
      for (const [name, make] of Object.entries(MEMBERS)) {
        Object.defineProperty(this.prototype, name, {
          get() {
            const value = make(current());
            Object.defineProperty(this, name, { value, configurable: true });
            return value;
          },
        });
      }
    }
  }

  return { Pm, Response, Variables, host, ask };
});
