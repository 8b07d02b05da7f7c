// `expect`, with the vocabulary of Chai's BDD style.

/**
 * @typedef {object} Flags What the words of a chain have said so far.
 * @property {any} subject
 * @property {string} [message] The script's own words for a failure.
 * @property {boolean} [not] @property {boolean} [deep] @property {boolean} [nested]
 * @property {boolean} [own] @property {boolean} [any] @property {boolean} [ordered]
 * @property {boolean} [itself] @property {boolean} [contains] @property {boolean} [length]
 * @property {number} [delta] By how much `change`, `increase` or `decrease` saw a value move.
 * @property {Set<Flags>} [listed] Where it is noted as unfinished.
 * @property {string} [uncalled] The word that was read and has yet to be called.
 *
 * @typedef {(flags: Flags, ...values: any[]) => void} Word
 */

(/** @param {Library} library */
function ({ load, current }) {
  const { typeOf, brief, difference, same, fingerprint, follow, schemaProblem } = load('values');
  const FLAGS = Symbol('flags');
  /** The types that no global is named after. */
  const UNNAMED_TYPES = ['null', 'arguments', 'asyncfunction', 'generator', 'generatorfunction', 'response', 'request'];

  class AssertionError extends Error {
    name = 'AssertionError';
  }

  /** @param {Flags} flags @param {string} text @returns {never} */
  function fail(flags, text) {
    throw new AssertionError(flags.message ? `${flags.message}: ${text}` : text);
  }

  /**
   * @param {Flags} flags @param {any} holds
   * @param {() => string} claim What follows "expected … to". @param {() => string} [got]
   */
  function assert(flags, holds, claim, got) {
    if (Boolean(holds) !== Boolean(flags.not)) return;
    const instead = got && !flags.not ? ` but got ${got()}` : '';
    fail(flags, `expected ${brief(flags.subject)} to ${flags.not ? 'not ' : ''}${claim()}${instead}`);
  }

  /** A subject of the wrong type fails with `not` too. @param {Flags} flags @param {any} holds @param {string} what */
  function need(flags, holds, what) {
    if (!holds) fail(flags, `expected ${brief(flags.subject)} to be ${what}`);
  }

  /** Notes a chain that checks nothing if it ends here. @param {Flags} flags @param {string} [uncalled] */
  function begin(flags, uncalled) {
    flags.uncalled = uncalled;
    flags.listed ??= current().unfinished.add(flags);
    return flags;
  }

  /** Notes that a chain has reached an assertion. @param {Flags} flags */
  function finish(flags) {
    flags.listed?.delete(flags);
    flags.listed = undefined;
    current().assertions++;
  }

  /** @param {Set<Flags>} unfinished @returns {string} */
  function unfinishedProblem([{ subject, uncalled }]) {
    const lack = uncalled ? `.${uncalled} is not called, as in .${uncalled}(…)` : 'it has no assertion, such as .to.be.true';
    return `expect(${typeOf(subject) === 'response' ? 'pm.response' : brief(subject)}) checks nothing: ${lack}`.toWellFormed();
  }

  /** A word that a plug-in added. @param {Flags} flags @param {{body: Function, isCalled: boolean}} word @returns {any} */
  function addedWord(flags, { body, isCalled }) {
    /** @param {any} holds @param {string} problem @param {string} negated @param {any} [exp] @param {any} [act] */
    function verdict(holds, problem, negated, exp, act = flags.subject) {
      const values = { this: flags.subject, exp, act };
      if (Boolean(holds) === Boolean(flags.not)) fail(flags, String(flags.not ? negated : problem).replace(/#{(this|exp|act)}/g, (_, name) => brief(values[name])));
    }
    const self = Object.defineProperties(link(flags), { _obj: { get: () => flags.subject }, assert: { value: verdict } });
    const call = (/** @type {any[]} */ ...values) => body.apply(self, values) ?? link(flags);
    return isCalled ? call : call();
  }

  // A miss ends up here, so that a misspelt word fails instead of passing as `undefined`.
  const unknownWords = new Proxy(Object.create(null), {
    get(_, word, link) {
      if (typeof word === 'symbol' || ['then', 'toJSON', 'inspect'].includes(word)) return undefined;
      if (link[FLAGS]) finish(link[FLAGS]);
      const added = current().words?.get(word);
      if (added) return addedWord(link[FLAGS], added);
      throw new Error(`expect has no word "${word}"`);
    },
  });
  const chain = Object.create(unknownWords);

  /** @param {Flags} flags @returns {any} */
  const link = (flags) => ({ __proto__: chain, [FLAGS]: flags });

  /** Words that are read and assert nothing, such as `.not`. @param {string} names @param {Word} word */
  function modifier(names, word) {
    /** @this {any} */
    function get() {
      word(this[FLAGS]);
      return this;
    }
    for (const name of names.split(' ')) Object.defineProperty(chain, name, { get });
  }

  /** Assertions that are read, such as `.ok`. @param {string} names @param {Word} word */
  const property = (names, word) => modifier(names, (flags) => (finish(flags), word(flags)));

  /**
   * Words that are called, such as `.equal(1)`.
   * @param {string} names @param {Word} word
   * @param {Word} [whenRead] For words that can also be read, as in `.include.members(…)`.
   */
  function method(names, word, whenRead) {
    for (const name of names.split(' ')) {
      Object.defineProperty(chain, name, {
        /** @this {any} */
        get() {
          const flags = this[FLAGS];
          whenRead?.(flags);
          begin(flags, name);
          const callable = (/** @type {any[]} */ ...values) => (finish(flags), word(flags, ...values), link(flags));
          if (!whenRead) return callable;
          delete callable.length;
          return Object.setPrototypeOf(Object.defineProperty(callable, FLAGS, { value: flags }), chain);
        },
        set() {
          throw new Error(`.${name} is called, as in .${name}(…), not assigned to`);
        },
      });
    }
  }

  /** @param {number} count @param {Word} word @returns {Word} The word, taking a message after `count` values. */
  const worded = (count, word) => (flags, ...values) => {
    if (!values.length) fail(flags, `.${flags.uncalled}() needs a value to compare with`);
    if (values[count] !== undefined) flags.message = values[count];
    word(flags, ...values);
  };
  /** @param {Flags} flags @returns {(a: any, b: any) => boolean} */
  const equality = (flags) => (flags.deep ? (a, b) => same(a, b) : (a, b) => a === b);
  /** @param {Flags} flags */
  const deep = (flags) => (flags.deep ? 'deep ' : '');

  /** @param {Flags} flags @returns {number} */
  function sizeOf(flags) {
    const { subject } = flags;
    // A function's length counts its parameters, which no test of a response means.
    need(flags, typeof subject !== 'function', 'a value; call it, as in `pm.response.json()`');
    const size = subject instanceof Map || subject instanceof Set ? subject.size : subject?.length;
    need(flags, size !== undefined, 'something with a length');
    return size;
  }

  /** @param {Flags} flags @param {PropertyKey} name @returns {{found: boolean, value?: any}} */
  function lookUp(flags, name) {
    const { subject } = flags;
    need(flags, subject !== null && subject !== undefined, 'something with properties');
    if (flags.nested) return follow(subject, name);
    return { found: flags.own || name === 'should' ? Object.hasOwn(subject, name) : name in Object(subject), value: subject[name] };
  }

  for (const name of 'to be been is and has have with that which at of same but does still also'.split(' ')) {
    Object.defineProperty(chain, name, { get() { return this; } });
  }
  for (const flag of ['not', 'deep', 'nested', 'own', 'any', 'ordered', 'itself']) {
    modifier(flag, (flags) => (flags[flag] = true));
  }
  modifier('all', (flags) => (flags.any = false));

  /** @type {Array<[string, string, (subject: any) => boolean]>} */
  const STATES = [
    ['true', 'be true', (subject) => subject === true],
    ['false', 'be false', (subject) => subject === false],
    ['null', 'be null', (subject) => subject === null],
    ['undefined', 'be undefined', (subject) => subject === undefined],
    ['NaN', 'be NaN', Number.isNaN],
    ['exist exists', 'exist', (subject) => subject !== null && subject !== undefined],
    ['finite', 'be a finite number', Number.isFinite],
    ['arguments Arguments', 'be arguments', (subject) => typeOf(subject) === 'arguments'],
    ['extensible', 'be extensible', Object.isExtensible],
    ['sealed', 'be sealed', Object.isSealed],
    ['frozen', 'be frozen', Object.isFrozen],
  ];
  for (const [names, claim, holds] of STATES) property(names, (flags) => assert(flags, holds(flags.subject), () => claim));

  const judgedResponse = load('answers')({ property, method, fail, need });
  property('ok', (flags) => judgedResponse(flags) || assert(flags, flags.subject, () => 'be truthy'));

  property('empty', (flags) => {
    const type = typeOf(flags.subject);
    const sized = ['array', 'string', 'map', 'set'].includes(type);
    need(flags, sized || (type !== 'null' && typeof flags.subject === 'object'), 'a string, a list or an object');
    assert(flags, (sized ? sizeOf(flags) : Object.keys(flags.subject).length) === 0, () => 'be empty');
  });

  method('a an', worded(1, (flags, type) => {
    const wanted = type.toLowerCase();
    const isType = (/** @type {string} */ name) => name.toLowerCase() === wanted;
    if (flags.not && ![...UNNAMED_TYPES, ...Object.getOwnPropertyNames(globalThis)].some(isType)) fail(flags, `there is no type '${type}'`);
    assert(flags, typeOf(flags.subject) === wanted, () => `be ${/^[aeiou]/.test(wanted) ? 'an' : 'a'} ${wanted}`);
  }), () => {});

  method('equal equals eq', worded(1, (flags, wanted) => {
    assert(flags, equality(flags)(flags.subject, wanted), () => `${flags.deep ? 'deeply ' : ''}equal ${brief(wanted)}${difference(flags.subject, wanted)}`);
  }));
  method('eql eqls', worded(1, (flags, wanted) => {
    assert(flags, same(flags.subject, wanted), () => `deeply equal ${brief(wanted)}${difference(flags.subject, wanted)}`);
  }));

  method('include includes contain contains', worded(1, (flags, part) => {
    const { subject } = flags;
    const equal = equality(flags);
    const type = typeOf(subject);
    let holds;
    if (type === 'string') holds = subject.includes(part);
    else if (['array', 'set', 'map'].includes(type)) holds = [...subject.values()].some((item) => equal(item, part));
    else {
      need(flags, part === Object(part), `a string or a list, to include ${brief(part)}`);
      holds = Object.keys(part).every((name) => {
        const { found, value } = lookUp(flags, name);
        return found && equal(value, part[name]);
      });
    }
    assert(flags, holds, () => `${deep(flags)}include ${brief(part)}`);
  }), (flags) => (flags.contains = true));

  /** @param {Flags} flags @param {any[]} bounds @param {(actual: any) => boolean} holds @param {string} claim */
  function compare(flags, bounds, holds, claim) {
    const actual = flags.length ? sizeOf(flags) : flags.subject;
    /** @param {any} value */
    const kind = (value) => typeOf(value).replace('bigint', 'number');
    need(flags, ['number', 'date'].includes(kind(actual)), 'a number or a date');
    if (bounds.some((bound) => kind(bound) !== kind(actual))) fail(flags, `the bound of "${claim}" must be a ${kind(actual)}`);
    const text = () => `${flags.length ? 'have a length' : 'be'} ${claim} ${bounds.map((bound) => brief(bound)).join('..')}`;
    assert(flags, holds(actual), text, flags.length ? () => actual : undefined);
  }
  method('above gt greaterThan', worded(1, (flags, n) => compare(flags, [n], (x) => x > n, 'above')));
  method('least gte greaterThanOrEqual', worded(1, (flags, n) => compare(flags, [n], (x) => x >= n, 'at least')));
  method('below lt lessThan', worded(1, (flags, n) => compare(flags, [n], (x) => x < n, 'below')));
  method('most lte lessThanOrEqual', worded(1, (flags, n) => compare(flags, [n], (x) => x <= n, 'at most')));
  method('within', worded(2, (flags, from, to) => compare(flags, [from, to], (x) => x >= from && x <= to, 'within')));

  method('closeTo approximately', worded(2, (flags, wanted, delta) => {
    need(flags, typeof flags.subject === 'number', 'a number');
    assert(flags, Math.abs(flags.subject - wanted) <= delta, () => `be close to ${wanted} +/- ${delta}`);
  }));

  method('length lengthOf', worded(1, (flags, wanted) => {
    const size = sizeOf(flags);
    assert(flags, size == wanted, () => `have a length of ${wanted}`, () => size);
  }), (flags) => (flags.length = true));

  method('instanceof instanceOf', worded(1, (flags, type) => {
    assert(flags, flags.subject instanceof type, () => `be an instance of ${type.name}`);
  }));

  /** @type {Word} */
  const hasProperty = worded(2, (flags, name, ...wanted) => {
    const { found, value } = lookUp(flags, name);
    const claim = () => `have ${deep(flags)}${flags.own ? 'own ' : ''}${flags.nested ? 'nested ' : ''}property ${brief(name)}`;
    if (!wanted.length || !flags.not) assert(flags, found, claim);
    if (wanted.length) {
      assert(flags, found && equality(flags)(value, wanted[0]), () => `${claim()} of ${brief(wanted[0])},`, () => brief(value));
    }
    flags.subject = value;
  });
  method('property', hasProperty);
  method('ownProperty haveOwnProperty', (flags, ...values) => hasProperty(Object.assign(flags, { own: true }), ...values));
  method('ownPropertyDescriptor haveOwnPropertyDescriptor', (flags, name, wanted) => {
    const found = Object.getOwnPropertyDescriptor(Object(flags.subject), name);
    const holds = found && (typeof wanted !== 'object' || same(found, wanted));
    assert(flags, holds, () => `have that own property descriptor for ${brief(name)}`);
    flags.subject = found;
  });

  method('match matches', worded(1, (flags, pattern) => assert(flags, pattern.exec(flags.subject), () => `match ${pattern}`)));
  method('string', worded(1, (flags, part) => {
    need(flags, typeof flags.subject === 'string', 'a string');
    assert(flags, flags.subject.includes(part), () => `contain ${brief(part)}`);
  }));

  method('startWith startsWith', worded(1, (flags, part) => assert(flags, typeof flags.subject === 'string' && flags.subject.startsWith(part), () => `start with ${brief(part)}`)));
  method('endWith endsWith', worded(1, (flags, part) => assert(flags, typeof flags.subject === 'string' && flags.subject.endsWith(part), () => `end with ${brief(part)}`)));

  method('keys key', (flags, ...given) => {
    const { subject } = flags;
    need(flags, subject !== null && subject !== undefined, 'something with keys');
    const keyed = subject instanceof Map || subject instanceof Set;
    const listed = Array.isArray(given[0]) ? given[0] : !keyed && typeOf(given[0]) === 'object' ? Object.keys(given[0]) : given;
    if (!listed.length) fail(flags, 'keys required');
    const wanted = keyed ? listed : listed.map(String);
    const actual = keyed ? [...subject.keys()] : Object.keys(subject);
    const known = new Set(actual);
    /** @param {any} key */
    const has = (key) => known.has(key) || (flags.deep && actual.some((other) => same(key, other)));
    const holds = flags.any ? wanted.some(has) : wanted.every(has) && (flags.contains || wanted.length === actual.length);
    const verb = flags.any ? 'have any of the' : flags.contains ? 'contain' : 'have';
    assert(flags, holds, () => `${verb} keys ${wanted.map((key) => brief(key)).join(', ')}`);
  });

  method('members', worded(1, (flags, wanted) => {
    need(flags, Array.isArray(flags.subject), 'an array');
    if (!Array.isArray(wanted)) fail(flags, `expected ${brief(wanted)} to be an array`);
    const [equal, all] = [equality(flags), flags.subject];
    const keyOf = (/** @type {any} */ item) => (flags.deep ? fingerprint(item) : item);
    const groups = flags.ordered ? undefined : Map.groupBy(all, keyOf);
    /** @param {any} item @param {number} at */
    const has = (item, at) => {
      if (!groups) return at < all.length && equal(item, all[at]);
      const left = groups.get(keyOf(item)) ?? [];
      const found = left.findLastIndex((other) => equal(item, other));
      if (found >= 0 && !flags.contains) left.splice(found, 1);
      return found >= 0;
    };
    const holds = (flags.contains || all.length === wanted.length) && wanted.every(has);
    const relation = flags.contains ? 'include the' : 'have the same';
    assert(flags, holds, () => `${relation} ${flags.ordered ? 'ordered ' : ''}members ${flags.contains ? 'of' : 'as'} ${brief(wanted)}`);
  }));

  method('oneOf', worded(1, (flags, list) => {
    if (!Array.isArray(list)) fail(flags, `expected ${brief(list)} to be an array`);
    const holds = list.some((/** @type {any} */ item) => (flags.contains ? flags.subject.includes(item) : equality(flags)(flags.subject, item)));
    assert(flags, holds, () => `${flags.contains ? 'contain' : 'be'} one of ${brief(list)}`);
  }));

  method('throw throws Throw', (flags, ...wanted) => {
    need(flags, typeof flags.subject === 'function', 'a function');
    /** @type {any[]} */
    const thrown = [];
    try {
      (0, flags.subject)();
    } catch (error) {
      thrown.push(error);
    }
    const [error] = thrown;
    /** @param {any} part A class, an error, a pattern or some of the message. */
    const fits = (part) => {
      if (typeof part === 'function') return error instanceof part;
      if (part instanceof Error) return error === part;
      const text = String(error?.message ?? error);
      return part instanceof RegExp ? part.test(text) : part === undefined || part === null || text.includes(part);
    };
    const claim = () => `throw ${wanted.map((part) => brief(part)).join(' with ') || 'an error'}`;
    assert(flags, thrown.length && wanted.slice(0, 2).every(fits), claim, thrown.length ? () => brief(error) : undefined);
    flags.subject = error;
  });

  method('respondTo respondsTo', worded(1, (flags, name) => {
    const owner = typeof flags.subject === 'function' && !flags.itself ? flags.subject.prototype : flags.subject;
    assert(flags, typeof owner?.[name] === 'function', () => `respond to ${brief(name)}`);
  }));
  method('satisfy satisfies', worded(1, (flags, test) => assert(flags, test(flags.subject), () => `satisfy ${brief(test)}`)));

  /** @param {string} verb @param {(before: any, after: any) => boolean} holds */
  function movement(verb, holds) {
    method(`${verb} ${verb}s`, worded(2, (flags, source, name) => {
      const read = () => (name ? source[name] : source());
      const before = read();
      (0, flags.subject)();
      const after = read();
      flags.delta = Math.abs(after - before);
      assert(flags, holds(before, after), () => `${verb} ${name ?? 'the value'}`);
    }));
  }
  movement('change', (before, after) => after !== before);
  movement('increase', (before, after) => after > before);
  movement('decrease', (before, after) => after < before);
  method('by', worded(1, (flags, delta) => assert(flags, flags.delta === Math.abs(delta), () => `move it by ${delta}`, () => flags.delta)));

  method('jsonSchema', (flags, schema, options) => {
    const json = typeOf(flags.subject) === 'response' ? flags.subject.text() : JSON.stringify(flags.subject);
    const ajv = typeOf(options) === 'object' && new (load('schemas').Ajv)({ allErrors: true, ...options });
    const problem = ajv ? (ajv.validate(schema, JSON.parse(json)) ? undefined : ajv.errorsText()) : schemaProblem(schema, json);
    assert(flags, problem === undefined, () => `match the schema${problem ? `: ${problem}` : ''}`);
  });

  /** @param {any} subject @param {string} [message] */
  const expect = (subject, message) => link(begin({ subject, message }));
  /** `pm.response.to`, which may be read for its own sake. @param {any} subject */
  const about = (subject) => link({ subject });
  /** @param {...any} values A message, or the actual and expected values and a message. */
  expect.fail = (...values) => fail({ subject: undefined }, (values.length < 2 ? values[0] : values[2]) ?? 'expect.fail()');

  /** @param {any} link @returns {Flags} */
  const flagsOf = (link) => link[FLAGS];

  // These are reached through getters and thrown errors, so they must be frozen with the exports.
  return { expect, about, flagsOf, unfinishedProblem, chain, AssertionError };
});
