// `console`, whose lines go to the outcome of the script.

(/** @param {Library} library */
function ({ native, load }) {
  /** @param {any} value @returns {string} */
  const text = (value) => (typeof value === 'string' ? value : load('values').show(value));

  /** @param {any[]} values The first may be a format with `%s`, `%d`, `%o` and the like. */
  function line(values) {
    if (typeof values[0] === 'string' && values.length > 1) {
      values[0] = values[0].replace(/%[sdifoOj]/g, (mark) => (values.length > 1 ? text(values.splice(1, 1)[0]) : mark));
    }
    return values.map(text).join(' ').toWellFormed();
  }

  /** @param {string} level @returns {(...values: any[]) => void} */
  const writer = (level) => (...values) => native.log(level, line(values));

  function create() {
    /** @type {Record<string, (...values: any[]) => void>} */
    const console = {};
    for (const level of ['log', 'info', 'warn', 'error', 'debug']) console[level] = writer(level);
    for (const name of ['dir', 'table', 'trace', 'group', 'groupCollapsed', 'count']) console[name] = console.log;
    for (const name of ['clear', 'groupEnd', 'time', 'timeEnd', 'timeLog', 'countReset']) console[name] = () => {};
    console.assert = (holds, ...values) => void (holds || console.error('Assertion failed:', ...values));
    return console;
  }

  return { create, line };
});
