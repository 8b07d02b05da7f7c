// The globals of browsers that scripts use: `URL`, `TextEncoder` and their kin.

(/** @param {Library} library */
function ({ load }) {
  const { compute, ENCODINGS, view } = load('bytes');
  const LINK = Symbol('link');

  class TextEncoder {
    get encoding() { return 'utf-8'; }
    /** @param {any} [text] */
    encode(text = '') { return ENCODINGS.utf8.parse(String(text)); }
  }

  class TextDecoder {
    /** @param {string} [label] @param {{fatal?: boolean, ignoreBOM?: boolean}} [options] */
    constructor(label = 'utf-8', { fatal = false, ignoreBOM = false } = {}) {
      Object.assign(this, { encoding: label.toLowerCase(), fatal, ignoreBOM });
    }
    /** @param {any} [bytes] */
    decode(bytes = new Uint8Array()) {
      const text = compute('decode', view(bytes), this.encoding, this.fatal);
      return this.ignoreBOM ? text : text.replace(/^\ufeff/, '');
    }
  }

  /** @param {string} query @returns {string[][]} */
  const pairsOf = (query) => JSON.parse(compute('parseForm', query.replace(/^\?/, '')));

  class URLSearchParams {
    /** @type {string[][]} */
    #own;
    /** @type {URL | undefined} The address whose query this is. */
    #url;

    /** @param {any} [given] A query, pairs, or an object. */
    constructor(given = '') {
      this.#url = given?.[LINK];
      if (given !== Object(given)) this.#own = pairsOf(String(given));
      else this.#own = Array.from(given[Symbol.iterator] ? given : Object.entries(given), (pair) => Array.from(pair, String));
    }

    get #pairs() { return this.#url ? pairsOf(this.#url.search) : this.#own; }
    set #pairs(pairs) {
      if (this.#url) this.#url.search = String(new URLSearchParams(pairs));
      else this.#own = pairs;
    }

    get size() { return this.#pairs.length; }
    /** @param {any} name @param {any} value */
    append(name, value) {
      const pairs = this.#pairs;
      pairs.push([String(name), String(value)]);
      this.#pairs = pairs;
    }
    /** @param {any} name @param {any} [value] */
    delete(name, value) { this.#pairs = this.#pairs.filter((pair) => pair[0] !== String(name) || (value !== undefined && pair[1] !== String(value))); }
    /** @param {any} name */
    get(name) { return this.getAll(name)[0] ?? null; }
    /** @param {any} name */
    getAll(name) { return this.#pairs.filter(([key]) => key === String(name)).map(([, value]) => value); }
    /** @param {any} name @param {any} [value] */
    has(name, value) { return this.getAll(name).some((one) => value === undefined || one === String(value)); }
    /** @param {any} name @param {any} value */
    set(name, value) {
      const at = this.#pairs.findIndex(([key]) => key === String(name));
      this.delete(name);
      this.#pairs = this.#pairs.toSpliced(at < 0 ? Infinity : at, 0, [String(name), String(value)]);
    }
    sort() { this.#pairs = this.#pairs.toSorted(([a], [b]) => Number(a > b) - Number(a < b)); }
    /** @param {Function} visit @param {any} [self] */
    forEach(visit, self) { for (const [key, value] of this) visit.call(self, value, key, this); }
    entries() { return this.#pairs.map((pair) => [...pair]).values(); }
    keys() { return this.entries().map(([key]) => key); }
    values() { return this.entries().map(([, value]) => value); }
    [Symbol.iterator]() { return this.entries(); }
    toString() { return compute('writeForm', ...this.#pairs.flat()); }
  }

  class URL {
    /** @type {Record<string, string>} */
    #parts;

    /** @param {any} given @param {any} [base] */
    constructor(given, base) {
      this.#parts = JSON.parse(compute('url', base ?? given, base === undefined ? 'none' : 'join', given));
      if (!this.#parts) throw new TypeError(`Invalid URL: ${given}`);
    }
    /** @param {any} given @param {any} [base] */
    static parse(given, base) {
      try {
        return new URL(given, base);
      } catch {
        return null;
      }
    }
    /** @param {any} given @param {any} [base] */
    static canParse(given, base) { return URL.parse(given, base) !== null; }

    get searchParams() { return new URLSearchParams({ [LINK]: this }); }
    toString() { return this.href; }
    toJSON() { return this.href; }

    static {
      for (const part of ['href', 'origin', 'protocol', 'username', 'password', 'host', 'hostname', 'port', 'pathname', 'search', 'hash']) {
        Object.defineProperty(this.prototype, part, {
          get() { return this.#parts[part]; },
          set(/** @type {any} */ value) { this.#parts = part === 'href' ? new URL(value).#parts : JSON.parse(compute('url', this.href, part, value)); },
        });
      }
    }
  }

  /** @param {any} value @param {Map<any, any>} seen @returns {any} */
  function copy(value, seen) {
    if (typeof value !== 'object' || !value) return value;
    if (seen.has(value)) return seen.get(value);
    if (value instanceof Date || value instanceof RegExp || ArrayBuffer.isView(value)) return new value.constructor(value);
    if (value instanceof Map || value instanceof Set) return new value.constructor(copy([...value], seen));
    const fresh = Array.isArray(value) ? [] : {};
    seen.set(value, fresh);
    for (const key of Object.keys(value)) fresh[key] = copy(value[key], seen);
    return fresh;
  }

  return { TextEncoder, TextDecoder, URL, URLSearchParams, structuredClone: (/** @type {any} */ value) => copy(value, new Map()) };
});
