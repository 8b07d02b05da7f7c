// A large input that is parsed only as far as the script reads it. See input.rs.

(/** @param {Library} library */
function ({ native, parse }) {
  /** A script that reads more children than this probably reads all, and one parse is quicker. */
  const MAX_SINGLE_READS = 32;
  /** What needs the whole value. */
  const TRAPS = ['set', 'defineProperty', 'deleteProperty', 'getOwnPropertyDescriptor', 'ownKeys', 'preventExtensions', 'setPrototypeOf'];

  /** @param {string} text JSON, or a reference. @returns {any} */
  function valueOf(text) {
    if (text[0] !== '@') return parse(text);
    const words = text.slice(1).split(' ');
    const [input, start, end] = words.map(Number);
    const target = words[3] === '[' ? [] : {};
    /** @type {Map<string, any>} */
    const read = new Map();
    /** @type {Record<string, Function>} */
    const traps = Object.create(null);

    /** From here on the target holds everything, and the proxy only passes on. */
    function fill() {
      const whole = parse(native.inputText(input, start, end));
      for (const name of Object.keys(traps)) delete traps[name];
      for (const [key, value] of read) whole[key] = value;
      if (Array.isArray(target)) whole.forEach((/** @type {any} */ item) => target.push(item));
      else Object.defineProperties(target, Object.getOwnPropertyDescriptors(whole));
    }

    /** @param {string | symbol} key @returns {boolean} Whether `read` now has it. If not, the target knows. */
    function fetch(key) {
      if (typeof key === 'symbol') return false;
      if (read.has(key)) return true;
      const child = read.size < MAX_SINGLE_READS && key.isWellFormed() ? native.inputChild(input, start, end, key) : undefined;
      if (child === undefined) fill();
      else if (child) read.set(key, valueOf(child));
      return Boolean(child);
    }

    traps.get = (/** @type {any} */ _, /** @type {string} */ key, /** @type {any} */ receiver) => (fetch(key) ? read.get(key) : Reflect.get(target, key, receiver));
    traps.has = (/** @type {any} */ _, /** @type {string} */ key) => fetch(key) || key in target;
    for (const name of TRAPS) traps[name] = (/** @type {any[]} */ ...values) => (fill(), Reflect[name](...values));
    return new Proxy(target, traps);
  }

  return valueOf;
});
