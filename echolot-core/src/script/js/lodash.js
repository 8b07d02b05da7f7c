// The functions of lodash that request scripts use most.

/** @typedef {any} Rule A function, a path, `[path, value]` or an object to match. */

(/** @param {Library} library */
function ({ load, current }) {
  const { typeOf, same } = load('values');

  /** @param {any} value @param {string | any[]} path @returns {any[]} The keys of `a[0]["b.c"]`, unless `value` has a key like that. */
  function keysOf(value, path) {
    if (Array.isArray(path)) return [...path];
    const steps = path in Object(value) ? [] : [...String(path).matchAll(/\[(["'])(.*?)\1\]|[^.[\]]+/g)];
    return steps.length ? steps.map(([plain, , quoted]) => quoted ?? plain) : [path];
  }
  /** @param {any} value @param {string | any[]} path @param {any} [otherwise] */
  function get(value, path, otherwise) {
    const found = keysOf(value, path).reduce((owner, key) => owner?.[key], value);
    return found === undefined ? otherwise : found;
  }
  /** @param {any} value @param {string | any[]} path */
  const has = (value, path) => keysOf(value, path).every((key) => Object.hasOwn(Object(value), key) && ((value = value[key]), true));
  /** @param {any} value @returns {boolean} */
  const isObject = (value) => value === Object(value);
  /** @param {any} value @param {any} part @returns {boolean} */
  function isMatch(value, part) {
    if (Array.isArray(part)) return Array.isArray(value) && part.every((one) => value.some((other) => isMatch(other, one)));
    return typeOf(part) === 'object' ? isObject(value) && Object.keys(part).every((key) => key in value && isMatch(value[key], part[key])) : same(value, part);
  }
  /** @param {Rule} rule @returns {(value: any, key?: any, all?: any) => any} */
  function iteratee(rule) {
    if (typeof rule === 'function') return rule;
    if (rule === undefined || rule === null) return (value) => value;
    if (Array.isArray(rule)) return (value) => isMatch(get(value, rule[0]), rule[1]);
    return isObject(rule) ? (value) => isMatch(value, rule) : (value) => get(value, rule);
  }
  /** @param {any} all @returns {Array<[any, any]>} */
  const entries = (all) => (Array.isArray(all) || typeof all === 'string' ? [...Array.from(all).entries()] : Object.entries(all ?? {}));
  /** @param {any} all @returns {any[]} */
  const values = (all) => entries(all).map(([, value]) => value);
  /** @param {string} method Of arrays. @returns {(all: any, rule?: Rule) => any} */
  const over = (method) => (all, rule) => {
    const [keys, apply] = [entries(all).map(([key]) => key), iteratee(rule)];
    return values(all)[method]((/** @type {any} */ value, /** @type {number} */ at) => apply(value, keys[at], all));
  };
  const [map, filter, some] = ['map', 'filter', 'some'].map(over);
  /** @param {any} all @param {Rule} rule @param {number} [from] @returns {number} */
  function findIndex(all, rule, from = 0) {
    const [apply, first] = [iteratee(rule), from < 0 ? size(all) + from : from];
    return entries(all).findIndex(([key, value], at) => at >= first && apply(value, key, all));
  }
  /** @param {any} all @returns {number} */
  const size = (all) => (all instanceof Map || all instanceof Set ? all.size : entries(all).length);
  /** @param {any} value @returns {number} These sort after all other values. */
  const rank = (value) => [null, undefined, NaN].findIndex((last) => Object.is(value, last));
  /** @param {any} number @param {number} places @returns {number} With its point moved, and no rounding error. */
  function shifted(number, places) {
    const [digits, exponent = 0] = String(number).split('e');
    return Number(`${digits}e${Number(exponent) + places}`);
  }
  /** @param {any} all @param {Rule | Rule[]} rules @param {string | string[]} [orders] */
  function orderBy(all, rules, orders) {
    const keys = [rules].flat().map(iteratee);
    return values(all).sort((a, b) => keys.reduce((order, key, at) => {
      const [x, y] = [key(a), key(b)];
      return order || (rank(x) - rank(y) || (x > y ? 1 : x < y ? -1 : 0)) * ([orders].flat()[at] === 'desc' ? -1 : 1);
    }, 0));
  }
  /** @param {any} all @param {Rule} [rule] */
  const groups = (all, rule) => [...Map.groupBy(values(all), (value) => iteratee(rule)(value))];
  /** @param {any} object @param {(value: any, key: string) => any} change */
  const mapValues = (object, change) => Object.fromEntries(entries(object).map(([key, value]) => [key, iteratee(change)(value, key)]));
  /** @param {any} value @returns {any} */
  const cloneDeep = (value) => (Array.isArray(value) ? value.map(cloneDeep) : typeOf(value) === 'object' ? mapValues(value, cloneDeep) : value);
  /** @param {any} target @param {...any} sources @returns {any} */
  function merge(target, ...sources) {
    for (const [key, value] of sources.flatMap(entries)) {
      if (value !== undefined) target[key] = typeof value === 'object' && value && isObject(target[key]) ? merge(target[key], value) : cloneDeep(value);
    }
    return target;
  }
  /** @param {any} object @param {string | any[]} path @param {any} value */
  function set(object, path, value) {
    const keys = keysOf(object, path);
    let owner = object;
    for (let key = keys.shift(); ; key = keys.shift()) {
      if (!keys.length) return (owner[key] = value), object;
      owner = isObject(owner[key]) ? owner[key] : (owner[key] = /^\d+$/.test(keys[0]) ? [] : {});
    }
  }
  /** @param {number} [from] @param {number} [to] @param {boolean} [floating] */
  function random(from = 1, to, floating) {
    const [low, high] = [from, to ?? 0].sort((a, b) => a - b);
    return floating || low % 1 || high % 1 ? low + Math.random() * (high - low) : low + Math.floor(Math.random() * (high - low + 1));
  }
  /** @param {any} all @param {Rule} visit */
  const each = (all, visit) => (some(all, (/** @type {any[]} */ ...given) => visit(...given) === false), all);
  /** @param {any} all @param {Rule} [rule] */
  const sumBy = (all, rule) => map(all, rule).reduce((/** @type {number} */ sum, /** @type {number} */ one) => sum + (one ?? 0), 0);
  /** @param {any} all */
  const shuffle = (all) => orderBy(values(all).map((value) => [Math.random(), value]), '0').map(([, value]) => value);
  /** @param {any} value @returns {string} */
  const toString = (value) => (Array.isArray(value) ? value.map(String).join() : Object.is(value, -0) ? '-0' : String(value ?? ''));
  /** @param {any} all @param {Rule} rule @param {(a: any, b: any) => boolean} beats Missing values do not count. */
  function extreme(all, rule, beats) {
    const scored = values(all).map((value) => [iteratee(rule)(value), value]).filter(([score]) => !lodash.isNil(score) && !Number.isNaN(score));
    return scored.reduce((best, one) => (beats(one[0], best[0]) ? one : best), scored[0])?.[1];
  }
  /** @param {any} object @param {...any} paths */
  function omit(object, ...paths) {
    const copy = { ...object };
    for (const path of paths.flat()) {
      const keys = keysOf(copy, path);
      const last = keys.pop();
      const owner = keys.reduce((at, key) => (isObject(at?.[key]) ? (at[key] = lodash.clone(at[key])) : undefined), copy);
      delete owner?.[last];
    }
    return copy;
  }
  /** @param {any} text @param {string} [unwanted] */
  function trim(text, unwanted) {
    if (typeof unwanted !== 'string') return toString(text).trim();
    const [all, stays] = [[...toString(text)], (/** @type {string} */ one) => !unwanted.includes(one)];
    return all.slice(Math.max(all.findIndex(stays), 0), all.findLastIndex(stays) + 1).join('');
  }

  /** @type {Record<string, (...values: any[]) => any>} */
  const lodash = {
    get, has, set, isMatch, isObject, values, map, filter, some, orderBy, mapValues, cloneDeep, merge, random, each, sumBy, shuffle, toString, omit, trim,
    forEach: each, forOwn: each, isEqual: (a, b) => a === b || same(a, b), assign: Object.assign, extend: Object.assign, fromPairs: Object.fromEntries,
    every: over('every'), find: (all, rule, from) => values(all)[findIndex(all, rule, from)], findLast: over('findLast'), findIndex, flatMap: over('flatMap'),
    keys: (object) => Object.keys(object ?? {}),
    toPairs: (object) => Object.entries(object ?? {}),
    size, isEmpty: (all) => size(all) === 0,
    isNil: (value) => value === null || value === undefined,
    isPlainObject: (value) => typeOf(value) === 'object' && [null, Object.prototype].includes(Object.getPrototypeOf(value)),
    isFunction: (value) => typeof value === 'function',
    isInteger: Number.isInteger, isFinite: Number.isFinite, isNaN: Number.isNaN,
    includes: (all, part, from) => (typeof all === 'string' ? all : values(all)).includes(part, from),
    reject: (all, rule) => filter(all, (/** @type {any[]} */ ...given) => !iteratee(rule)(...given)),
    reduce: (all, step, ...start) => {
      const rest = entries(all);
      const first = start.length ? start[0] : rest.shift()?.[1];
      return rest.reduce((sum, [key, value]) => step(sum, value, key, all), first);
    },
    sortBy: (all, ...rules) => orderBy(all, rules.length ? rules.flat() : undefined),
    groupBy: (all, rule) => Object.fromEntries(groups(all, (/** @type {any} */ value) => String(iteratee(rule)(value)))),
    countBy: (all, rule) => mapValues(lodash.groupBy(all, rule), 'length'),
    keyBy: (all, rule) => mapValues(lodash.groupBy(all, rule), (group) => group.at(-1)),
    uniq: (all) => [...new Set(all)],
    uniqBy: (all, rule) => groups(all, rule).map(([, group]) => group[0]),
    first: (all) => all?.[0], head: (all) => all?.[0], last: (all) => all?.[all.length - 1],
    tail: (all) => values(all).slice(1), initial: (all) => values(all).slice(0, -1),
    take: (all, count = 1) => values(all).slice(0, count),
    compact: (all) => filter(all),
    concat: (...lists) => lists.flat(),
    flatten: (all) => values(all).flat(), flattenDeep: (all) => values(all).flat(Infinity),
    chunk: (all, size = 1) => lodash.range(0, all.length, size).map((/** @type {number} */ at) => all.slice(at, at + size)),
    difference: (all, ...others) => [...values(all)].filter((one) => !others.some((other) => other.includes(one))),
    without: (all, ...unwanted) => lodash.difference(all, unwanted),
    intersection: (all, ...others) => lodash.uniq(all).filter((/** @type {any} */ one) => others.every((other) => other.includes(one))),
    union: (...lists) => lodash.uniq(lists.flat()),
    pick: (object, ...paths) => paths.flat().filter((path) => lodash.has(object, path)).reduce((picked, path) => set(picked, path, get(object, path)), {}),
    pickBy: (object, rule) => Object.fromEntries(entries(object).filter(([key, value]) => iteratee(rule)(value, key))),
    clone: (value) => (Array.isArray(value) ? [...value] : typeOf(value) === 'object' ? { ...value } : value),
    defaults: (object, ...sources) => (sources.flatMap(entries).forEach(([key, value]) => object[key] === undefined && (object[key] = value)), object),
    sum: (all) => sumBy(all), mean: (all) => sumBy(all) / all.length,
    min: (all) => lodash.minBy(all), max: (all) => lodash.maxBy(all),
    minBy: (all, rule) => extreme(all, rule, (a, b) => a < b), maxBy: (all, rule) => extreme(all, rule, (a, b) => a > b),
    toNumber: (value) => Number(value),
    // As the rule of a `map`, it is given an index and the list, and the index is no radix.
    parseInt: (text, radix, list) => parseInt(text, list ? 10 : radix),
    noop() {}, identity: (value) => value, now: () => Date.now(),
    uniqueId: (prefix) => toString(prefix) + (current().lastId = (current().lastId ?? 0) + 1),
    round: (number, digits = 0) => shifted(Math.round(shifted(number, digits)), -digits),
    sample: (all) => values(all)[random(0, lodash.size(all) - 1)],
    sampleSize: (all, count = 1) => shuffle(all).slice(0, count),
    times: (count, make) => Array.from({ length: count }, (_, at) => iteratee(make)(at)),
    range(from, to, step) {
      if (to === undefined) [from, to] = [0, from];
      step ??= to < from ? -1 : 1;
      return Array.from({ length: Math.ceil((to - from) / (step || 1)) }, (_, at) => from + at * step);
    },
    toLower: (text) => String(text ?? '').toLowerCase(), toUpper: (text) => String(text ?? '').toUpperCase(),
    capitalize: (text) => lodash.toLower(text).replace(/^./u, lodash.toUpper),
    startsWith: (text, part, from) => toString(text).startsWith(part, from), endsWith: (text, part, to) => toString(text).endsWith(part, to),
  };
  for (const type of ['Array', 'String', 'Number', 'Boolean', 'Null', 'Undefined', 'Date', 'RegExp']) {
    lodash[`is${type}`] = (value) => typeOf(value) === type.toLowerCase();
  }
  // Postman's global `_` is lodash 3.
  const { includes: contains, every: all, find: findWhere } = lodash;
  return { ...lodash, contains, all, findWhere, any: some, pluck: map, where: filter };
});
