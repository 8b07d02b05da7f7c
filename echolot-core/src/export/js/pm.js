// The much-used part of Postman's `pm`, for scripts that echolot exported to Bruno.

/** @param {any} bru @param {any} req @param {any} res @param {Function} test @param {Function} expect */
module.exports = function (bru, req, res, test, expect) {
  /** @param {any} value @returns {string} */
  const asText = (value) => (typeof value === 'string' ? value : (JSON.stringify(value) ?? ''));
  /** @param {string} text @returns {string} */
  const replaceIn = (text) => bru.interpolate(text);

  /** Values are set for the run alone, as Bruno would write the others to its files. @param {string[]} getters */
  function scope(...getters) {
    /** @param {string} name @returns {any} */
    const get = (name) => ['getVar', ...getters].map((getter) => bru[getter](name)).find((value) => value !== undefined && value !== null);
    return {
      get,
      replaceIn,
      has: (/** @type {string} */ name) => get(name) !== undefined,
      set: (/** @type {string} */ name, /** @type {any} */ value) => bru.setVar(name, value),
      unset: (/** @type {string} */ name) => bru.deleteVar(name),
    };
  }

  /** Postman's Ajv knows formats, and passes over unknown keywords. @param {object=} options */
  function Ajv(options) {
    const ajv = new (require('ajv'))({ strict: false, ...options });
    require('ajv-formats')(ajv);
    return ajv;
  }

  /** @param {string} address */
  function makeUrl(address) {
    const [, host, port, path = '/', query = ''] = /^(?:\w+:\/\/)?([^/?#:]*)(?::([^/?#]*))?(\/[^?#]*)?(?:\?([^#]*))?/.exec(address);
    return { host: host.split('.'), port, path: path.slice(1).split('/'), getHost: () => host, getPath: () => path, getQueryString: () => query, toString: () => address };
  }

  /** @param {(name: string) => any} read */
  const readable = (read) => ({
    get: (/** @type {string} */ name) => read(name) ?? undefined,
    has: (/** @type {string} */ name) => (read(name) ?? undefined) !== undefined,
  });

  /** @param {number} code @param {string} status @param {any} body @param {(name: string) => any} header @param {number} responseTime */
  function makeResponse(code, status, body, header, responseTime) {
    const headers = readable((name) => header(name.toLowerCase()));
    const json = () => (typeof body === 'string' ? JSON.parse(body) : body);
    /** @param {boolean} isNegated @returns {any} */
    function chain(isNegated) {
      /** @param {() => any} check @param {string} word */
      function judge(check, word) {
        if (!isNegated) return check(), chain(false);
        try {
          check();
        } catch {
          return chain(true);
        }
        throw new Error(`expected the response to not be or have ${word}`);
      }
      // A word that is missing here must fail, and not pass as a property that nobody reads.
      return new Proxy({}, {
        get(_, word) {
          if (typeof word !== 'string' || word === 'then') return undefined;
          if (['to', 'be', 'have', 'has', 'and', 'that', 'with'].includes(word)) return chain(isNegated);
          if (word === 'not') return chain(true);
          if (word === 'json') return judge(json, word);
          if (Object.hasOwn(RANGES, word)) return judge(() => expect(code).to.be.within(...RANGES[word]), word);
          if (Object.hasOwn(checks, word)) return (/** @type {any[]} */ ...values) => judge(() => checks[word](...values), word);
          throw new Error(`pm.response.to has no ${word} in pm.js`);
        },
      });
    }
    /** @type {Record<string, Function>} */
    const checks = {
      status: (/** @type {number|string} */ wanted) => expect(typeof wanted === 'number' ? code : status).to.equal(wanted),
      header: (/** @type {string} */ name, /** @type {string=} */ value) => (value === undefined ? expect(headers.has(name), name).to.equal(true) : expect(headers.get(name)).to.equal(value)),
      body: (/** @type {any} */ wanted) => (wanted === undefined ? expect(asText(body)).to.not.equal('') : expect(typeof wanted === 'string' ? asText(body) : json()).to.eql(wanted)),
      jsonBody: (/** @type {string|object=} */ path, /** @type {any[]} */ ...value) =>
        (path === undefined ? json() : typeof path === 'string' ? expect(json()).to.have.deep.nested.property(path, ...value) : expect(json()).to.eql(path)),
      jsonSchema(/** @type {object} */ schema) {
        const ajv = new Ajv();
        expect(ajv.validate(schema, json()), ajv.errorsText()).to.equal(true);
      },
    };
    const RANGES = { ok: [200, 200], success: [200, 299], accepted: [202, 202], redirection: [300, 399], error: [400, 599], clientError: [400, 499], serverError: [500, 599], badRequest: [400, 400], unauthorized: [401, 401], forbidden: [403, 403], notFound: [404, 404] };
    return { code, status, headers, responseTime, json, text: () => asText(body), to: chain(false) };
  }

  /** @param {any} given @param {Function=} callback */
  async function sendRequest(given, callback) {
    const { url, method = 'GET', header = {}, body = {} } = typeof given === 'string' ? { url: given } : given;
    const headers = Array.isArray(header) ? Object.fromEntries(header.map((it) => [it.key, it.value])) : header;
    const form = body.urlencoded?.map((/** @type {any} */ it) => `${encodeURIComponent(it.key)}=${encodeURIComponent(it.value)}`).join('&');
    const answer = await bru.sendRequest({ url, method, headers, data: form ?? body.raw });
    const response = makeResponse(answer.status, answer.statusText, answer.data, (name) => answer.headers[name], 0);
    callback?.(null, response);
    return response;
  }

  const add = (/** @type {{key: string, value: string}} */ { key, value }) => req.setHeader(key, value);
  const setNextRequest = (/** @type {string|null} */ name) => bru.runner.setNextRequest(name);
  const response = res && makeResponse(res.getStatus(), res.getStatusText(), res.getBody(), (name) => res.getHeader(name), res.getResponseTime());
  const pm = {
    test,
    expect,
    response,
    sendRequest,
    variables: scope('getRequestVar', 'getFolderVar', 'getEnvVar', 'getCollectionVar'),
    environment: scope('getEnvVar'),
    collectionVariables: scope('getCollectionVar'),
    globals: scope('getCollectionVar'),
    info: { requestName: req.getName(), eventName: res ? 'test' : 'prerequest' },
    execution: { setNextRequest, skipRequest: () => bru.runner.skipRequest() },
    request: {
      method: req.getMethod(),
      url: makeUrl(req.getUrl()),
      body: { raw: asText(req.getBody({ raw: true })) },
      headers: { ...readable((name) => req.getHeader(name)), add, upsert: add, remove: (/** @type {string} */ name) => req.deleteHeader(name) },
    },
  };
  const { environment, globals } = pm;
  return {
    pm,
    postman: { setNextRequest, getEnvironmentVariable: environment.get, setEnvironmentVariable: environment.set, clearEnvironmentVariable: environment.unset, getGlobalVariable: globals.get, setGlobalVariable: globals.set },
    tests: new Proxy({}, { set: (_, name, passed) => (test(String(name), () => expect(Boolean(passed)).to.equal(true)), true) }),
    environment: new Proxy({}, { get: (_, name) => environment.get(String(name)) }),
    globals: new Proxy({}, { get: (_, name) => globals.get(String(name)) }),
    responseBody: response?.text(),
    responseCode: { code: response?.code },
    responseTime: response?.responseTime,
    Ajv,
    CryptoJS: require('crypto-js'),
  };
};
