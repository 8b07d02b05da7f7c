// The classes of the package postman-collection that scripts build requests with.

(/** @param {Library} library */
function ({ load }) {
  const { List, Url, Header, Param } = load('lists');
  const { Request, Body, Auth } = load('request');

  class Cookie {
    /** @param {any} given A `Set-Cookie` line, or the parts. */
    constructor(given) {
      Object.assign(this, typeof given === 'string' ? Cookie.parse(given) : given);
      this.name ??= this.key;
      this.key ??= this.name;
    }

    /** @param {string} line @returns {Record<string, any>} */
    static parse(line) {
      const NAMES = { 'max-age': 'maxAge', httponly: 'httpOnly', samesite: 'sameSite' };
      const [{ key, value }, ...attributes] = new List(line.split(/;\s*/), '=');
      const cookie = { key, value };
      for (const attribute of attributes) cookie[NAMES[attribute.key.toLowerCase()] ?? attribute.key.toLowerCase()] = attribute.value ?? true;
      if (cookie.expires) cookie.expires = new Date(cookie.expires);
      if (cookie.maxAge) cookie.maxAge = Number(cookie.maxAge);
      return cookie;
    }
    /** @param {Cookie[]} cookies */
    static unparse(cookies) { return cookies.map(({ name, value }) => `${name}=${value}`).join('; '); }
    /** @param {any} value */
    static isCookie(value) { return value instanceof Cookie; }

    valueOf() { return this.value; }
    toString() {
      const expires = this.expires && new Date(this.expires).toUTCString();
      const attributes = Object.entries({ Expires: expires, 'Max-Age': this.maxAge, Domain: this.domain, Path: this.path, Secure: this.secure, HttpOnly: this.httpOnly });
      const given = attributes.filter(([, value]) => value || value === 0).map(([name, value]) => (value === true ? name : `${name}=${value}`));
      return [`${this.name}=${this.value}`, ...given].join('; ');
    }
  }

  /** @param {':' | '='} separator @returns {Function} A class whose last argument has the members. */
  const listOf = (separator) =>
    class extends List {
      /** @param {...any} values */
      constructor(...values) { super(values.length > 1 ? values.at(-1) : [], separator); }
    };

  const Property = {
    /** @param {string} text @param {...any} sources Objects, or lists of variables. */
    replaceSubstitutions(text, ...sources) {
      const all = sources.flat().map((source) => source?.toObject?.() ?? source ?? {});
      const filled = (/** @type {string} */ token, /** @type {string} */ name) =>
        all.find((values) => name in values)?.[name] ?? (name.startsWith('$') ? pm.variables.replaceIn(token) : token);
      return text.replace(/{{([^{}]+)}}/g, filled);
    },
    replaceSubstitutionsIn: (/** @type {any} */ object, /** @type {any[]} */ ...sources) =>
      JSON.parse(JSON.stringify(object), (_, value) => (typeof value === 'string' ? Property.replaceSubstitutions(value, ...sources) : value)),
  };

  return {
    Request, RequestBody: Body, RequestAuth: Auth, Response: load('postman').Response, Url, Cookie, Header, Property,
    QueryParam: Param, FormParam: Param, Variable: Param, HeaderList: listOf(':'), PropertyList: listOf('='), VariableList: listOf('='), CookieList: listOf('='),
  };
});
