// Naming, showing, comparing and validating values.

(/** @param {Library} library */
function ({ native }) {
  /** About how many characters of a value a message quotes. */
  const MAX_QUOTE = 200;

  /** @param {any} value @returns {string} Such as `array`, `null` or `regexp`. */
  const typeOf = (value) => Object.prototype.toString.call(value).slice(8, -1).toLowerCase();

  /**
   * A value as text. Nothing is cut short, because half of a secret could not be masked.
   * @param {any} value @param {object[]} [around] The objects that contain it.
   * @returns {string}
   */
  function show(value, around = []) {
    if (typeof value === 'string') return `'${value}'`;
    if (typeof value === 'function') return `[Function${value.name ? ` ${value.name}` : ''}]`;
    if (typeof value !== 'object' || value === null) return Object.is(value, -0) ? '-0' : String(value);
    if (around.includes(value)) return '[Circular]';
    const type = typeOf(value);
    if (type === 'date') return value.toJSON() ?? 'Invalid Date';
    if (type === 'regexp' || type === 'error') return String(value);
    /** @param {any} part */
    const inner = (part) => show(part, [...around, value]);
    if (type === 'map' || type === 'set') return `${value.constructor.name} ${inner([...value])}`;
    if (type === 'array') return value.length ? `[ ${value.map(inner).join(', ')} ]` : '[]';
    const fields = Object.keys(value).map((key) => `${/^[\w$]+$/.test(key) ? key : `'${key}'`}: ${inner(value[key])}`);
    return fields.length ? `{ ${fields.join(', ')} }` : '{}';
  }

  /** @param {any} value @returns {boolean} Whether it is too long to quote in a message. */
  function isLong(value) {
    let room = MAX_QUOTE;
    const seen = new Set();
    /** @param {any} part @returns {boolean} */
    function overflows(part) {
      if (typeof part !== 'object' || !part) return (room -= typeof part === 'function' ? 10 : String(part).length + 2) < 0;
      if (seen.has(part)) return (room -= 10) < 0;
      seen.add(part);
      const items = Array.isArray(part) ? part : part instanceof Map || part instanceof Set ? [...part] : Object.entries(part).flat();
      return (room -= 2) < 0 || items.some(overflows);
    }
    return overflows(value);
  }

  /** @param {any} value @returns {string} As `show` gives it, or else its type and size. */
  function brief(value) {
    if (!isLong(value)) return show(value);
    if (typeof value === 'string') return `a text of ${value.length} characters`;
    if (Array.isArray(value)) return `an array of length ${value.length}`;
    const keys = Object.keys(value);
    return keys.length && !isLong(keys) ? `an object with the keys ${keys.join(', ')}` : `a large ${typeOf(value)}`;
  }

  /**
   * Where two values first differ, if one is too long to see that in a message.
   * @param {any} a @param {any} b @returns {string} Words that go on a sentence, or none.
   */
  function difference(a, b) {
    let path = '';
    while ((isLong(a) || isLong(b)) && path.length < MAX_QUOTE && typeOf(a) === typeOf(b) && ['array', 'object'].includes(typeOf(a))) {
      const key = [...keysOf(a), ...keysOf(b)].find((key) => key in a !== key in b || !same(a[key], b[key]));
      if (key === undefined) break;
      path += Array.isArray(a) ? `[${key}]` : `.${key}`;
      [a, b] = [a[key], b[key]];
    }
    return path && `, but at $${path} it has ${brief(a)} in place of ${brief(b)}`;
  }

  /** @param {any} object @returns {string[]} Its enumerable keys, inherited ones too. */
  function keysOf(object) {
    const keys = [];
    for (const key in object) keys.push(key);
    return keys;
  }

  /**
   * Deep equality.
   * @param {any} a @param {any} b @param {Array<[object, object]>} [open] Pairs being compared.
   * @returns {boolean}
   */
  function same(a, b, open = []) {
    if (Object.is(a, b)) return true;
    if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return false;
    const type = typeOf(a);
    if (type !== typeOf(b) || type === 'error' || type === 'promise') return false;
    if (['date', 'number', 'string', 'boolean'].includes(type)) return Object.is(a.valueOf(), b.valueOf());
    if (type === 'regexp') return String(a) === String(b);
    if (open.some(([left, right]) => left === a && right === b)) return true;
    open.push([a, b]);
    let equal;
    if (type === 'map' || type === 'set') {
      equal = a.size === b.size && [...a].every((left) => [...b].some((right) => same(left, right, open)));
    } else {
      const keys = keysOf(a);
      const alike = type === 'array' ? a.length === b.length : true;
      equal = alike && keys.length === keysOf(b).length && keys.every((key) => key in b && same(a[key], b[key], open));
    }
    open.pop();
    return equal;
  }

  /**
   * Follows a path such as `a.b[0].c`; a backslash makes the next character part of a name.
   * @param {any} value @param {string} path @returns {{found: boolean, value?: any}}
   */
  function follow(value, path) {
    for (const step of path.match(/(?:\\.|[^.[\]\\])+/g) ?? []) {
      const key = step.replace(/\\(.)/g, '$1');
      if (value === null || value === undefined || !(key in Object(value))) return { found: false };
      value = value[key];
    }
    return { found: true, value };
  }

  /**
   * A text that equal values share, so that a value need only be compared with few others.
   * @param {any} value @param {number} [depth] How far down it looks. @returns {string}
   */
  function fingerprint(value, depth = 6) {
    if (typeof value !== 'object' || !value) return typeof value === 'function' ? '' : String(value);
    if (value instanceof Date) return String(value.getTime());
    return depth ? keysOf(value).sort().map((key) => `${key}:${fingerprint(value[key], depth - 1)}`).join() : '';
  }

  /** A schema that names no draft has the one of Postman's validator. @param {any} schema @param {number} draft */
  function dated(schema, draft) {
    const isDated = typeOf(schema) !== 'object' || /draft/.test(schema.$schema);
    return isDated ? schema : { ...schema, $schema: `http://json-schema.org/draft-0${draft}/schema#` };
  }

  /** What is wrong with a value. @param {any} schema @param {string} [json] @param {number} [draft] @returns {string | undefined} */
  function schemaProblem(schema, json = 'null', draft = 7) {
    if (schema === undefined) throw new Error('the schema is undefined');
    return native.schemaProblem(JSON.stringify(dated(schema, draft)), json);
  }

  return { typeOf, show, brief, difference, same, fingerprint, follow, dated, schemaProblem };
});
