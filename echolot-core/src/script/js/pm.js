// The `pm` object of one script.

(/** @param {Library} library */
function ({ native, load, describe }) {
  const OPERAND = /(?:[\w$.]|\([^()]*\)|\[[^[\]]*\]|'[^']*'|"[^"]*")+/.source;
  /** A function whose last statement is a comparison that nothing uses. */
  const ENDS_IN_COMPARISON = `[{;]\\s*${OPERAND}\\s*(?:[=!]==?|[<>]=?)\\s*${OPERAND}[\\s;]*\\}$`;

  /** @param {Run} run */
  function tests(run) {
    /** @type {Set<(failure?: string) => void>} The tests that have begun and not ended. */
    const open = new Set();
    run.idle.push(() => {
      for (const end of open) end('the test never ended: it did not call done, or its promise never settled');
      return false;
    });

    let count = 0;

    /**
     * @param {any} name @param {(done?: (error?: any) => void) => any} [body]
     * @param {(failure?: string) => void} [observer] Is told the verdict.
     */
    function observed(name, body, observer) {
      if (typeof body !== 'function' && body !== false) return test.skip(name), observer?.();
      count++;
      /** @param {string} [failure] */
      const end = (failure) => void (open.delete(end) && (native.test(String(name).toWellFormed(), failure, false), observer?.(failure)));
      /** @param {unknown} thrown What is thrown after `done()` fails the script. */
      const fail = (thrown) => (open.has(end) ? end(run.skipped ? undefined : describe(thrown)) : run.fail(thrown));
      const { unfinished: outer, assertions: before } = run;
      const own = (run.unfinished = new Set());
      /** @param {any} [result] */
      function finish(result) {
        if (own.size) end(load('expect').unfinishedProblem(own));
        else if (result?.[Symbol.toStringTag]?.endsWith('Generator')) end('the body of a function* never runs; remove the star');
        else if (result === false && run.assertions === before) end('the test gave false and asserted nothing; use pm.expect(…).to.be.true');
        else if (run.assertions === before && String(body).match(ENDS_IN_COMPARISON)) end('the test compares and asserts nothing; use pm.expect(…).to.equal(…)');
        else end();
      }
      open.add(end);
      try {
        const takesDone = body.length > 0;
        const result = takesDone ? body((error) => (error ? fail(error) : finish())) : body && body();
        if (typeof result?.then === 'function') result.then((/** @type {any} */ value) => takesDone || finish(value), fail);
        else if (!takesDone) finish(result);
      } catch (thrown) {
        fail(thrown);
      }
      run.unfinished = outer;
    }

    /** @param {any} name @param {(done?: (error?: any) => void) => any} [body] */
    function test(name, body) {
      observed(name, body);
      return this;
    }
    /** @param {any} name */
    test.skip = (name) => (count++, native.test(String(name).toWellFormed(), undefined, true), pm);
    test.index = () => count;
    test.observed = observed;
    return test;
  }

  const bare = () => ({
    get expect() {
      return load('expect').expect;
    },
  });

  return (/** @type {Run} */ run) => Object.assign(run.event ? new (load('postman').Pm)() : bare(), { test: tests(run) });
});
