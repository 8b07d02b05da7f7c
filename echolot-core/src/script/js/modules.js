// `require`, and the small modules.

(/** @param {Library} library */
function ({ load }) {
  /** @param {{errors?: any}} owner @param {any} schema @param {any} value @param {number} [draft] @returns {boolean} */
  function validate(owner, schema, value, draft) {
    const message = load('values').schemaProblem(schema, JSON.stringify(value), draft);
    owner.errors = message === undefined ? null : [{ message }];
    return message === undefined;
  }

  class Ajv {
    /** @param {Record<string, any>} [options] Those that change the data or the verdict are refused. */
    constructor(options) {
      const unknown = ['coerceTypes', 'removeAdditional', 'useDefaults', '$data'].find((name) => options?.[name]);
      if (unknown) throw new Error(`ajv has no option ${unknown} here`);
    }
    /** @param {any} schema @param {any} value */
    validate(schema, value) { return validate(this, schema, value); }
    /** @param {any} schema */
    compile(schema) {
      const check = (/** @type {any} */ value) => validate(check, schema, value);
      return check;
    }
    /** @param {Array<{message: string}>} [errors] */
    errorsText(errors = this.errors) { return errors?.map((error) => error.message).join(', ') ?? 'No errors'; }
  }

  function tv4() {
    /** @param {any} value @param {any} schema @param {boolean} [_recursive] @param {boolean} [bansUnknown] */
    function validateResult(value, schema, _recursive, bansUnknown) {
      if (bansUnknown) throw new Error('tv4 has no banUnknownProperties here; set additionalProperties: false in the schema');
      const result = {};
      const valid = validate(result, schema, value, 4);
      return { valid, error: result.errors?.[0] ?? null, errors: result.errors ?? [], missing: [] };
    }
    const module = {
      validateResult,
      validateMultiple: validateResult,
      validate: (/** @type {any[]} */ ...given) => Object.assign(module, validateResult(...given)).valid,
    };
    return module;
  }

  function uuid() {
    const v4 = () => load('postman').host('fill', 'globals', '{{$uuid}}');
    return Object.assign(v4, { v4 });
  }

  function querystring() {
    /** @param {?string} part */
    const decode = (part) => decodeURIComponent((part ?? '').replaceAll('+', ' '));
    /** @param {string} text @returns {Record<string, any>} */
    function parse(text) {
      const { List } = load('lists');
      return new List(new List(text, '=').map(({ key, value }) => ({ key: decode(key), value: decode(value) })), '=').toObject();
    }
    /** @param {any} value */
    const encode = (value) => encodeURIComponent(typeof value === 'object' ? '' : (value ?? ''));
    /** @param {Record<string, any>} fields */
    const stringify = (fields) => Object.entries(fields).flatMap(([key, values]) => [values].flat().map((value) => `${encode(key)}=${encode(value)}`)).join('&');
    return { parse, stringify, escape: encodeURIComponent, unescape: decodeURIComponent };
  }

  /** The `parse` of Node's `url`. @param {string} href @param {boolean} [parsesQuery] */
  function parseUrl(href, parsesQuery) {
    const url = new (load('lists').Url)(href);
    const query = url.getQueryString() || null;
    return {
      href, protocol: url.protocol ? `${url.protocol}:` : null, host: url.getRemote(), hostname: url.getHost(), port: url.port ?? null,
      pathname: url.getPath(), path: url.getPathWithQuery(), search: query && `?${query}`, hash: url.hash ? `#${url.hash}` : null,
      query: parsesQuery ? querystring().parse(query ?? '') : query,
    };
  }

  /** @type {Record<string, () => any>} */
  const MODULES = {
    ajv: () => Ajv,
    atob: () => load('crypto').atob,
    btoa: () => load('crypto').btoa,
    buffer: () => load('buffer'),
    chai: () => ({ expect: load('expect').expect }),
    'crypto-js': () => load('crypto').library,
    lodash: () => load('lodash'),
    moment: () => load('moment').moment,
    'postman-collection': () => ({ Request: load('request').Request, Url: load('lists').Url }),
    querystring,
    tv4,
    url: () => ({ parse: parseUrl }),
    uuid,
    xml2js: () => load('xml').xml2js,
  };

  /** @param {string} name */
  function require(name) {
    if (Object.hasOwn(MODULES, name)) return MODULES[name]();
    throw new Error(`there is no module '${name}'; scripts have ${Object.keys(MODULES).join(', ')}`);
  }

  return { require, Ajv };
});
