// Freezes the built-ins of a realm that scripts share, so that none can leave a mark on it.

(() =>
  /**
   * @param {typeof globalThis} global
   * @returns {<T>(value: T) => T} Freezes a value and all that can be reached from it.
   */
  function (global) {
    const { defineProperty, freeze, getOwnPropertyDescriptor, getPrototypeOf } = Object;
    /** @type {Set<object>} */
    const seen = new Set([global]);

    /** @template T @param {T} root @returns {T} */
    function harden(root) {
      /** @type {any[]} */
      const waiting = [root];
      while (waiting.length) {
        const value = waiting.pop();
        if ((typeof value !== 'function' && (typeof value !== 'object' || !value)) || seen.has(value)) continue;
        seen.add(value);
        freeze(value);
        waiting.push(getPrototypeOf(value));
        for (const key of Reflect.ownKeys(value)) {
          const property = getOwnPropertyDescriptor(value, key);
          if ('value' in property) waiting.push(property.value);
          else waiting.push(property.get, property.set);
        }
      }
      return root;
    }

    /**
     * A frozen prototype's property forbids `object.toString = …` on every object that inherits
     * it. An accessor keeps such assignments working.
     * @param {object} prototype @param {PropertyKey[]} keys
     */
    function keepOverridable(prototype, keys) {
      for (const key of keys) {
        const property = getOwnPropertyDescriptor(prototype, key);
        if (!property.writable) continue;
        const inherited = property.value;
        shadowed.push(inherited);
        defineProperty(prototype, key, {
          get: () => inherited,
          set(/** @type {any} */ value) {
            defineProperty(this, key, { value, writable: true, enumerable: true, configurable: true });
          },
        });
      }
    }

    /** @type {any[]} Values that are now only reachable by calling a getter. */
    const shadowed = [];
    const names = Reflect.ownKeys(global);
    const errors = names.filter((name) => String(name).endsWith('Error')).map((name) => global[name].prototype);
    for (const prototype of [Object.prototype, ...errors]) keepOverridable(prototype, Reflect.ownKeys(prototype));
    keepOverridable(Array.prototype, ['toString']);
    keepOverridable(Function.prototype, ['toString', 'bind', 'constructor']);

    // Prototypes that no global names.
    const unnamed = [
      function* () {},
      async function () {},
      async function* () {},
      [].values(),
      [].values().drop(0),
      Iterator.from({ next() {} }),
      Iterator.concat?.(),
      Iterator.zip?.([]),
      new Map().values(),
      new Set().values(),
      ''[Symbol.iterator](),
      ''.matchAll(/x/g),
    ];
    harden([shadowed, unnamed, getPrototypeOf(global), names.map((name) => global[name])]);
    for (const name of names) {
      defineProperty(global, name, { value: global[name], writable: false, enumerable: false, configurable: false });
    }
    return harden;
  });
