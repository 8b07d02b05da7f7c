// Chai's `assert` and plug-ins, and the `assert` of Node.js, in the words of `expect`.

(/** @param {Library} library */
function ({ load, current }) {
  const { expect, AssertionError, flagsOf } = load('expect');
  const { brief, same, typeOf } = load('values');

  /** @param {any} holds @param {() => string} problem @param {any} [message] */
  function check(holds, problem, message) {
    current().assertions++;
    if (!holds) throw message instanceof Error ? message : new AssertionError(message ?? problem());
  }
  /** @param {any} value @param {string} [message] */
  const ok = (value, message) => check(value, () => `expected ${brief(value)} to be truthy`, message);

  /** @type {any} */
  const assert = (/** @type {any} */ value, /** @type {string=} */ message) => ok(value, message);

  /**
   * Each row has the names, those of the opposite, the words of `expect`, and how many values the
   * last word takes. Without a number it is read. A message may follow the values.
   * @type {Array<[string, string, string, number?]>}
   */
  const ROWS = [
    ['isOk ok', 'isNotOk notOk', 'ok'], ['strictEqual', 'notStrictEqual', 'equal', 1], ['deepEqual deepStrictEqual', 'notDeepEqual notDeepStrictEqual', 'eql', 1],
    ['isAbove', '', 'above', 1], ['isAtLeast', '', 'least', 1], ['isBelow', '', 'below', 1], ['isAtMost', '', 'most', 1],
    ['isTrue', 'isNotTrue', 'true'], ['isFalse', 'isNotFalse', 'false'], ['isNull', 'isNotNull', 'null'], ['isNaN', 'isNotNaN', 'NaN'],
    ['exists', 'notExists', 'exist'], ['isUndefined', 'isDefined', 'undefined'], ['isFinite', '', 'finite'], ['isEmpty empty', 'isNotEmpty notEmpty', 'empty'],
    ['isExtensible extensible', 'isNotExtensible notExtensible', 'extensible'], ['isSealed sealed', 'isNotSealed notSealed', 'sealed'], ['isFrozen frozen', 'isNotFrozen notFrozen', 'frozen'],
    ['typeOf', 'notTypeOf', 'a', 1], ['instanceOf', 'notInstanceOf', 'instanceOf', 1], ['match', 'notMatch doesNotMatch', 'match', 1],
    ['lengthOf', '', 'lengthOf', 1], ['closeTo approximately', '', 'closeTo', 2], ['oneOf', '', 'oneOf', 1], ['throws throw Throw', 'doesNotThrow', 'throw', 2],
    ['hasAnyKeys', 'doesNotHaveAnyKeys', 'any keys', 1], ['hasAllKeys', 'doesNotHaveAllKeys', 'all keys', 1], ['containsAllKeys', '', 'contain all keys', 1],
    ['hasAnyDeepKeys', 'doesNotHaveAnyDeepKeys', 'any deep keys', 1], ['hasAllDeepKeys', 'doesNotHaveAllDeepKeys', 'all deep keys', 1], ['containsAllDeepKeys', '', 'contain all deep keys', 1],
  ];
  /** @param {string} words @returns {string[]} Such as `deepInclude` and `notDeepInclude`. */
  function namesOf(words) {
    const joined = words.replace(/(?:^| )(.)/g, (_, first) => first.toUpperCase());
    return [joined[0].toLowerCase() + joined.slice(1), `not${joined}`];
  }
  for (const way of ['', 'deep ', 'nested ', 'deep nested ', 'own ', 'deep own ']) {
    ROWS.push([...namesOf(`${way}include`), `${way}include`, 1], [...namesOf(`${way}property`), `${way}property`, 1], [...namesOf(`${way}property val`), `${way}property`, 2]);
  }
  for (const way of ['', 'deep ', 'ordered ', 'deep ordered ']) {
    for (const relation of ['same', 'include']) ROWS.push([...namesOf(`${relation} ${way}members`), `${relation} ${way}members`, 1]);
  }
  for (const [names, opposites, words, count] of ROWS) {
    for (const [list, start] of [[names, 'to'], [opposites, 'not']]) {
      for (const name of list.split(' ').filter(Boolean)) {
        assert[name] = (/** @type {any} */ subject, /** @type {any[]} */ ...values) => {
          const path = words.split(' ');
          const last = path.pop();
          const word = path.reduce((chain, step) => chain[step], expect(subject, values[count ?? 0])[start])[last];
          if (count) word(...values.slice(0, count));
        };
      }
    }
  }
  for (const type of ['Function', 'Object', 'Array', 'String', 'Number', 'Boolean']) {
    assert[`is${type}`] = (/** @type {any} */ value, /** @type {string=} */ message) => assert.typeOf(value, type, message);
    assert[`isNot${type}`] = (/** @type {any} */ value, /** @type {string=} */ message) => assert.notTypeOf(value, type, message);
  }
  for (const verb of ['change', 'increase', 'decrease']) {
    /** @param {string} start @param {Function} act @param {any} source An object and a name, or a function. @param {any[]} rest */
    const moved = (start, act, source, rest) => expect(act)[start][verb](source, typeof source === 'function' ? undefined : rest.shift());
    const noun = verb[0].toUpperCase() + verb.slice(1);
    /** @type {Record<string, (act: Function, source: any, ...rest: any[]) => void>} */
    const movements = {
      [`${verb}s`]: (act, source, ...rest) => void moved('to', act, source, rest),
      [`doesNot${noun}`]: (act, source, ...rest) => void moved('not', act, source, rest),
      [`${verb}sBy`]: (act, source, ...rest) => void moved('to', act, source, rest).by(rest[0]),
      [`${verb}sButNotBy`]: (act, source, ...rest) => void moved('to', act, source, rest).not.by(rest[0]),
    };
    Object.assign(assert, movements);
  }

  /** @type {Record<string, (a: any, b: any) => boolean>} */
  const OPERATORS = { '==': (a, b) => a == b, '===': (a, b) => a === b, '!=': (a, b) => a != b, '!==': (a, b) => a !== b, '<': (a, b) => a < b, '<=': (a, b) => a <= b, '>': (a, b) => a > b, '>=': (a, b) => a >= b };
  /** @type {Record<string, (...values: any[]) => void>} */
  const others = {
    operator: (a, sign, b, message) => check(OPERATORS[sign](a, b), () => `expected ${brief(a)} to be ${sign} ${brief(b)}`, message),
    equal: (a, b, message) => check(a == b, () => `expected ${brief(a)} to equal ${brief(b)}`, message),
    notEqual: (a, b, message) => check(a != b, () => `expected ${brief(a)} to not equal ${brief(b)}`, message),
    fail: expect.fail,
    ifError(value) {
      if (value) throw value;
    },
  };
  Object.assign(assert, others, { AssertionError });

  /** @param {any} a @param {any} b @returns {boolean} Deep equality with `==` at the leaves. */
  function loosely(a, b) {
    if (a !== Object(a) || b !== Object(b)) return a == b;
    if (!['object', 'array'].includes(typeOf(a))) return same(a, b);
    return Object.keys(a).length === Object.keys(b).length && Object.keys(a).every((key) => key in b && loosely(a[key], b[key]));
  }
  /** @type {Record<string, (a: any, b: any, message?: string) => void>} */
  const loose = {
    deepEqual: (a, b, message) => check(loosely(a, b), () => `expected ${brief(a)} to deeply equal ${brief(b)}`, message),
    notDeepEqual: (a, b, message) => check(!loosely(a, b), () => `expected ${brief(a)} to not deeply equal ${brief(b)}`, message),
  };
  const node = Object.assign(ok.bind(), assert, loose, { strict: Object.assign(ok.bind(), assert, { equal: assert.strictEqual, notEqual: assert.notStrictEqual }) });

  /** The words that a script adds last for its send. @param {boolean} isCalled */
  const adder = (isCalled) => (/** @type {string} */ name, /** @type {Function} */ body) => void (current().words ??= new Map()).set(name, { body, isCalled });
  /** @param {any} subject @param {string} [message] */
  function Assertion(subject, message) { return expect(subject, message); }
  Object.assign(Assertion, { addMethod: adder(true), addProperty: adder(false) });

  const util = {
    inspect: brief,
    eql: (/** @type {any} */ a, /** @type {any} */ b) => same(a, b),
    type: typeOf,
    addMethod: (/** @type {any} */ _, /** @type {any[]} */ ...word) => Assertion.addMethod(...word),
    addProperty: (/** @type {any} */ _, /** @type {any[]} */ ...word) => Assertion.addProperty(...word),
    /** @param {any} chain @param {string} name @param {...any} value */
    flag(chain, name, ...value) {
      const key = { object: 'subject', negate: 'not' }[name] ?? name;
      return value.length ? void (flagsOf(chain)[key] = value[0]) : flagsOf(chain)[key];
    },
  };
  /** What `chai.should()` gives, for values that may be missing. @param {'to' | 'not'} start */
  const shouldWords = (start) => ({
    exist: (/** @type {any} */ value, /** @type {string=} */ message) => void expect(value, message)[start].exist,
    equal: (/** @type {any} */ value, /** @type {any} */ other, /** @type {string=} */ message) => void expect(value, message)[start].equal(other),
    throw: (/** @type {Function} */ act, /** @type {any[]} */ ...wanted) => void expect(act)[start].throw(...wanted),
  });
  const should = { ...shouldWords('to'), not: shouldWords('not'), fail: expect.fail };
  const chai = {
    expect, assert, Assertion, AssertionError, util,
    /** Its settings are about messages, which have one form here. */
    get config() { return {}; },
    use: (/** @type {Function} */ plugIn) => (plugIn(chai, util), chai),
    should: () => ((current().hasShould = true), should),
    Should: () => chai.should(),
  };

  return { chai, node };
});
