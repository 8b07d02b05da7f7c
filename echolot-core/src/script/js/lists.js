// The lists of headers, parameters, fields and cookies, and the address that holds one.

/** @typedef {{key: string, value: any, disabled?: boolean}} Member */

(function () {
  /** @param {any} given A member, or a line such as `Name: value`. @param {string} separator @returns {Member} */
  function fieldsOf(given, separator) {
    if (typeof given !== 'string') return { ...given, key: given?.key ?? given?.name };
    const at = given.indexOf(separator);
    if (at < 0) return { key: given, value: null };
    const value = given.slice(at + 1);
    return { key: given.slice(0, at), value: separator === ':' ? value.trim() : value };
  }

  /** A parameter, a field or a variable. */
  class Param {
    /** @param {any} given */
    constructor(given) { this.update(given); }
    /** @param {string} query */
    static parse(query) { return new List(query, '=').all(); }
    /** @param {any} members */
    static unparse(members) { return String(new List(members, '=')); }
    /** @param {any} given */
    update(given) { Object.assign(this, fieldsOf(given, '=')); }
    get() { return this.value; }
    /** @param {any} value */
    set(value) { this.value = value; }
    valueOf() { return this.value; }
    toString() { return Param.unparse([this]); }
    toJSON() { return { ...this }; }
  }

  class Header extends Param {
    /** @param {any} given @param {string} [name] With it, `given` is the value. */
    constructor(given, name) { super(name === undefined ? given : { key: name, value: given }); }
    /** @param {any} given @param {string} [name] */
    static create(given, name) { return new Header(given, name); }
    /** @param {string} lines */
    static parse(lines) { return new List(lines.trim(), ':').all(); }
    /** @param {any} headers @param {string} [separator] */
    static unparse(headers, separator = '\r\n') { return new List(headers, ':').filter((one) => !one.disabled).map((one) => `${String(one)}${separator}`).join(''); }
    /** @param {any} value */
    static isHeader(value) { return value instanceof Header; }
    /** @param {any} given */
    update(given) { Object.assign(this, fieldsOf(given, ':')); }
    toString() { return `${this.key}: ${this.value}`; }
  }

  /** @param {any} given @param {string} separator @returns {Member} */
  const member = (given, separator) => (separator === ':' ? new Header(given) : new Param(given));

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

    /** @param {any} value */
    static isPropertyList(value) { return value instanceof List; }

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
    /** @param {any} given @returns {boolean} Whether it is new. */
    upsert(given) {
      const fresh = member(given, this.#separator);
      const old = this.one(fresh.key);
      if (old) Object.assign(old, old.disabled && { disabled: false }, fresh);
      else this.members.push(fresh);
      return !old;
    }
    /** @param {any} given @param {any} [before] */
    insert(given, before) {
      const at = before === undefined ? -1 : this.indexOf(before);
      this.members.splice(at < 0 ? Infinity : at, 0, member(given, this.#separator));
    }
    /** @param {any} given @param {any} after */
    insertAfter(given, after) { this.members.splice(this.indexOf(after) + 1 || Infinity, 0, member(given, this.#separator)); }
    /** @param {any} given */
    populate(given) { this.members.push(...new List(given, this.#separator)); }
    /** @param {any} given */
    repopulate(given) { this.members = new List(given, this.#separator).members; }
    /** @param {any} given @param {boolean} [prunes] Whether the members that it lacks go. */
    assimilate(given, prunes) {
      const source = new List(given, this.#separator);
      if (prunes) this.remove((/** @type {Member} */ one) => !source.has(one.key));
      for (const one of source) this.upsert(one);
    }
    contentSize() { return Header.unparse(this).length; }
    clear() { this.members = []; }
    all() { return [...this.members]; }
    count() { return this.members.length; }
    /** @param {number} index */
    idx(index) { return this.members[index]; }
    /** @param {any} wanted */
    indexOf(wanted) { return this.members.findIndex(this.#test(wanted)); }
    /** @param {(one: Member) => void} visit @param {any} [self] */
    each(visit, self) { this.all().forEach(visit, self); }
    /** @param {(one: Member) => any} change */
    map(change) { return this.members.map(change); }
    /** @param {(one: Member) => boolean} test */
    filter(test) { return this.members.filter(test); }
    /** @param {(one: Member) => boolean} test */
    find(test) { return this.members.find(test); }
    /** @param {...any} values */
    reduce(...values) { return this.members.reduce(...values); }
    toJSON() { return this.members.map((one) => ({ ...one })); }
    [Symbol.iterator]() { return this.members.values(); }

    /**
     * @param {boolean} [enabledOnly] @param {boolean} [keepsCase]
     * @param {boolean} [keepsRepeats] Whether a repeated name has an array, or its last value.
     * @param {boolean} [namedOnly] @returns {Record<string, any>}
     */
    toObject(enabledOnly, keepsCase, keepsRepeats = true, namedOnly) {
      const counts = (/** @type {Member} */ one) => !(enabledOnly && one.disabled) && (one.key || !namedOnly);
      const groups = Map.groupBy(this.filter(counts), (one) => (keepsCase ? one.key : this.#fold(one.key)));
      const values = (/** @type {Member[]} */ all) => (all.length > 1 && keepsRepeats ? all.map((one) => one.value ?? '') : (all.at(-1).value ?? ''));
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
      this.variables = new List(given?.variables ?? given?.variable, '=');
      this.update(given);
    }
    /** @param {string} text */
    static parse(text) { return { raw: text, ...new Url(text).toJSON() }; }
    /** @param {any} value */
    static isUrl(value) { return value instanceof Url; }

    /** Shows a parameter that an import made a variable as the `:name` that it was. @param {string} key @param {any} value */
    addVariable(key, value) {
      this.variables.add({ key, value });
      this.path = this.path?.map((segment) => segment.replace(`{{path.${key}}}`, `:${key}`));
    }

    /** @param {any} given Text, or an object with the parts. */
    update(given) {
      if (typeof given === 'object' && given && !(given instanceof Url)) {
        if (given.raw) return this.update(given.raw);
        const list = (/** @type {any} */ part, /** @type {string} */ mark) => (typeof part === 'string' ? part.replace(/^\//, '').split(mark) : part);
        const { protocol, auth, port, hash } = given;
        Object.assign(this, { protocol, auth, port, hash, host: list(given.host, '.'), path: list(given.path, '/') });
        this.query = new List(given.query, '=');
        return;
      }
      const parts = /^(?:([^/?#]*):\/\/)?((?:{{.*?}}|[^/?#])*)(?:\/((?:{{.*?}}|[^?#])*))?(?:\?((?:{{.*?}}|[^#])*))?(?:#(.*))?$/s;
      const [, protocol, authority, path, query, hash] = parts.exec(String(given ?? ''));
      const [, user, password, host, port] = /^(?:([^:]*)(?::(.*))?@)?(.*?)(?::(\d+|{{[^{}]*}}))?$/s.exec(authority);
      Object.assign(this, { auth: user === undefined ? undefined : { user, password }, protocol, port, hash, host: host.split('.'), path: path?.split('/') });
      this.query = new List(query, '=');
    }

    getHost() { return [this.host ?? []].flat().join('.'); }
    /** @param {boolean} [withPort] Whether the protocol's own is written too. */
    getRemote(withPort) {
      const port = this.port ?? (withPort && (this.protocol === 'https' ? 443 : 80));
      return port ? `${this.getHost()}:${port}` : this.getHost();
    }
    /** @param {boolean} [unresolved] Whether each `:name` stays. */
    getPath(unresolved) {
      const path = `/${[this.path ?? []].flat().join('/').replace(/^\//, '')}`;
      return unresolved ? path : path.replace(/(?<=\/):([^/.]+)/g, (whole, name) => String(this.variables.get(name) ?? '') || whole);
    }
    getOAuth1BaseUrl() {
      const protocol = this.protocol ?? 'http';
      const isUsual = String(this.port) === (protocol === 'https' ? '443' : '80');
      return `${protocol}://${isUsual ? this.getHost() : this.getRemote()}`.toLowerCase() + this.getPath();
    }
    getQueryString() { return String(new List(this.query, '=')); }
    getPathWithQuery() { return [this.getPath(), this.getQueryString()].filter(Boolean).join('?'); }
    /** @param {any} given */
    addQueryParams(given) { new List(typeof given === 'string' ? given : [given].flat(), '=').each((one) => this.query.add(one)); }
    /** @param {any} given */
    removeQueryParams(given) { [given].flat().forEach((one) => this.query.remove(one)); }

    toJSON() {
      const { variables, ...parts } = this;
      return JSON.parse(JSON.stringify({ ...parts, variable: variables }));
    }

    /** @param {boolean} [withProtocol] Whether one that has none gets `http`. */
    toString(withProtocol) {
      const query = this.getQueryString();
      const protocol = this.protocol ?? (withProtocol && 'http');
      const login = this.auth ? `${[this.auth.user, this.auth.password ?? []].flat().join(':')}@` : '';
      const start = (protocol ? `${protocol}://` : '') + login;
      return `${start}${this.getRemote()}${this.path ? this.getPath() : ''}${query && `?${query}`}${this.hash ? `#${this.hash}` : ''}`;
    }
  }

  return { List, Url, Header, Param };
});
