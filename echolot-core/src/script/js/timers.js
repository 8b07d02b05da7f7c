// Timers fire once the script has nothing else to do, in the order of their delays, without waiting.

(() =>
  /** @param {Run} run */
  function (run) {
    /** @type {Array<{id: number, due: number, call: () => void}>} */
    let waiting = [];
    let lastId = 0;
    let now = 0;

    run.idle.unshift(() => {
      const next = waiting.shift();
      if (!next) return false;
      now = next.due;
      try {
        next.call();
      } catch (thrown) {
        run.fail(thrown);
      }
      return true;
    });

    /** @param {Function} callback @param {number} [delay] @param {...any} values @returns {number} */
    function setTimeout(callback, delay, ...values) {
      const due = now + Math.max(Number(delay) || 0, 0);
      const after = waiting.findLastIndex((timer) => timer.due <= due);
      waiting.splice(after + 1, 0, { id: ++lastId, due, call: () => callback(...values) });
      return lastId;
    }

    return {
      setTimeout,
      /** @param {Function} callback @param {...any} values */
      setImmediate: (callback, ...values) => setTimeout(callback, 0, ...values),
      /** @param {number} id */
      clear(id) {
        waiting = waiting.filter((timer) => timer.id !== id);
      },
    };
  });
