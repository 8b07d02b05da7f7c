// The much-used methods that Postman adds to the built-in classes. realm.js installs them by name.

(/** @param {Library} library @returns {Record<string, (self: any, ...values: any[]) => any>} */
function ({ load }) {
  /** @param {number} milliseconds */
  const adder = (milliseconds) => (/** @type {Date} */ date, /** @type {number} */ count) => (date.setTime(date.getTime() + count * milliseconds), date);
  /** @param {any} rule A test, a pattern, or a value. @returns {(item: any) => boolean} */
  const matcher = (rule) => (typeof rule === 'function' ? rule : (item) => (rule instanceof RegExp ? rule.test(item) : load('lodash').isMatch(item, rule)));

  return {
    has: (text, part) => (part instanceof RegExp ? text.search(part) >= 0 : text.includes(part)),
    each: (all, visit) => load('lodash').each(all, visit),
    first: (all, count) => (count === undefined ? all[0] : all.slice(0, count)),
    last: (all, count) => (count === undefined ? all.at(-1) : all.slice(Math.max(all.length - count, 0))),
    isEmpty: (all) => all.every((/** @type {any} */ item) => item === null || item === undefined || Number.isNaN(item)),
    none: (all, rule) => !all.some(matcher(rule)),
    sum: (all, rule) => load('lodash').sumBy(all, rule),
    addDays: (date, count) => (date.setDate(date.getDate() + count), date),
    addHours: adder(3_600_000),
    addMinutes: adder(60_000),
    addSeconds: adder(1000),
  };
});
