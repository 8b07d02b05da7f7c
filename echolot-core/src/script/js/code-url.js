// `URL` and `URLSearchParams` for an agent's code, which follows links from page to page.

(() =>
  /** @param {(name: string, a?: string, b?: string) => string} host */
  function (host) {
    /** @param {string} text Leaves a `{{variable}}` as it is, for the send to fill in. */
    const encode = (text) => encodeURIComponent(text).replace(/%7B%7B([\w.-]+)%7D%7D/g, '{{$1}}');

    class URLSearchParams {
      /** @type {Array<[string, string]>} */
      #pairs = [];

      /** @param {string | Record<string, any> | Iterable<[string, any]>} [given] */
      constructor(given = '') {
        const pairs = typeof given === 'string' ? JSON.parse(host('query', given.replace(/^\?/, ''))) : given;
        for (const [name, value] of Symbol.iterator in pairs ? pairs : Object.entries(pairs)) this.append(name, value);
      }
      /** @param {string} name @param {any} value */
      append(name, value) { this.#pairs.push([String(name), String(value)]); }
      /** @param {string} name */
      delete(name) { this.#pairs = this.#pairs.filter(([key]) => key !== name); }
      /** @param {string} name @param {any} value */
      set(name, value) { this.delete(name); this.append(name, value); }
      /** @param {string} name */
      getAll(name) { return this.#pairs.filter(([key]) => key === name).map(([, value]) => value); }
      /** @param {string} name */
      get(name) { return this.getAll(name)[0] ?? null; }
      /** @param {string} name */
      has(name) { return this.get(name) !== null; }
      entries() { return this.#pairs.values(); }
      [Symbol.iterator]() { return this.entries(); }
      toString() { return this.#pairs.map((pair) => pair.map(encode).join('=')).join('&'); }
      toJSON() { return this.toString(); }
    }

    class URL {
      /** The query as it was written, and as `searchParams` would write it. */
      #given = ['', ''];

      /** @param {string} address @param {string} [base] */
      constructor(address, base = '') {
        Object.assign(this, JSON.parse(host('url', String(address), String(base))));
      }
      get host() { return this.port ? `${this.hostname}:${this.port}` : this.hostname; }
      get origin() { return `${this.protocol}//${this.host}`; }
      get search() {
        const now = String(this.searchParams);
        const query = now === this.#given[1] ? this.#given[0] : now;
        return query && `?${query}`;
      }
      /** @param {string} text */
      set search(text) {
        this.searchParams = new URLSearchParams(text);
        this.#given = [String(text).replace(/^\?/, ''), String(this.searchParams)];
      }
      get href() { return this.origin + this.pathname + this.search + this.hash; }
      toString() { return this.href; }
      toJSON() { return this.href; }
    }

    return { URL, URLSearchParams };
  });
