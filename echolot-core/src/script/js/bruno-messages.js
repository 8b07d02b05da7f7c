// Bruno's `req` and `res`, on top of `pm.request` and `pm.response`.

(/** @param {Library} library */
function ({ load, parse }) {
  const { List, Url } = load('lists');
  const { dataOf, headersOf, contentTypeOf, encoded } = load('axios');
  const TYPES = { json: 'application/json', xml: 'application/xml', text: 'text/plain', urlencoded: 'application/x-www-form-urlencoded', graphql: 'application/json' };

  /** @param {any} body Of `pm.request`. @returns {any} As Bruno holds it. */
  function contentOf(body) {
    if (body.mode === 'graphql') return { ...body.graphql };
    if (body.mode !== 'urlencoded' && body.mode !== 'formdata') return body.raw;
    const fields = body[body.mode].filter((/** @type {Member} */ one) => !one.disabled);
    return fields.map((/** @type {any} */ { key, value, src }) => ({ name: key, value: src ? [src] : value, enabled: true, ...(body.mode === 'formdata' && { type: src ? 'file' : 'text' }) }));
  }

  /** @param {any} data @param {string | undefined} mode That of the body so far. @param {string} [type] @returns {any} A body for `pm.request`. */
  function bodyOf(data, mode, type) {
    if (data === undefined || data === null) return undefined;
    if (mode === 'graphql' && data.query) return { mode, graphql: data };
    const isForm = mode === 'urlencoded' || mode === 'formdata';
    if (isForm && Array.isArray(data)) return { mode, [mode]: data.map(({ name, value, type: kind }) => (kind === 'file' ? { key: name, src: [value].flat()[0] } : { key: name, value })) };
    if (mode === 'formdata' && typeof data === 'object') return { mode, formdata: data };
    return { mode: 'raw', raw: encoded(data, type).text };
  }

  /** @param {() => Record<string, any>} headers @returns {any} A list whose changes go back to that object. */
  const headerList = (headers) =>
    new Proxy({}, {
      get: (_, method) => (/** @type {any[]} */ ...values) => {
        const list = new List(headers(), ':');
        const result = list[method](...(method === 'upsert' && values.length > 1 ? [{ key: values[0], value: values[1] }] : values));
        for (const name of Object.keys(headers())) delete headers()[name];
        for (const { key, value } of list) headers()[key] = value;
        return result;
      },
    });

  /** @param {Run} run */
  function request(run) {
    const { ask } = load('postman');
    const inner = pm.request;
    const { mode, options } = inner.body;
    const implied = contentTypeOf(inner.getHeaders({ enabled: true })) ? undefined : TYPES[options?.raw?.language ?? mode];
    const now = { headers: { ...inner.getHeaders({ enabled: true }), ...(implied && { 'content-type': implied }) }, data: contentOf(inner.body) };
    const before = { headers: JSON.stringify(now.headers), data: JSON.stringify(now.data) };
    const isJson = () => /json/.test(contentTypeOf(now.headers) ?? '');
    /** @param {string} name */
    const keyOf = (name) => (name in now.headers ? name : Object.keys(now.headers).find((key) => key.toLowerCase() === name.toLowerCase())) ?? name;

    const { commit } = run;
    if (commit) {
      run.commit = () => {
        if (JSON.stringify(now.data) !== before.data) {
          inner.body = bodyOf(now.data, mode, contentTypeOf(now.headers));
          if (inner.body.mode === 'raw' && !contentTypeOf(now.headers)) now.headers['Content-Type'] = encoded(now.data).type;
        }
        if (JSON.stringify(now.headers) !== before.headers) inner.headers.repopulate(Object.fromEntries(Object.entries(now.headers).filter(([, value]) => (value ?? false) !== false)));
        commit();
      };
    }

    const req = {
      getUrl: () => String(inner.url),
      /** @param {string} url */
      setUrl(url) { inner.url = Object.assign(new Url(url), { variables: inner.url.variables }); },
      getHost: () => inner.url.getRemote(),
      getPath: () => inner.url.getPath(),
      getQueryString: () => inner.url.getQueryString(),
      getPathParams: () => inner.url.variables.map((/** @type {Member} */ { key, value }) => ({ name: key, value, type: 'path' })),
      getMethod: () => inner.method,
      setMethod: (/** @type {string} */ method) => void (inner.method = method.toUpperCase()),
      getName: () => inner.name,
      getTags: () => ask('info').tags,
      getAuthMode: () => ({ 'api-key': 'apikey', 'aws-signature': 'awsv4' })[ask('info').auth] ?? ask('info').auth,
      getExecutionMode: () => 'cli',
      getHeaders: () => now.headers,
      setHeaders: (/** @type {Record<string, any>} */ headers) => void (now.headers = { ...headers }),
      getHeader: (/** @type {string} */ name) => now.headers[keyOf(name)],
      setHeader: (/** @type {string} */ name, /** @type {any} */ value) => void (now.headers[keyOf(name)] = value),
      deleteHeader: (/** @type {string} */ name) => void (delete now.headers[keyOf(name)], (inner.omitHeaders = [...(inner.omitHeaders ?? []), name])),
      deleteHeaders: (/** @type {string[]} */ names) => names.forEach(req.deleteHeader),
      headerList: headerList(() => now.headers),
      /** @param {{raw?: boolean}} [wanted] */
      getBody(wanted) {
        if (wanted?.raw || !isJson() || typeof now.data !== 'string') return now.data;
        try {
          return parse(now.data);
        } catch {
          return now.data;
        }
      },
      /** @param {any} data */
      setBody(data) { now.data = isJson() && mode !== 'graphql' && typeof data === 'object' && data ? JSON.stringify(data) : data; },
      getTimeout: () => inner.timeout,
      setTimeout: (/** @type {number} */ timeout) => void (inner.timeout = timeout),
      setMaxRedirects: (/** @type {number} */ count) => void (inner.maxRedirects = count),
      disableParsingResponseJson: () => void (run.keepsText = run.assigned = true),
      onFail: () => console.warn('req.onFail is never called here; a request that gets no response fails, and says why'),
    };
    const { getUrl: url, getMethod: method, getHeaders: headers, getTimeout: timeout, getName: name, getTags: tags, getPathParams: pathParams } = req;
    // As in Bruno, a request is changed through the methods, and not through these.
    for (const [key, get] of Object.entries({ url, method, headers, timeout, name, tags, pathParams, body: () => req.getBody() })) {
      Object.defineProperty(req, key, { get, enumerable: true });
    }
    return req;
  }

  /** @param {any} found @returns {any} Lists are flat and have no gaps, and an empty one is nothing. */
  function flat(found) {
    if (!Array.isArray(found)) return found;
    const items = found.flat(Infinity).filter((item) => item !== undefined && item !== null);
    return items.length ? items : undefined;
  }

  /** @param {any} value @param {string} key @param {boolean} isDeep @returns {any} */
  function select(value, key, isDeep) {
    if (typeof value !== 'object' || !value) return undefined;
    if (Array.isArray(value)) return flat(value.map((item) => select(item, key, isDeep)));
    const others = isDeep && Object.keys(value).filter((other) => other !== key);
    return flat(others ? [value[key], others.map((other) => select(value[other], key, true))] : value[key]);
  }

  /**
   * Bruno's queries, such as `..items[?].price`.
   * @param {any} value @param {string} path @param {any[]} rules For each `[?]` a test, a mapping, or an object to match.
   */
  function query(value, path, rules) {
    for (const [, dots, index, name] of path.replace(/\s/g, '').matchAll(/(\.*)(?:\[(\d+|\?)\]|([^.[]+))/g)) {
      if (value === undefined || value === null) break;
      if (index === '?') {
        const rule = rules.shift();
        if (!rule) throw new Error(`the query ${path} needs a function for each [?]`);
        const apply = typeof rule === 'function' ? rule : (/** @type {any} */ item) => Object.keys(rule).every((key) => item[key] === rule[key]);
        const kept = (flat([value]) ?? []).map((/** @type {any} */ item) => {
          const result = apply(item);
          return result === true ? item : result === false ? undefined : result;
        });
        value = flat(Array.isArray(value) ? kept : kept[0]);
      } else value = /^\d+$/.test(index ?? name) ? flat(value[index ?? name]) : select(value, name, dots.length > 1);
    }
    return value;
  }

  /** @param {Run} run */
  function response(run) {
    const inner = pm.response;
    /** @type {{body?: any, headers?: Record<string, any>}} */
    const read = {};
    const getBody = () => ('body' in read ? read.body : (read.body = run.keepsText ? inner.text() : dataOf(inner)));
    const getHeaders = () => (read.headers ??= headersOf(inner));
    const getUrl = () => load('postman').host('address', 'own');
    const res = (/** @type {string} */ path, /** @type {any[]} */ ...rules) => query(getBody(), path, rules);
    Object.assign(res, {
      status: inner.code, statusText: inner.status, responseTime: inner.responseTime, getBody, getHeaders, getUrl,
      getStatus: () => inner.code,
      getStatusText: () => inner.status,
      getResponseTime: () => inner.responseTime,
      getHeader: (/** @type {string} */ name) => getHeaders()[name.toLowerCase()],
      getSize: () => inner.size(),
      jq() { throw new Error("res.jq is not there; write res('items[0].id'), or res('items[?].id', (item) => item.price > 5)"); },
      getDataBuffer: () => inner.stream,
      setBody: (/** @type {any} */ body) => void (read.body = body),
    });
    for (const [key, get] of Object.entries({ body: getBody, headers: getHeaders, url: getUrl, headerList: () => inner.headers })) {
      Object.defineProperty(res, key, { get, enumerable: true });
    }
    return res;
  }

  return { request, response };
});
