// Sets up a realm, and runs one script at a time in it for realm.rs.

/**
 * @typedef {object} Native The functions of realm.rs.
 * @property {(level: string, text: string) => void} log
 * @property {(name: string, failure: string | undefined, skipped: boolean) => void} test
 * @property {(name: string) => (library: Library) => any} library Compiles a library.
 * @property {(code: string, awaits: boolean) => any} evaluate Runs code in the global scope.
 * @property {(code: string, file: string) => any} evaluateFile The same, for code that is not the script's own.
 * @property {(name: string, values: string[]) => string} compute The functions of compute.rs.
 * @property {(schema: string, instance: string) => string | undefined} schemaProblem
 * @property {(json: string) => boolean} hasLongNumber
 * @property {(input: number, start: number, end: number) => string} inputText A part of an input's JSON.
 * @property {(input: number, start: number, end: number, key: string) => string | undefined} inputChild See input.rs.
 * @property {() => number} countGlobals Far quicker than listing them.
 * @property {() => string} outOfMemory Names the limit.
 * @property {() => boolean} interrupted Whether the script has been told to stop.
 * @property {(name: string, a: string, b: string, c: string) => string | undefined} host
 *
 * @typedef {object} Library What a library is given.
 * @property {Native} native
 * @property {(name: string) => any} load Gives the exports of another library.
 * @property {(thrown: unknown) => string} describe A thrown value as text.
 * @property {(thrown: unknown, code: string) => number | undefined} lineOf Where it was thrown.
 * @property {(json: string, reviver?: Function) => any} parse An integer beyond 2^53 becomes a `BigInt`.
 * @property {() => Run} current The script that is running.
 *
 * @typedef {object} Run The state of one script.
 * @property {Map<string, any>} globals The lazy globals that were used or assigned.
 * @property {Array<() => boolean>} idle Called in turn when no promise job is left; one that
 *   did something returns true.
 * @property {(thrown: unknown) => void} fail Fails the script.
 * @property {Set<Flags>} unfinished The `expect` chains that have not reached an assertion.
 * @property {number} assertions How many have reached one.
 * @property {number} [lastId] Of lodash's `uniqueId`.
 * @property {string} [source] The text that was compiled last, which stack traces refer to.
 * @property {'prerequest' | 'test'} [event] Set for the scripts of a request, like the next four.
 * @property {() => boolean} [next] Starts the next script.
 * @property {() => void} [commit] Hands over the changes to the request.
 * @property {Array<() => boolean>} [sends] The requests that wait to go out.
 * @property {boolean} [skipped]
 * @property {() => number} [above] How many folders above the request the running script lies.
 * @property {boolean} [assigned] Whether it holds something for the test scripts of the same send.
 * @property {Map<string, any>} [modules] What `require` has loaded.
 * @property {Map<string, string | undefined>} [files] What `require` has read.
 * @property {Error} [refusal] Why it could not read a file that is there.
 * @property {Map<string, {body: Function, isCalled: boolean}>} [words] What plug-ins added to `expect`.
 * @property {boolean} [hasShould] Whether it has called `chai.should()`.
 * @property {boolean} [bruno] Whether the scripts are Bruno's, as the next four are.
 * @property {object[]} [results] Of the tests and assertions so far.
 * @property {boolean} [skipsAtEnd] @property {boolean} [stopped] @property {boolean} [keepsText]
 * @property {{json?: string, message?: string, line?: number, clean?: boolean, kept?: boolean}} end
 */

