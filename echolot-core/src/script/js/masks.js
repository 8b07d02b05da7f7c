// Keeps a script from computing on masks: reading one fails it, and passing it along does not.

(/** @param {Library} library */
function ({ current }) {
  const MASK = /••••••|\[hidden\]/;

  /**
   * @param {object} global @param {string[]} names The globals that hold masked values.
   * @returns {() => void} Ends the watch, so that the script's result can be written.
   */
  return function watch(global, names) {
    let watching = true;

    /** @param {any} owner @param {string} key @param {string} place */
    function guard(owner, key, place) {
      const value = owner[key];
      if (typeof value === 'object' && value !== null) {
        const isList = Array.isArray(value);
        for (const child of Object.keys(value)) guard(value, child, isList ? `${place}[${child}]` : `${place}.${child}`);
      } else if (typeof value === 'string' && MASK.test(value)) {
        Object.defineProperty(owner, key, {
          get() {
            if (!watching) return value;
            const error = new Error(
              `${place} is masked, and a flow computes on that only once the user has permitted it (echolot flow permit)`,
            );
            current().fail(error);
            throw error;
          },
          set(next) {
            Object.defineProperty(owner, key, { value: next, writable: true });
          },
        });
      }
    }

    for (const name of names) guard(global, name, name);
    return () => void (watching = false);
  };
});
