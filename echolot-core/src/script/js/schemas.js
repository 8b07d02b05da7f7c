// Ajv and tv4: named schemas, the shapes of their errors, and the options that look at the data.
// The verdict comes from the validator that checks use.

/** @typedef {{keyword: string, path: string, schemaPath: string, message: string, property?: string}} Problem */

(/** @param {Library} library */
function ({ native, load }) {
  const { typeOf, dated, schemaProblem } = load('values');
  const DATA = ['const', 'enum', 'default', 'examples', 'example'];
  const BY_NAME = ['properties', 'patternProperties', 'definitions', '$defs', 'dependencies'];

  /** @param {any} schema @returns {string | undefined} */
  const idOf = (schema) => [schema?.$id, schema?.id].find((id) => typeof id === 'string');
  /** @param {string} uri */
  const bare = (uri) => uri.replace(/#\/?$/, '');
  /** @param {string} base @param {string} reference */
  function absolute(base, reference) {
    if (reference.startsWith('#')) return bare(base.split('#')[0] + reference);
    const url = load('web').URL.parse(reference, base || undefined);
    return bare(url ? url.href : base.replace(/[^/]*$/, '') + reference.replace(/^\.\//, ''));
  }

  /**
   * One schema that holds the named ones which it refers to.
   * @param {any} root @param {Map<string, any>} named @param {string} [name] The root's own.
   * @returns {{schema: any, missing: string[]}} A reference that leads nowhere accepts anything.
   */
  function bundle(root, named, name = '') {
    if (!JSON.stringify(root)?.includes('"$ref"')) return { schema: root, missing: [] };
    /** @type {Map<string, string>} */
    const pointers = new Map();
    /** @type {Array<[any, string]>} */
    const references = [];
    /** @param {any} part @param {string} base @param {string} pointer @param {boolean} [isByName] @returns {any} */
    function copy(part, base, pointer, isByName) {
      if (typeof part !== 'object' || !part) return part;
      if (Array.isArray(part)) return part.map((item, at) => copy(item, base, `${pointer}/${at}`));
      const id = isByName ? undefined : idOf(part);
      if (id !== undefined) pointers.set((base = absolute(base, id)), pointer);
      const fresh = {};
      for (const [key, value] of Object.entries(part)) {
        if (id !== undefined && (key === 'id' || key === '$id')) continue;
        const below = `${pointer}/${encodeURIComponent(key.replaceAll('~', '~0').replaceAll('/', '~1'))}`;
        fresh[key] = !isByName && DATA.includes(key) ? value : copy(value, base, below, !isByName && BY_NAME.includes(key));
      }
      if (!isByName && typeof part.$ref === 'string') references.push([fresh, base]);
      return fresh;
    }
    pointers.set(name, '#');
    const [schema, missing] = [copy(root, name, '#'), new Set()];
    for (const [holder, base] of references) {
      const uri = absolute(base, holder.$ref);
      const [document, fragment = ''] = uri.split('#');
      const key = [document, holder.$ref.split('#')[0]].find((one) => named.has(one));
      if (!pointers.has(document) && key !== undefined) {
        const slot = `named-${pointers.size}`;
        pointers.set(document, `#/definitions/${slot}`);
        (schema.definitions ??= {})[slot] = copy(named.get(key), document, pointers.get(document));
      }
      if (pointers.has(uri) || pointers.has(document)) holder.$ref = pointers.get(uri) ?? pointers.get(document) + fragment;
      else missing.add(document), delete holder.$ref;
    }
    return { schema, missing: [...missing] };
  }

  /**
   * Calls `visit` for a value and all within it, with the schemas that may apply to each.
   * @param {any} root @param {any} data @param {(owner: any, key: any, schemas: any[], path: string) => void} visit
   */
  function walk(root, data, visit) {
    /** @param {any} schema @param {Set<any>} found */
    function gather(schema, found) {
      if (typeOf(schema) !== 'object' || found.has(schema)) return;
      found.add(schema);
      const steps = schema.$ref?.split('/').slice(1).map((/** @type {string} */ step) => decodeURIComponent(step).replaceAll('~1', '/').replaceAll('~0', '~'));
      for (const other of [steps?.reduce((at, step) => at?.[step], root), schema.allOf, schema.anyOf, schema.oneOf].flat()) gather(other, found);
    }
    /** @param {any} owner @param {any} key @param {any[]} given @param {string} path */
    function step(owner, key, given, path) {
      const found = new Set();
      for (const schema of given) gather(schema, found);
      if (!found.size) return;
      visit(owner, key, [...found], path);
      const value = owner[key];
      for (const child of typeof value === 'object' && value ? Object.keys(value) : []) {
        const below = (/** @type {any} */ schema) => (Array.isArray(value) ? (Array.isArray(schema.items) ? schema.items[child] : schema.items) : (describing(schema, child) ?? schema.additionalProperties));
        step(value, child, [...found].map(below), `${path}/${child}`);
      }
    }
    const top = [data];
    step(top, 0, [root], '');
    return top[0];
  }

  /** @param {any} schema @param {string} key @returns {any} The schema of a property that it names. */
  const describing = (schema, key) =>
    Object.hasOwn(schema.properties ?? {}, key) ? schema.properties[key] : Object.entries(schema.patternProperties ?? {}).find(([pattern]) => new RegExp(pattern).test(key))?.[1];

  /** @param {any} schema @param {any} value @param {number} draft @returns {Problem[]} */
  function problemsOf(schema, value, draft) {
    const json = JSON.stringify(value) ?? 'null';
    const message = schemaProblem(schema, json, draft);
    if (message === undefined) return [];
    const problems = JSON.parse(native.compute('schemaErrors', [JSON.stringify(dated(schema, draft)), json]));
    return problems.length ? problems : [{ keyword: 'schema', path: '', schemaPath: '', message }];
  }

  /** @param {any} value @param {string} type @returns {any} The value as that type, if Ajv would make it one. */
  function coerced(value, type) {
    if (typeof value === 'object' && value) return undefined;
    if (type === 'string') return String(value ?? '');
    if (type === 'number' || type === 'integer') return value !== '' && (type === 'number' ? Number.isFinite : Number.isInteger)(Number(value)) ? Number(value) : undefined;
    if (type === 'boolean') return new Map([['true', true], [1, true], ['false', false], [0, false], [null, false]]).get(value);
    return type === 'null' && !value ? null : undefined;
  }

  class Ajv {
    /** @type {Map<string, any>} */
    #named = new Map();
    /** @type {Map<string, any>} */
    #formats = new Map();
    #options;

    /** @param {Record<string, any>} [options] */
    constructor(options) {
      if (options?.$data) throw new Error('ajv has no option $data here; compare the two values with pm.expect');
      this.#options = options ?? {};
      this.errors = null;
      for (const [key, schema] of Object.entries(options?.schemas ?? {})) this.addSchema(schema, Array.isArray(options.schemas) ? undefined : key);
      for (const [name, format] of Object.entries(options?.formats ?? {})) this.addFormat(name, format);
    }
    static get default() { return this; }

    /** @param {any} schemas @param {string} [key] */
    addSchema(schemas, key) {
      for (const schema of [schemas].flat()) for (const name of [key, idOf(schema)]) if (name) this.#named.set(bare(name), schema);
      return this;
    }
    addMetaSchema() { return this; }
    /** @param {string} [key] */
    removeSchema(key) { return key === undefined ? this.#named.clear() : this.#named.delete(bare(idOf(key) ?? key)), this; }
    /** @param {string} key */
    getSchema(key) { return this.#named.has(key.split('#')[0]) ? this.compile({ $ref: key }) : undefined; }
    /** @param {string} name @param {any} format A pattern or a function, or an object with one as `validate`. */
    addFormat(name, format) { return this.#formats.set(name, format.validate ?? format), this; }
    addKeyword() { throw new Error('ajv has no addKeyword here; check that rule with pm.expect'); }
    /** @param {any} schema */
    validateSchema(schema) { return this.validate({ $ref: 'http://json-schema.org/draft-07/schema#' }, schema); }

    /** @param {any} schema A schema, or the name of one. @param {any} value */
    validate(schema, value) {
      const check = typeof schema === 'string' ? this.getSchema(schema) : this.compile(schema);
      if (!check) throw new Error(`no schema with key or ref "${schema}"; add it with addSchema`);
      const valid = check(value);
      this.errors = check.errors;
      return valid;
    }

    /** @param {any} given */
    compile(given) {
      const { schema, missing } = /^https?:\/\/json-schema\.org\//.test(given?.$ref) ? { schema: given, missing: [] } : bundle(given, this.#named);
      if (missing.length && this.#options.missingRefs !== 'ignore') throw new Error(`can't resolve reference ${missing[0]}; add that schema with addSchema`);
      this.addSchema(given);
      const check = (/** @type {any} */ value) => {
        const problems = this.#problems(schema, value).slice(0, this.#options.allErrors ? undefined : 1);
        check.errors = problems.length ? problems.map(ajvError) : null;
        return !problems.length;
      };
      return Object.assign(check, { schema: given, errors: null });
    }

    /** @param {any} schema @param {any} data @returns {Problem[]} */
    #problems(schema, data) {
      const { coerceTypes, useDefaults, removeAdditional, nullable } = this.#options;
      /** @type {Problem[]} */
      const own = [];
      /** @param {any} owner @param {any} key @param {any[]} schemas @param {string} path */
      const visit = (owner, key, schemas, path) => {
        const types = schemas.flatMap((one) => one.type ?? []);
        if (coerceTypes && !types.includes(typeOf(owner[key]))) {
          const choices = types.map((type) => coerced(owner[key], type)).filter((one) => one !== undefined);
          if (choices.length) owner[key] = choices[0];
        }
        const value = owner[key];
        for (const one of schemas) {
          const format = typeof value === 'string' && this.#formats.get(one.format);
          if (format && format !== true && !(typeof format === 'function' ? format(value) : new RegExp(format).test(value))) {
            own.push({ keyword: 'format', path, schemaPath: '/format', message: `should match format "${one.format}"` });
          }
          if (typeOf(value) !== 'object') continue;
          for (const [name, inner] of Object.entries((useDefaults && one.properties) || {})) {
            if (value[name] === undefined && inner.default !== undefined) value[name] = JSON.parse(JSON.stringify(inner.default));
          }
          const removes = removeAdditional === 'all' ? one.properties : removeAdditional && one.additionalProperties === false;
          for (const name of removes ? Object.keys(value) : []) if (describing(one, name) === undefined) delete value[name];
        }
      };
      if (coerceTypes || useDefaults || removeAdditional || this.#formats.size) data = walk(schema, data, visit);
      /** Takes out what was judged above, and spells out `nullable`. @param {string} _ @param {any} part */
      const rest = (_, part) =>
        typeOf(part) !== 'object' ? part : {
          ...part,
          ...(this.#formats.has(part.format) && { format: undefined }),
          ...(nullable && part.nullable === true && part.type && { type: [...new Set([part.type, 'null'].flat())], nullable: undefined }),
        };
      return [...problemsOf(nullable || this.#formats.size ? JSON.parse(JSON.stringify(schema, rest)) : schema, data, 7), ...own];
    }

    /** @param {?Array<{dataPath: string, message: string}>} [errors] @param {{separator?: string, dataVar?: string}} [options] */
    errorsText(errors = this.errors, { separator = ', ', dataVar = 'data' } = {}) {
      return errors?.map((error) => `${dataVar}${error.dataPath} ${error.message}`).join(separator) ?? 'No errors';
    }
  }

  /** With the place as Ajv 6 and as Ajv 8 name it. @param {Problem} problem */
  function ajvError({ keyword, path, schemaPath, message, property }) {
    const dataPath = path.replace(/\/([^/]*)/g, (_, key) => (/^\d+$/.test(key) ? `[${key}]` : `.${key}`));
    const params = property === undefined ? {} : { [keyword === 'required' ? 'missingProperty' : 'additionalProperty']: property };
    return { keyword, dataPath, instancePath: path, schemaPath: `#${schemaPath}`, params, message };
  }

  const TV4_CODES = {
    type: 0, enum: 1, anyOf: 10, oneOf: 11, not: 13, multipleOf: 100, minimum: 101, exclusiveMinimum: 102, maximum: 103, exclusiveMaximum: 104,
    minLength: 200, maxLength: 201, pattern: 202, minProperties: 300, maxProperties: 301, required: 302, additionalProperties: 303, dependencies: 304,
    minItems: 400, maxItems: 401, uniqueItems: 402, additionalItems: 403, format: 500, unknown: 1000,
  };

  function tv4() {
    /** @type {Map<string, any>} */
    const named = new Map();
    /** @param {any} value @param {any} given @param {boolean} [_recursive] @param {boolean} [bansUnknown] */
    function validateMultiple(value, given, _recursive, bansUnknown) {
      const { schema, missing } = bundle(typeof given === 'string' ? { $ref: given } : given, named);
      const problems = problemsOf(schema, value, 4);
      if (bansUnknown) {
        walk(schema, value, (owner, key, schemas, path) => {
          if (typeOf(owner[key]) !== 'object' || schemas.some((one) => one.additionalProperties !== undefined)) return;
          const unknown = Object.keys(owner[key]).filter((name) => schemas.every((one) => describing(one, name) === undefined));
          problems.push(...unknown.map((name) => ({ keyword: 'unknown', path: `${path}/${name}`, schemaPath: '', message: 'Unknown property (not in schema)' })));
        });
      }
      /** @param {Problem} problem */
      const error = ({ keyword, path, schemaPath, message, property }) =>
        ({ code: TV4_CODES[keyword], message, params: property === undefined ? {} : { key: property }, dataPath: path, schemaPath, subErrors: null });
      return { valid: !problems.length, errors: problems.map(error), missing };
    }
    /** @param {...any} values */
    function validateResult(...values) {
      const { valid, errors, missing } = validateMultiple(...values);
      return { valid, error: errors[0] ?? null, missing };
    }
    const module = {
      error: null,
      missing: [],
      valid: true,
      validateResult,
      validateMultiple,
      validate: (/** @type {any[]} */ ...values) => Object.assign(module, validateResult(...values)).valid,
      /** @param {any} uri @param {any} [schema] */
      addSchema(uri, schema = uri) { for (const name of [uri, idOf(schema)]) if (typeof name === 'string') named.set(bare(name), schema); },
      getSchema: (/** @type {string} */ uri) => named.get(bare(uri)),
      getSchemaMap: () => Object.fromEntries(named),
      getSchemaUris: (/** @type {RegExp} */ pattern = /(?:)/) => [...named.keys()].filter((uri) => pattern.test(uri)),
      getMissingUris: () => [...new Set([...[...named].flatMap(([name, schema]) => bundle(schema, named, name).missing), ...module.missing])],
      dropSchemas: () => named.clear(),
      reset: () => void Object.assign(module, { error: null, missing: [], valid: true }),
      freshApi: tv4,
    };
    return module;
  }

  return { Ajv, tv4 };
});
