// The global `Promise`. QuickJS's own turns an interrupt into a rejection, so a loop around it could
// not be stopped. This one makes the same promises, and lets the interrupt go on.

(/** @param {Library} library */
function ({ native }) {
  const Native = globalThis.Promise;

  /** @template T @param {T} result @returns {T} */
  function unlessInterrupted(result) {
    // The next interrupt ends this loop, and nothing catches that one.
    while (native.interrupted());
    return result;
  }

  /** @param {Function} executor */
  function Promise(executor) {
    return unlessInterrupted(Reflect.construct(Native, [executor], new.target === Promise ? Native : new.target));
  }
  Promise.prototype = Native.prototype;
  for (const name of Object.getOwnPropertyNames(Native).filter((name) => typeof Native[name] === 'function')) {
    /** @param {...any} values */
    Promise[name] = function (...values) {
      return unlessInterrupted(Native[name].apply(this === Promise ? Native : this, values));
    };
  }
  return Promise;
});
