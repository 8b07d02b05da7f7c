// The lists of headers, parameters, fields and cookies, and the address that holds one.

/** @typedef {{key: string, value: any, disabled?: boolean}} Member */

(function () {
  /** @param {any} given A member, or a line such as `Name: value`. @param {string} separator @returns {Member} */
  function member(given, separator) {
    if (typeof given !== 'string') return { ...given, key: given.key ?? given.name };
    const at = given.indexOf(separator);
    if (at < 0) return { key: given, value: null };
    const value = given.slice(at + 1);
    return { key: given.slice(0, at), value: separator === ':' ? value.trim() : value };
  }

  class List {
    #separator;

    /**
     * @param {any} given Members, a text of them, or an object of names and values.
     * @param {':' | '='} separator With `:` they are headers, whose names have no letter case.
     */
    constructor(given, separator) {
      this.#separator = separator;
      if (given instanceof List) {
        const stray = Object.keys(given).find((key) => key !== 'members');
        if (stray) throw new Error(`assigning to ${stray} does not change a list; use .upsert({ key: '${stray}', value }) or .add(…)`);
        given = given.members;
      }
      if (typeof given === 'string') given = given ? given.split(separator === ':' ? /\r?\n/ : '&') : [];
      const members = Array.isArray(given) ? given : Object.entries(given ?? {}).map(([key, value]) => ({ key, value }));
      /** @type {Member[]} */
      this.members = members.map((one) => member(one, separator));
    }

    /** @param {any} key @returns {string} */
    #fold(key) {
      return this.#separator === ':' ? String(key).toLowerCase() : String(key);
    }

    /** @param {any} wanted A name, a member or a test. @returns {(one: Member) => boolean} */
    #test(wanted) {
      if (typeof wanted === 'function') return wanted;
      const key = this.#fold(wanted?.key ?? wanted);
      return (one) => this.#fold(one.key) === key;
    }

    /** @param {string} key */
    one(key) { return this.members.findLast(this.#test(key)); }
    /** @param {string} key */
    get(key) { return this.one(key)?.value; }
    /** @param {string} key @param {...any} value */
    has(key, ...value) { return this.members.filter(this.#test(key)).some((one) => !value.length || one.value === value[0]); }
    /** @param {any} given @param {any} [value] */
    add(given, value) { this.members.push(member(value === undefined ? given : { key: given, value }, this.#separator)); }
    /** @param {any} given */
    append(given) { this.add(given); }
    /** @param {any} given */
    prepend(given) { this.members.unshift(member(given, this.#separator)); }
    /** @param {any} wanted */
    remove(wanted) {
      const goes = this.#test(wanted);
      this.members = this.members.filter((one) => !goes(one));
    }
    /** @param {any} given */
    upsert(given) {
      const fresh = member(given, this.#separator);
      const old = this.one(fresh.key);
      if (old) Object.assign(old, { disabled: false }, fresh);
      else this.members.push(fresh);
    }
    clear() { this.members = []; }
    all() { return [...this.members]; }
    count() { return this.members.length; }
    /** @param {number} index */
    idx(index) { return this.members[index]; }
    /** @param {any} wanted */
    indexOf(wanted) { return this.members.findIndex(this.#test(wanted)); }
    /** @param {(one: Member) => void} visit */
    each(visit) { this.all().forEach(visit); }
    /** @param {(one: Member) => any} change */
    map(change) { return this.members.map(change); }
    /** @param {(one: Member) => boolean} test */
    filter(test) { return this.members.filter(test); }
    /** @param {(one: Member) => boolean} test */
    find(test) { return this.members.find(test); }
    /** @param {...any} values */
    reduce(...values) { return this.members.reduce(...values); }
    toJSON() { return this.members; }
    [Symbol.iterator]() { return this.members.values(); }

    /** @param {boolean} [enabledOnly] @returns {Record<string, any>} A repeated name has an array. */
    toObject(enabledOnly) {
      const groups = Map.groupBy(this.filter((one) => !(enabledOnly && one.disabled)), (one) => this.#fold(one.key));
      const values = (/** @type {Member[]} */ all) => (all.length > 1 ? all.map((one) => one.value ?? '') : (all[0].value ?? ''));
      return Object.fromEntries([...groups].map(([key, all]) => [key, values(all)]));
    }

    toString() {
      const enabled = this.filter((one) => !one.disabled);
      if (this.#separator === ':') return enabled.map(({ key, value }) => `${key}: ${value}\n`).join('');
      // What would end a name or a value is encoded here, and the rest when the request is sent.
      const part = (/** @type {any} */ text) => String(text).replace(/{{.*?}}|[&#]/g, (found) => (found[1] ? found : encodeURIComponent(found)));
      return enabled.map(({ key, value }) => (value === null || value === undefined ? part(key) : `${part(key)}=${part(value)}`)).join('&');
    }
  }

  class Url {
    /** @param {any} given */
    constructor(given) {
      this.update(given);
    }

    /** @param {any} given Text, or an object with the parts. */
    update(given) {
      if (typeof given === 'object' && given && !(given instanceof Url)) {
        if (given.raw) return this.update(given.raw);
        const list = (/** @type {any} */ part, /** @type {string} */ mark) => (typeof part === 'string' ? part.replace(/^\//, '').split(mark) : part);
        const { protocol, port, hash } = given;
        Object.assign(this, { protocol, port, hash, host: list(given.host, '.'), path: list(given.path, '/') });
        this.query = new List(given.query, '=');
        return;
      }
      const parts = /^(?:([^/?#]*):\/\/)?((?:{{.*?}}|[^/?#])*)(?:\/((?:{{.*?}}|[^?#])*))?(?:\?((?:{{.*?}}|[^#])*))?(?:#(.*))?$/s;
      const [, protocol, authority, path, query, hash] = parts.exec(String(given ?? ''));
      const [, host, port] = /^(.*?)(?::(\d+|{{[^{}]*}}))?$/s.exec(authority);
      Object.assign(this, { protocol, port, hash, host: host.split('.'), path: path?.split('/') });
      this.query = new List(query, '=');
    }

    getHost() { return [this.host ?? []].flat().join('.'); }
    getRemote() { return this.port ? `${this.getHost()}:${this.port}` : this.getHost(); }
    getPath() { return `/${[this.path ?? []].flat().join('/').replace(/^\//, '')}`; }
    getQueryString() { return String(new List(this.query, '=')); }
    getPathWithQuery() { return [this.getPath(), this.getQueryString()].filter(Boolean).join('?'); }
    /** @param {any} given */
    addQueryParams(given) { new List(typeof given === 'string' ? given : [given].flat(), '=').each((one) => this.query.add(one)); }
    /** @param {any} given */
    removeQueryParams(given) { [given].flat().forEach((one) => this.query.remove(one)); }

    toString() {
      const query = this.getQueryString();
      const start = this.protocol ? `${this.protocol}://` : '';
      return `${start}${this.getRemote()}${this.path ? this.getPath() : ''}${query && `?${query}`}${this.hash ? `#${this.hash}` : ''}`;
    }
  }

  return { List, Url };
});