(/** @param {Native} native @param {boolean} frozen Whether the realm will be reused. */
function (native, frozen) {
  const global = globalThis;
  const { parse, stringify, rawJSON } = JSON;
  /** @type {Map<string, any>} */
  const loaded = new Map();
  /** @type {Run} */
  let run;
  /** @type {<T>(value: T) => T} */
  let harden = (value) => value;

  /** @type {Library['describe']} */
  function describe(thrown) {
    // QuickJS throws null when it has no memory left for an error.
    if (thrown === null) return 'InternalError: out of memory, or null was thrown';
    try {
      if (thrown instanceof InternalError && thrown.message === 'out of memory') return `${thrown}: ${native.outOfMemory()}`;
      if (thrown instanceof TypeError || thrown instanceof ReferenceError || thrown instanceof SyntaxError) return load('errors').explain(thrown, run.source ?? '').toWellFormed();
      const plain = typeof thrown === 'object' && !(thrown instanceof Error);
      return String(plain ? stringify(thrown) : thrown).toWellFormed();
    } catch {
      return 'a value that cannot be shown was thrown';
    }
  }

  /** @type {Library['lineOf']} */
  function lineOf(thrown, code) {
    const line = thrown instanceof Error && /<input>:(\d+)/.exec(String(thrown.stack));
    return line ? Math.min(Number(line[1]), code.trimEnd().split('\n').length) : undefined;
  }

  /** @type {Library['parse']} */
  function parseExactly(json, reviver) {
    if (!native.hasLongNumber(json)) return parse(json, reviver);
    if (typeof reviver !== 'function') return parse(json, keepDigits);
    return parse(json, function (key, value, context) {
      return reviver.call(this, key, keepDigits(key, value, context), context);
    });
  }

  /** @type {Library['current']} */
  const current = () => run;

  /** @type {Library['load']} */
  function load(name) {
    if (!loaded.has(name)) loaded.set(name, harden(native.library(name)({ native, load, describe, lineOf, parse: parseExactly, current })));
    return loaded.get(name);
  }

  /** @param {string} name @returns {() => any} */
  const timer = (name) => () => lazy('timers')[name];

  /** @type {Record<string, () => any>} Globals, each made when a script first uses it. */
  const GLOBALS = {
    console: () => load('console').create(),
    expect: () => load('expect').expect,
    pm: () => load('pm')(run),
    setTimeout: timer('setTimeout'),
    setInterval: timer('setInterval'),
    setImmediate: timer('setImmediate'),
    clearTimeout: timer('clear'),
    clearInterval: timer('clear'),
    clearImmediate: timer('clear'),
    require: () => run.event && load('modules').require,
    Buffer: () => load('buffer').Buffer,
    xml2Json: () => run.event && load('xml').xml2Json,
    insomnia: () => run.event && load('insomnia')(lazy('pm')),
    crypto: () => load('webcrypto').web,
  };
  for (const name of ['URL', 'URLSearchParams', 'TextEncoder', 'TextDecoder', 'structuredClone']) GLOBALS[name] = () => load('web')[name];
  for (const [name, module] of Object.entries({ _: 'lodash', CryptoJS: 'crypto-js', tv4: 'tv4', cheerio: 'cheerio', Backbone: 'backbone' })) {
    GLOBALS[name] = () => run.event && load('modules').require(module);
  }
  const LEGACY = 'tests responseBody responseCode responseCookies responseHeaders responseTime environment globals data iteration request postman'.split(' ');
  for (const name of LEGACY) GLOBALS[name] = () => run.event && load('legacy')[name](lazy('pm'), run);

  /** @param {string} name A key of `GLOBALS`, or a library that makes an object per run. */
  function lazy(name) {
    if (!run.globals.has(name)) run.globals.set(name, GLOBALS[name] ? GLOBALS[name]() : load(name)(run));
    return run.globals.get(name);
  }

  /** @param {string} source @param {boolean} [awaits] */
  const evaluate = (source, awaits = false) => native.evaluate((run.source = source), awaits);
  /** @param {string} code @returns {() => Promise<any>} */
  const expression = (code) => evaluate(`(async () => (${code.trimEnd().endsWith(';') ? code.replace(/[\s;]+$/, '') : code.trimEnd()}\n))`);
  /** @param {string} code @returns {() => Promise<any>} */
  const body = (code) => evaluate(`(async () => {${code}\n})`);
  /** @type {(code: string) => any} Keeps a script's declarations out of the global scope. */
  const statements = native.evaluate('(function () { return eval(arguments[0]); })', false);

  /** @template T @param {() => T} compile @returns {T | undefined} */
  function unlessInvalid(compile) {
    try {
      return compile();
    } catch (error) {
      if (error instanceof SyntaxError) return undefined;
      throw error;
    }
  }

  /** @param {string} code Whether it is valid with no function around it. */
  function standsAlone(code) {
    try {
      statements(`throw 0;${code}`);
    } catch (thrown) {
      return thrown === 0;
    }
  }

  /** @param {any} it A condition's result. What JavaScript counts as true by surprise is refused. */
  function truthOf(it) {
    if (typeof it === 'function') throw new Error('the condition is a function, which is always true; write an expression on `value`');
    if (!Array.isArray(it) || it.some((item) => typeof item !== 'boolean')) return Boolean(it);
    throw new Error(it.length ? 'the condition is a list of truth values, which counts as true; use `every` or `some`' : 'the condition is an empty list, which counts as true; test its `.length`');
  }

  /** @type {Record<string, (code: string) => any>} The ways to run code. */
  const FORMS = {
    condition: (code) => expression(code)().then(truthOf),
    program(code) {
      const single = unlessInvalid(() => expression(code));
      if (single) return single();
      if (standsAlone(code)) return statements((run.source = code));
      const awaiting = code.includes('await') && unlessInvalid(() => evaluate(`{${code}\n}`, true));
      return awaiting ? awaiting.then((/** @type {{value: any}} */ end) => end.value) : body(code)();
    },
    event: (code) => load('event')(run, code.split('\0'), body),
    code: (code) => load('code')(run, code, evaluate),
    warmUp: () => ['event', 'pm', 'postman', 'expect', 'lists'].forEach((name) => load(name)),
    checkCondition: (code) => void expression(code),
    checkProgram: (code) => void (unlessInvalid(() => expression(code)) ?? body(code)),
  };

  /** @param {string} _key @param {any} value @param {{source?: string}} context */
  function keepDigits(_key, value, context) {
    const long = typeof value === 'number' && !Number.isSafeInteger(value) && /^-?\d+$/.test(context.source);
    return long ? BigInt(context.source) : value;
  }

  Object.defineProperty(BigInt.prototype, 'toJSON', {
    value() {
      return rawJSON(String(this));
    },
    configurable: true,
    writable: true,
  });
  // Postman has these from Sugar, as in `responseBody.has('…')`.
  for (const [{ prototype }, names] of [[String, 'has'], [Array, 'each first last isEmpty none sum'], [Date, 'addDays addHours addMinutes addSeconds']]) {
    for (const name of names.split(' ')) {
      /** @param {...any} values */
      const value = function (...values) { return load('sugar')[name](this, ...values); };
      Object.defineProperty(prototype, name, { value, configurable: true, writable: true });
    }
  }
  // Bruno's sandbox is QuickJS too, so its scripts get what they get there.
  for (const [type, names] of [[Date, 'toLocaleString toLocaleDateString toLocaleTimeString'], [Number, 'toLocaleString'], [Array, 'toLocaleString'], [String, 'localeCompare']]) {
    for (const name of names.split(' ')) {
      const plain = type.prototype[name];
      /** @param {...any} values */
      type.prototype[name] = function (...values) {
        return run.bruno ? plain.apply(this, values) : load('locale')[`${type.name}.${name}`](this, ...values);
      };
    }
  }
  // The built-ins may be frozen by the time that a script calls `chai.should()`.
  Object.defineProperty(Object.prototype, 'should', {
    configurable: true,
    get() {
      if (!run?.hasShould || this === global) return undefined;
      return load('expect').expect([String, Number, Boolean].some((type) => this instanceof type) ? this.valueOf() : this);
    },
    set(/** @type {any} */ value) {
      Object.defineProperty(this, 'should', { value, writable: true, enumerable: true, configurable: true });
    },
  });
  global.Promise = load('promise');
  // These block the thread, run code after a script has ended, or keep state that cannot be frozen.
  for (const name of ['Atomics', 'SharedArrayBuffer', 'FinalizationRegistry']) delete global[name];
  for (const name of ['prepareStackTrace', 'stackTraceLimit']) delete Error[name];
  if (frozen) harden = load('harden')(global);
  for (const name of Object.keys(GLOBALS)) {
    Object.defineProperty(global, name, {
      get: harden(() => lazy(name)),
      set: harden((/** @type {any} */ value) => void (run.globals.set(name, value), (run.assigned = true))),
    });
  }
  harden(statements);
  const globalCount = native.countGlobals();
  const globalPrototype = Object.getPrototypeOf(global);

  return {
    /**
     * @param {string} form @param {string} code
     * @param {string[]} names @param {string[]} texts @param {boolean} refusesMasks
     */
    start(form, code, names, texts, refusesMasks) {
      /** @type {Run['end']} */
      const end = {};
      /** @type {Run['fail']} */
      const fail = (thrown) => {
        if (end.message !== undefined) return;
        end.json = undefined;
        end.message = describe(thrown);
        end.line = lineOf(thrown, code);
      };
      if (run) {
        // Test scripts go on where the pre-request scripts ended, with a new view of the exchange.
        for (const name of LEGACY) run.globals.delete(name);
        for (const name of ['request', 'response', 'info', 'cookies']) delete run.globals.get('pm')?.[name];
      }
      run = Object.assign(run ?? { globals: new Map(), idle: [], unfinished: new Set(), assertions: 0 }, { fail, end, commit: undefined });
      (async () => {
        names.forEach((name, at) => (global[name] = texts[at][0] === '@' ? load('parts')(texts[at]) : parseExactly(texts[at])));
        const release = refusesMasks ? load('masks')(global, names) : undefined;
        const value = await FORMS[form](code);
        release?.();
        const json = stringify(value) ?? 'null';
        if (form !== 'event' && run.unfinished.size) throw new Error(load('expect').unfinishedProblem(run.unfinished));
        if (end.message === undefined) end.json = json;
      })().catch(fail);
    },

    /** @returns {boolean} Whether there may be more to do. */
    advance: () => run.idle.some((step) => step()) || (run.next?.() ?? false),

    /** @param {boolean} keeps Whether what the script has defined stays for the next. @returns {Run['end']} */
    finish(keeps) {
      const { end } = run;
      if (end.json === undefined) end.message ??= 'the script waits for a promise that never settles';
      end.kept = keeps && (!frozen || run.assigned === true || native.countGlobals() > globalCount);
      if (end.kept) return end;
      run = undefined;
      const hasNoMore = () => native.countGlobals() === globalCount;
      const untouched = hasNoMore();
      if (!untouched) for (const name of Object.keys(global)) Reflect.deleteProperty(global, name);
      end.clean =
        (untouched || hasNoMore()) &&
        Object.isExtensible(global) &&
        Object.getPrototypeOf(global) === globalPrototype;
      return end;
    },
  };
});
