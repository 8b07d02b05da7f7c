// The much-used part of Bruno's `bru`, `req` and `res`, for scripts that echolot exported to Postman.
(/** @param {any} pm */
function (pm) {
  const { expect, request, response } = pm;
  /** @param {string} text @returns {any} */
  function parsed(text) {
    try {
      return JSON.parse(text);
    } catch {
      return text;
    }
  }
  /** @param {any} list @returns {Record<string, string>} */
  const lowerCase = (list) => Object.fromEntries(list.all().map((/** @type {any} */ it) => [it.key.toLowerCase(), it.value]));

  const req = {
    url: request.url.toString(),
    method: request.method,
    getName: () => pm.info.requestName,
    getUrl: () => request.url.toString(),
    setUrl: (/** @type {string} */ url) => request.url.update(url),
    getMethod: () => request.method,
    setMethod: (/** @type {string} */ method) => void (request.method = method),
    getHeader: (/** @type {string} */ name) => request.headers.get(name),
    getHeaders: () => request.headers.toObject(),
    setHeader: (/** @type {string} */ key, /** @type {string} */ value) => request.headers.upsert({ key, value }),
    deleteHeader: (/** @type {string} */ name) => request.headers.remove(name),
    getBody: () => parsed(request.body?.raw),
    setBody: (/** @type {any} */ body) => request.update({ body: { mode: 'raw', raw: typeof body === 'string' ? body : JSON.stringify(body), options: request.body?.options } }),
  };
  const res = response && { status: response.code, statusText: response.status, headers: lowerCase(response.headers), body: parsed(response.text()), responseTime: response.responseTime };
  Object.assign(res ?? {}, {
    getStatus: () => res.status,
    getStatusText: () => res.statusText,
    getHeader: (/** @type {string} */ name) => res.headers[name.toLowerCase()],
    getHeaders: () => res.headers,
    getBody: () => res.body,
    getResponseTime: () => res.responseTime,
  });

  /** @param {string} expression @returns {any} */
  const evaluate = (expression) => eval(`(bru, req, res) => (${expression.replace(/[\s;]+$/, '')})`)(bru, req, res);
  /** @param {string} text @returns {any} */
  const operand = (text) => parsed(pm.variables.replaceIn(text).trim().replace(/^'(.*)'$/, '"$1"'));
  /** @param {string} text @returns {any[]} */
  const operands = (text) => text.trim().replace(/^\[|\]$/g, '').split(',').map(operand);
  /** @type {Record<string, (it: any, text: string, value: any) => any>} */
  const RULES = {
    eq: (it, text) => it.equal(operand(text)),
    neq: (it, text) => it.not.equal(operand(text)),
    gt: (it, text) => it.above(operand(text)),
    gte: (it, text) => it.least(operand(text)),
    lt: (it, text) => it.below(operand(text)),
    lte: (it, text) => it.most(operand(text)),
    in: (it, text) => it.oneOf(operands(text)),
    notIn: (it, text) => it.not.oneOf(operands(text)),
    between: (it, text) => it.within(...operands(text)),
    contains: (it, text) => it.include(operand(text)),
    notContains: (it, text) => it.not.include(operand(text)),
    length: (it, text) => it.lengthOf(operand(text)),
    matches: (it, text) => it.match(new RegExp(text.trim().replace(/^\/|\/$/g, ''))),
    notMatches: (it, text) => it.not.match(new RegExp(text.trim().replace(/^\/|\/$/g, ''))),
    startsWith: (_, text, value) => expect(value.startsWith(operand(text))).to.equal(true),
    endsWith: (_, text, value) => expect(value.endsWith(operand(text))).to.equal(true),
    isEmpty: (it) => it.empty,
    isNotEmpty: (it) => it.not.empty,
    isNull: (it) => it.equal(null),
    isUndefined: (it) => it.equal(undefined),
    isDefined: (it) => it.not.equal(undefined),
    isTruthy: (it) => it.equal(true),
    isFalsy: (it) => it.equal(false),
    isJson: (_, __, value) => expect(value !== null && typeof value === 'object').to.equal(true),
    isNumber: (it) => it.a('number'),
    isString: (it) => it.a('string'),
    isBoolean: (it) => it.a('boolean'),
    isArray: (it) => it.a('array'),
  };

  /** @param {any} scope @param {string} method */
  const bound = (scope, method) => scope[method].bind(scope);
  const setNextRequest = bound(pm.execution, 'setNextRequest');
  const bru = {
    getVar: bound(pm.variables, 'get'),
    setVar: bound(pm.variables, 'set'),
    hasVar: bound(pm.variables, 'has'),
    deleteVar: bound(pm.variables, 'unset'),
    getRequestVar: bound(pm.variables, 'get'),
    getFolderVar: bound(pm.variables, 'get'),
    getCollectionVar: bound(pm.collectionVariables, 'get'),
    getEnvVar: bound(pm.environment, 'get'),
    setEnvVar: bound(pm.environment, 'set'),
    hasEnvVar: bound(pm.environment, 'has'),
    deleteEnvVar: bound(pm.environment, 'unset'),
    getGlobalEnvVar: bound(pm.globals, 'get'),
    setGlobalEnvVar: bound(pm.globals, 'set'),
    interpolate: bound(pm.variables, 'replaceIn'),
    getEnvName: () => pm.environment.name,
    getProcessEnv: (/** @type {string} */ name) => pm.variables.get(`process.env.${name}`),
    sleep: (/** @type {number} */ time) => new Promise((resolve) => setTimeout(resolve, time)),
    setNextRequest,
    runner: { setNextRequest, stopExecution: () => setNextRequest(null), skipRequest: () => pm.execution.skipRequest() },
    /** @param {string} name @param {string} expression */
    setVarFrom(name, expression) {
      try {
        pm.variables.set(name, evaluate(expression));
      } catch (error) {
        console.warn(name, 'was not set:', error.message);
      }
    },
    /** @param {string} expression @param {string} rule */
    assert(expression, rule) {
      const [word] = rule.trim().split(' ');
      const [judge, text] = word in RULES ? [RULES[word], rule.trim().slice(word.length)] : [RULES.eq, rule];
      pm.test(`${expression}: ${rule}`, () => {
        const value = evaluate(expression);
        judge(expect(value).to.be, text, value);
      });
    },
  };
  return { bru, req, res, expect, test: pm.test };
});
