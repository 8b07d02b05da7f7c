// Timers fire once the script has nothing else to do, in the order of their delays. Unless a run
// asks for real ones, they do so without waiting, and an interval fires once.

(/** @param {Library} library */
({ native }) =>
  /** @param {Run} run */
  function (run) {
    /** @typedef {{id: number, delay: number, repeats: boolean, call: () => void}} Timer */
    /** @type {Array<Timer & {due: number}>} */
    let waiting = [];
    let lastId = 0;
    let now = 0;
    /** @type {number | undefined} The interval that is firing for its only time, until it is cleared. */
    let cutShort;

    /** @param {Timer} timer @returns {number} */
    function schedule(timer) {
      const due = now + timer.delay;
      waiting.splice(waiting.findLastIndex((other) => other.due <= due) + 1, 0, { ...timer, due });
      return timer.id;
    }

    run.idle.unshift(() => {
      // A timer is often the time limit of a request.
      if (!waiting.length || (waiting[0].due > now && run.sends?.length)) return false;
      const next = waiting.shift();
      try {
        const waited = run.event && native.host('pause', String(next.due - now), '', '');
        now = next.due;
        if (waited && next.repeats) schedule({ ...next, delay: Math.max(next.delay, 1) });
        cutShort = run.event && !waited && next.repeats ? next.id : undefined;
        next.call();
        if (cutShort) native.log('warn', 'an interval fired only once; it repeats with `echolot run --real-timers`');
      } catch (thrown) {
        clear(next.id);
        run.fail(thrown);
      }
      return true;
    });

    /** @param {boolean} repeats @returns {(callback: any, delay?: number, ...values: any[]) => number} */
    const starter = (repeats) => (callback, delay, ...values) => {
      const whole = delay > 0 ? Math.min(Math.ceil(delay), 2 ** 31) : 0;
      return schedule({ id: ++lastId, delay: whole, repeats, call: () => typeof callback === 'function' && callback(...values) });
    };
    /** @param {number} id */
    function clear(id) {
      if (id === cutShort) cutShort = undefined;
      waiting = waiting.filter((timer) => timer.id !== id);
    }

    return {
      setTimeout: starter(false),
      setInterval: starter(true),
      /** @param {Function} callback @param {...any} values */
      setImmediate: (callback, ...values) => starter(false)(callback, 0, ...values),
      clear,
    };
  });
