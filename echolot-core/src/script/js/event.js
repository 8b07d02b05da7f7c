// Runs the pre-request or test scripts of one send, each after the one before has nothing left to do.

(/** @param {Library} library */
function ({ native, load, describe, lineOf }) {
  /**
   * @param {Run} run
   * @param {string[]} parts The event's name, then the file name and the code of each script.
   * @param {(code: string) => () => Promise<any>} compile
   * @returns {Promise<void>}
   */
  return function (run, [event, ...parts], compile) {
    const { promise, resolve } = Promise.withResolvers();
    let file = '';
    let code = '';
    let stage;
    let waiting = false;
    run.event = event;
    /** @type {Step[]} */
    let steps = [];
    for (let at = 0; at < parts.length; at += 2) steps.push({ file: parts[at], code: parts[at + 1] });
    const bruno = steps.some((step) => step.code.includes('// bruno:')) ? load('bruno') : undefined;
    if (bruno) steps = bruno.order(steps);
    const leave = bruno?.enter(run);
    run.above = () => (file.includes('_folder.') ? pm.info.requestId.split('/').length - file.split('/').length + 1 : 0);

    run.fail = (thrown) => {
      run.unfinished.clear();
      if (run.skipped) return;
      const line = lineOf(thrown, code);
      const problem = `${line ? `line ${line}: ` : ''}${describe(thrown)}`;
      // Bruno runs the scripts of a stage as one, which an error ends.
      if (stage) steps = steps.filter((step) => step.stage !== stage);
      if (event === 'test') return native.test(file, problem, false);
      native.host('fail', `${file}: ${problem}`, '', '');
      steps.length = run.idle.length = 0;
    };

    run.next = () => {
      if (waiting) run.fail('the script waits for a promise that never settles');
      waiting = false;
      if (run.unfinished.size) native.test(file, load('expect').unfinishedProblem(run.unfinished), false);
      run.unfinished.clear();
      for (const [name, passed] of Object.entries(run.globals.get('tests') ?? {})) {
        native.test(name.toWellFormed(), passed ? undefined : `expected ${passed} to be truthy`, false);
      }
      run.globals.delete('tests');
      const more = steps.length > 0 && !run.skipped;
      if (more) ({ file, code, stage } = steps.shift());
      try {
        if (more) {
          const script = compile(code);
          waiting = true;
          script().then(
            () => (waiting = false),
            (thrown) => ((waiting = false), run.fail(thrown)),
          );
        } else {
          run.next = undefined;
          resolve();
          leave?.();
          if (!run.skipped) run.commit?.();
        }
      } catch (thrown) {
        run.fail(thrown);
      }
      return true;
    };
    return promise;
  };
});
