// The members of `pm.response` and `pm.cookies` that few scripts use.

(/** @param {Library} library */
function ({ load }) {
  const EXTENSIONS = { 'text/plain': 'txt', 'image/jpeg': 'jpeg', 'application/javascript': 'js', 'text/javascript': 'js', 'application/octet-stream': 'bin' };

  /** @param {any} response */
  function contentInfo(response) {
    const header = response.headers.get('content-type') ?? '';
    const contentType = header.split(';')[0].trim().toLowerCase() || 'text/plain';
    const [type, subtype = ''] = contentType.split('/');
    const textual = /json|xml|html|script/.exec(subtype)?.[0] ?? (type === 'text' ? 'plain' : undefined);
    const isMedia = ['image', 'audio', 'video'].includes(type);
    const [mimeType, mimeFormat] = isMedia ? [type, type] : textual ? ['text', textual] : subtype === 'pdf' ? ['embed', 'pdf'] : ['unknown', 'raw'];
    const disposition = response.headers.get('content-disposition') ?? '';
    const encoded = /filename\*=utf-8'[^']*'([^;]+)/i.exec(disposition)?.[1];
    const named = encoded ? decodeURIComponent(encoded) : /filename=(?:"([^"]*)"|([^;]+))/i.exec(disposition)?.slice(1).find(Boolean);
    const fileExtension = /\.(\w+)$/.exec(named ?? '')?.[1] ?? EXTENSIONS[contentType] ?? subtype.split('+')[0];
    const charset = /charset="?([\w-]+)/i.exec(header)?.[1].toLowerCase().replace('utf-8', 'utf8') ?? 'utf8';
    return { charset, contentType, fileExtension, fileName: named ?? `response.${fileExtension}`, mimeFormat, mimeType };
  }

  /**
   * @param {Array<{name: string, value: string}>} stored What the jar has for an address.
   * @returns {any} A list of cookies.
   */
  function cookieList(stored) {
    const { Cookie } = load('collection');
    const members = stored.map((/** @type {any} */ one) => new Cookie({ ...one, expires: one.expires ? new Date(one.expires) : undefined }));
    return Object.assign(new (load('lists').List)([], '='), { members });
  }

  /** @returns {Record<string, (...values: any[]) => any>} Each method takes an address first, and may take a callback last. */
  function jar() {
    const { host, ask } = load('postman');
    /** @type {Record<string, (url: any, ...values: any[]) => any>} */
    const methods = {
      get: (url, name) => methods.getAll(url).get(name) ?? null,
      getAll: (url) => cookieList(ask('cookies', url)),
      unset: (url, name) => host('unsetCookie', url, name),
      clear: (url) => methods.getAll(url).each((/** @type {Member} */ { key }) => methods.unset(url, key)),
      set(url, name, value) {
        const cookie = new (load('collection').Cookie)(value === undefined ? name : { name, value });
        host('setCookie', url, cookie);
        return cookie;
      },
    };
    return withCallbacks(methods);
  }

  /** @param {Record<string, Function>} methods @returns {Record<string, (...values: any[]) => any>} Each gives a promise, or calls back. */
  const withCallbacks = (methods) =>
    Object.fromEntries(Object.entries(methods).map(([name, method]) => [name, (/** @type {any[]} */ ...values) => {
      const callback = typeof values.at(-1) === 'function' && values.pop();
      const result = Promise.try(method, ...values);
      return callback ? result.then((value) => callback(null, value), callback) : result;
    }]));

  return { contentInfo, cookieList, jar, withCallbacks };
});
