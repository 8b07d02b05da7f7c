// The globals of Postman's older scripts, made from `pm`.

(/** @param {Library} library @returns {Record<string, (pm: any, run: Run) => any>} */
function ({ load }) {
  /** @param {any} list @returns {Record<string, string>} Its values, by name in any letter case. */
  const caseless = (list) => new Proxy(list.toObject(), {
    get: (all, name) => all[name] ?? (typeof name === 'string' ? list.get(name) : undefined),
    has: (all, name) => name in all || list.has(name),
    getOwnPropertyDescriptor: (all, name) => Reflect.getOwnPropertyDescriptor(all, typeof name === 'string' ? name.toLowerCase() : name),
  });

  return {
    tests: () => ({}),
    responseBody: (pm) => pm.response?.text(),
    responseCode: ({ response }) => response && { code: response.code, name: response.status, detail: response.status },
    responseHeaders: (pm) => pm.response && caseless(pm.response.headers),
    responseCookies: (pm) => pm.response && pm.cookies.all(),
    responseTime: (pm) => pm.response?.responseTime,
    environment: (pm) => pm.environment.toObject(),
    globals: (pm) => pm.globals.toObject(),
    data: (pm) => pm.iterationData.toObject(),
    iteration: (pm) => pm.info.iteration,
    request({ request: { id, name, method, url, headers, body } }) {
      const data = body.mode === 'raw' ? body.raw : (body[body.mode]?.toObject?.(true, true) ?? {});
      return { id, name, description: load('postman').ask('info').description || undefined, method, url: String(url), headers: caseless(headers), data };
    },
    postman(pm, run) {
      /** @type {Record<string, Function>} */
      const postman = {
        setNextRequest: (/** @type {?string} */ name) => pm.execution.setNextRequest(name),
        getResponseHeader: (/** @type {string} */ name) => pm.response.headers.get(name),
        getResponseCookie: (/** @type {string} */ name) => pm.cookies.one(name),
      };
      for (const [word, level] of [['Environment', 'environment'], ['Global', 'globals']]) {
        const scope = pm[level];
        /** The global of that name follows, if the script has read it. */
        const copy = () => run.globals.get(level) ?? {};
        postman[`get${word}Variable`] = (/** @type {string} */ name) => scope.get(name);
        postman[`set${word}Variable`] = (/** @type {string} */ name, /** @type {any} */ value) => scope.set(name, (copy()[name] = value ? value.toString() : value));
        postman[`clear${word}Variable`] = (/** @type {string} */ name) => (delete copy()[name], scope.unset(name));
        postman[`clear${word}Variables`] = () => (run.globals.delete(level), scope.clear());
      }
      return postman;
    },
  };
});
