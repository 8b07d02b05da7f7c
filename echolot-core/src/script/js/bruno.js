// Bruno's scripts: the order of their parts, their globals, and `bru`.
//
// A line such as `// bruno:tests` begins a part. After a response, the parts of all files run stage
// by stage, the request's first and the collection's last unless they are marked `in sequence`.

/** @typedef {{file: string, code: string, stage?: string}} Step */

(/** @param {Library} library */
function ({ native, load }) {
  const MARK = /^\/\/ bruno:(pre-request|vars|post-response|assert|tests)( in sequence)?[ \t\r]*$/gm;
  const STAGES = ['pre-request', 'vars', 'post-response', 'assert', 'tests'];

  /** @param {Step[]} files From the outside in. @returns {Step[]} What is not marked comes first. */
  function order(files) {
    const plain = [];
    const stages = STAGES.map(() => []);
    for (const { file, code } of files) {
      const marks = [...code.matchAll(MARK)];
      plain.push({ file, code: code.slice(0, marks[0]?.index) });
      marks.forEach(({ 1: stage, 2: inSequence, index }, at) => {
        // The line breaks before it keep the numbers of its lines.
        const step = { file, stage, code: code.slice(0, index).replace(/[^\n]/g, '') + code.slice(index, marks[at + 1]?.index) };
        const isOutwards = !inSequence && (stage === 'post-response' || stage === 'tests');
        stages[STAGES.indexOf(stage)][isOutwards ? 'unshift' : 'push'](step);
      });
    }
    return [...plain.filter(({ code }) => code.trim()), ...stages.flat()];
  }

  /** @param {any} value @returns {any} With the tokens filled in that stand in the user's own files. */
  function interpolate(value) {
    if (typeof value === 'string') return value.includes('{{') ? load('postman').host('fillWritten', 'variables', value) : value;
    return typeof value === 'object' && value ? JSON.parse(JSON.stringify(value), (_, part) => (typeof part === 'string' ? interpolate(part) : part)) : value;
  }

  /** @param {any} bru @param {string} kind Such as `Env` for `getEnvVar`. @param {string} level */
  function addVariables(bru, kind, level) {
    const scope = new (load('postman').Variables)(level);
    bru[`get${kind}Var`] = (/** @type {string} */ name) => {
      const value = scope.get(name);
      return typeof value === 'string' ? interpolate(value) : value;
    };
    bru[`has${kind}Var`] = (/** @type {string} */ name) => scope.has(name);
    if (level === 'folder' || level === 'request') return;
    bru[`set${kind}Var`] = (/** @type {string} */ name, /** @type {any} */ value) => {
      if (!/^[\w.-]+$/.test(name ?? '')) throw new Error(`"${name}" is no name for a variable; Bruno allows letters, digits, "-", "_" and "."`);
      scope.set(name, value);
    };
    bru[`delete${kind}Var`] = (/** @type {string} */ name) => scope.unset(name);
    bru[`getAll${kind}Vars`] = () => scope.toObject();
    bru[`deleteAll${kind}Vars`] = () => scope.clear();
  }

  /** `bru.cookies`: those for the request's address. */
  function cookies() {
    const { cookieList, jar, withCallbacks } = load('content');
    const { getAll, set, unset, clear } = jar();
    const all = async (/** @type {string} */ url) => (await getAll(url)).all();
    const one = async (/** @type {string} */ url, /** @type {string} */ name) => (await getAll(url)).one(name) ?? null;
    const wholeJar = withCallbacks({
      getCookie: one,
      getCookies: all,
      hasCookie: async (/** @type {string} */ url, /** @type {string} */ name) => Boolean(await one(url, name)),
      setCookie: set,
      setCookies: (/** @type {string} */ url, /** @type {any[]} */ given) => Promise.all(given.map((cookie) => set(url, cookie))),
      deleteCookie: unset,
      deleteCookies: clear,
      clear: () => load('postman').host('clearCookies'),
    });
    const url = req.getUrl();
    const [add, remove] = [set.bind(null, url), unset.bind(null, url)];
    const list = cookieList(load('postman').ask('cookies', url));
    const members = { jar: () => wholeJar, add, upsert: add, remove, delete: remove, clear: clear.bind(null, url), toString: () => load('collection').Cookie.unparse(list.all()) };
    return Object.defineProperties(list, Object.getOwnPropertyDescriptors(members));
  }

  /** @param {Run} run */
  function makeBru(run) {
    const { host, ask } = load('postman');
    /** @param {?string} name */
    const setNextRequest = (name) => void (run.stopped || pm.execution.setNextRequest(name));
    const data = pm.iterationData;
    const bru = {
      interpolate,
      setNextRequest,
      cwd: () => '.',
      isSafeMode: () => true,
      getEnvName: () => pm.environment.name,
      getCollectionName: () => ask('info').collection,
      getProcessEnv: (/** @type {string} */ name) => host('processVariable', name),
      getSecretVar: (/** @type {string} */ name) => pm.variables.get(`$secrets.${name}`),
      sleep: (/** @type {number} */ delay) => new Promise((resolve) => setTimeout(resolve, delay)),
      getOauth2CredentialVar() {
        throw new Error("bru.getOauth2CredentialVar is not there, as scripts do not see the tokens of OAuth 2 auth; let the request inherit that auth, or fetch a token with bru.sendRequest");
      },
      resetOauth2Credential: () => console.warn('bru.resetOauth2Credential does nothing here; a token is fetched again when it expires'),
      visualize() {},
      clearVisualizations() {},
      get cookies() { return cookies(); },
      /** @param {any} config @param {Function} [callback] */
      sendRequest(config, callback) {
        const sent = load('axios').axios(config);
        return callback ? sent.then(async (response) => (await callback(null, response), response), (error) => callback(error, null)) : sent;
      },
      /** @param {string} path Of a request, from the collection's directory and without its ending. */
      async runRequest(path) {
        const response = await pm.execution.runRequest(path);
        const { dataOf, headersOf } = load('axios');
        return { status: response.code, statusText: response.status, headers: headersOf(response), data: dataOf(response), responseTime: response.responseTime };
      },
      get runner() {
        return {
          setNextRequest,
          skipRequest: () => void (run.event === 'test' || (run.skipsAtEnd = true)),
          stopExecution: () => void (setNextRequest(null), (run.stopped = true)),
          iterationIndex: pm.info.iteration,
          totalIterations: pm.info.iterationCount,
          iterationData: {
            get: (/** @type {string=} */ name) => (name ? data.get(name) : data.toObject()),
            has: data.has.bind(data),
            set: data.set.bind(data),
            unset: data.unset.bind(data),
            stringify: () => JSON.stringify(data.toObject()),
          },
        };
      },
      utils: {
        minifyJson: (/** @type {any} */ json) => (typeof json !== 'string' ? JSON.stringify(json) : json.trim() && JSON.stringify(JSON.parse(json))),
        minifyXml: (/** @type {string} */ xml) => xml.trim().replace(/>\s+</g, '><'),
      },
      getTestResults: async () => summary(run.results.filter((result) => !result.lhsExpr)),
      getAssertionResults: async () => summary(run.results.filter((result) => result.lhsExpr)),
      // What an import makes of the blocks `assert` and `vars:post-response`.
      assert: (/** @type {string} */ expression, /** @type {string} */ rule) => load('bruno-checks').assert(run, expression, rule),
      setVarFrom: (/** @type {string} */ name, /** @type {string} */ expression) => load('bruno-checks').setVarFrom(name, expression),
    };
    const LEVELS = { '': 'runtime', Env: 'environment', GlobalEnv: 'globals', Collection: 'collectionVariables', Folder: 'folder', Request: 'request' };
    for (const [kind, level] of Object.entries(LEVELS)) addVariables(bru, kind, level);
    return bru;
  }

  /** @param {Array<{status: string}>} results */
  function summary(results) {
    const passed = results.filter(({ status }) => status === 'pass').length;
    return { summary: { total: results.length, passed, failed: results.length - passed, skipped: 0 }, results };
  }

  /** @param {Run} run @returns {(name: string, body: Function) => Promise<void>} */
  const makeTest = (run) => (name, body) =>
    new Promise((resolve) => {
      const call = typeof body === 'function' && body.length ? () => body() : body;
      pm.test.observed(name, call, (/** @type {string=} */ error) => resolve(void run.results.push({ description: name, status: error ? 'fail' : 'pass', error })));
    });

  /** @type {Record<string, (run: Run) => any>} */
  const GLOBALS = {
    bru: makeBru,
    test: makeTest,
    req: (run) => load('bruno-messages').request(run),
    res: (run) => (run.event === 'test' ? load('bruno-messages').response(run) : undefined),
    assert: () => load('assert').chai.assert,
    jwt: () => require('jsonwebtoken'),
    nanoid: () => require('nanoid'),
    addFormats: () => require('ajv-formats'),
    Ajv: () => require('ajv'),
    __dirname: () => '.',
  };
  for (const name of ['axios', 'moment', 'path', 'uuid']) GLOBALS[name] = () => require(name);

  /** Gives an event Bruno's globals. @param {Run} run @returns {() => void} Takes them away. */
  function enter(run) {
    Object.assign(run, { bruno: true, results: [] });
    const made = new Map();
    for (const [name, make] of Object.entries(GLOBALS)) {
      Object.defineProperty(globalThis, name, {
        configurable: true,
        enumerable: true,
        get: () => (made.has(name) ? made : made.set(name, make(run))).get(name),
        set: (/** @type {any} */ value) => void made.set(name, value),
      });
    }
    return () => {
      for (const name of Object.keys(GLOBALS)) delete globalThis[name];
      if (run.skipsAtEnd) native.host('skip', '', '', '');
      run.skipped ||= run.skipsAtEnd;
    };
  }

  return { order, enter, interpolate };
});
