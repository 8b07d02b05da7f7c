// Requests as Bruno's scripts send them: `bru.sendRequest` and `axios`, on top of `pm.sendRequest`.

(/** @param {Library} library */
function ({ load, parse }) {
  /** @param {any} response @returns {any} The body, parsed if it is JSON. */
  function dataOf(response) {
    const text = response.text().replace(/^\ufeff/, '');
    try {
      return parse(text);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      return text;
    }
  }

  /** @param {any} response @returns {Record<string, any>} By names in lower case. `set-cookie` is a list. */
  const headersOf = (response) =>
    Object.fromEntries(Object.entries(response.headers.toObject()).map(([name, values]) => [name, name === 'set-cookie' ? [values].flat() : [values].flat().join(', ')]));

  /** @param {Record<string, any>} headers @returns {string | undefined} */
  const contentTypeOf = (headers) => Object.entries(headers).findLast(([name]) => name.toLowerCase() === 'content-type')?.[1];

  /** @param {any} data @param {string} [type] Its content type. @returns {{text: string, type: string}} */
  function encoded(data, type) {
    const FORM = 'application/x-www-form-urlencoded';
    if (data instanceof Uint8Array) return { text: load('bytes').compute('decode', data, 'utf-8', true), type: type ?? 'application/octet-stream' };
    if (typeof data !== 'object' || data instanceof URLSearchParams) return { text: String(data), type: type ?? FORM };
    if (type?.includes(FORM)) return { text: load('node').querystring.stringify(data), type };
    return { text: JSON.stringify(data), type: type ?? 'application/json' };
  }

  /** @param {any} config @returns {Promise<any>} A status outside 2xx is an error that has the `response`. */
  async function request(config) {
    const { baseURL, method = 'GET', params, data, auth, timeout, maxRedirects, validateStatus = (/** @type {number} */ code) => code >= 200 && code < 300 } = config;
    const headers = { ...config.headers };
    let url = baseURL && !/^\w+:\/\//.test(config.url) ? `${baseURL.replace(/\/$/, '')}/${config.url.replace(/^\//, '')}` : String(config.url);
    const given = params instanceof URLSearchParams ? params : Object.entries(params ?? {}).filter(([, value]) => value !== undefined && value !== null);
    const query = String(new URLSearchParams(given));
    if (query) url += (url.includes('?') ? '&' : '?') + query;
    const body = data === undefined || data === null ? undefined : encoded(data, contentTypeOf(headers));
    if (body && !contentTypeOf(headers)) headers['Content-Type'] = body.type;
    const sent = await pm.sendRequest({ url, method: method.toUpperCase(), header: headers, body: body?.text, auth: auth && { type: 'basic', basic: auth }, timeout, maxRedirects });
    const response = { status: sent.code, statusText: sent.status, headers: headersOf(sent), data: dataOf(sent) };
    if (!validateStatus || validateStatus(sent.code)) return response;
    const code = sent.code >= 500 ? 'ERR_BAD_RESPONSE' : 'ERR_BAD_REQUEST';
    throw Object.assign(new Error(`Request failed with status code ${sent.code}`), { response, status: sent.code, code, isAxiosError: true });
  }

  /** @param {any} defaults @returns {any} */
  function create(defaults = {}) {
    /** @param {any} first An address, or the configuration. @param {any} [more] */
    function axios(first, more) {
      const config = typeof first === 'string' ? { ...more, url: first } : first;
      return request({ ...defaults, ...config, headers: { ...defaults.headers, ...config.headers } });
    }
    for (const method of ['get', 'delete', 'head', 'options']) axios[method] = (/** @type {string} */ url, /** @type {any} */ config) => axios(url, { ...config, method });
    for (const method of ['post', 'put', 'patch']) axios[method] = (/** @type {string} */ url, /** @type {any} */ data, /** @type {any} */ config) => axios(url, { ...config, method, data });
    return Object.assign(axios, { request: axios, default: axios, create, isAxiosError: (/** @type {any} */ error) => error?.isAxiosError === true });
  }

  return { axios: create(), dataOf, headersOf, contentTypeOf, encoded };
});
