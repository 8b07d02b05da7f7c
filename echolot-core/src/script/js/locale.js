// `toLocale…` and `localeCompare` for common locales. QuickJS's own ignore the locale and the options,
// and so give other text than Node.js. What is not known here is an error. realm.js installs them by name.

/**
 * @typedef {object} Style How a locale writes things. In a pattern, a doubled letter has two digits.
 * @property {string} date Of `y`, `M` and `d`.
 * @property {string} time Of `H` (to 23) or `h` (to 12), `m` and `s`.
 * @property {string} between What stands between the date and the time.
 * @property {string} marks Those for thousands and for decimals, if numbers are known.
 * @property {string[]} [halves] What follows a time before and after noon.
 */

(/** @param {Library} library @returns {Record<string, (self: any, ...values: any[]) => string | number>} */
function ({ native }) {
  /** @type {Record<string, Style>} */
  const STYLES = {
    'en-us': { date: 'M/d/y', time: 'h:mm:ss', between: ', ', marks: ',.', halves: ['AM', 'PM'] },
    'en-gb': { date: 'dd/MM/y', time: 'HH:mm:ss', between: ', ', marks: ',.' },
    'en-ca': { date: 'y-MM-dd', time: 'h:mm:ss', between: ', ', marks: ',.', halves: ['a.m.', 'p.m.'] },
    'en-au': { date: 'dd/MM/y', time: 'h:mm:ss', between: ', ', marks: ',.', halves: ['am', 'pm'] },
    'de-de': { date: 'd.M.y', time: 'HH:mm:ss', between: ', ', marks: '.,' },
    'fr-fr': { date: 'dd/MM/y', time: 'HH:mm:ss', between: ' ', marks: '\u202f,' },
    'pt-br': { date: 'dd/MM/y', time: 'HH:mm:ss', between: ', ', marks: '.,' },
    'ru-ru': { date: 'dd.MM.y', time: 'HH:mm:ss', between: ', ', marks: '\u00a0,' },
    'sv-se': { date: 'y-MM-dd', time: 'HH:mm:ss', between: ' ', marks: '' },
  };
  /** @type {Record<string, string>} */
  const USUAL = { default: 'en-us', en: 'en-us', de: 'de-de', fr: 'fr-fr', pt: 'pt-br', ru: 'ru-ru', sv: 'sv-se' };
  const MONTHS = 'January February March April May June July August September October November December'.split(' ');
  const DAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
  /** The common signs in Unicode's order, in which all of them precede the digits. */
  const SIGNS = '\t\n\v\f\r _-–—,;:!?.\'‘’"“”()[]{}@*/\\&#%`^+<=>|~$£€';
  /** @type {Record<string, string>} Letters that sort as others with an accent. */
  const VARIANTS = { ß: 'ss\u036f', æ: 'ae\u036f', œ: 'oe\u036f', ø: 'o\u0338', đ: 'd\u0335', ł: 'l\u0335' };
  /** The common accents, in their order. */
  const ACCENTS = '\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307';

  /** @param {any} locales @returns {string} */
  function localeOf(locales) {
    const name = String([locales].flat()[0] ?? 'default').toLowerCase();
    return USUAL[name] ?? name;
  }

  /** @param {string} what @returns {never} */
  function lacks(what) {
    throw new RangeError(`the sandbox has no ${what}; write the text from its parts`);
  }

  /** @param {object} others The options that were not read. */
  function refuse(others) {
    const [name] = Object.entries(others).find(([, value]) => value !== undefined) ?? [];
    if (name) lacks(`locale option \`${name}\``);
  }

  /** @param {string} locale @returns {Style} */
  const styleOf = (locale) => STYLES[locale] ?? lacks(`locale \`${locale}\`, only ${Object.keys(STYLES).join(', ')}`);

  /**
   * A date with the name of its month or weekday.
   * @param {Date} at @param {Record<string, string>} options @param {string} locale
   */
  function spelled(at, { weekday, year, month, day }, locale) {
    const isAmerican = locale === 'en-us';
    const isAlone = !year && !month && !day;
    const isUsual = isAlone || (['long', 'short'].includes(month) && (!weekday || (year && day)));
    if (!isUsual || weekday === 'narrow' || year === '2-digit' || (!isAmerican && locale !== 'en-gb')) lacks(`such a date in ${locale}`);
    /** @param {string} name @param {string} width */
    const cut = (name, width) => (width === 'short' ? name.slice(0, name === 'September' && !isAmerican ? 4 : 3) : name);
    const name = month && cut(MONTHS[at.getUTCMonth()], month);
    const number = day && String(at.getUTCDate()).padStart(day === '2-digit' ? 2 : 1, '0');
    const parts = isAmerican ? [name, number && year ? `${number},` : number] : [number, name];
    const date = [...parts, year && at.getUTCFullYear()].filter(Boolean).join(' ');
    return [weekday && cut(DAYS[at.getUTCDay()], weekday), date].filter(Boolean).join(', ');
  }

  /** @param {'date' | 'time' | 'both'} kind What it shows unless the options choose. */
  const dateWriter = (kind) => (/** @type {Date} */ date, /** @type {any} */ locales, /** @type {any} */ options = {}) => {
    if (Number.isNaN(date.getTime())) return 'Invalid Date';
    let { timeZone, hour12, weekday, year, month, day, hour, minute, second, ...others } = options;
    refuse(others);
    const locale = localeOf(locales);
    const style = styleOf(locale);
    const [namesDate, namesTime] = [weekday || year || month || day, hour || minute || second];
    if (kind === 'date' ? !namesDate : kind === 'both' && !namesDate && !namesTime) year = month = day = 'numeric';
    if (kind === 'time' ? !namesTime : kind === 'both' && !namesDate && !namesTime) hour = minute = second = 'numeric';
    const offset = timeZone ? Number(native.compute('zoneOffset', [String(timeZone), String(date.getTime())])) : -60 * date.getTimezoneOffset();
    const at = new Date(date.getTime() + offset * 1000);
    const hours = at.getUTCHours();
    /** @type {Record<string, number>} */
    const values = { y: at.getUTCFullYear(), M: at.getUTCMonth() + 1, d: at.getUTCDate(), H: hours, h: hours % 12 || 12, k: hours || 24, m: at.getUTCMinutes(), s: at.getUTCSeconds() };
    /** @type {Record<string, string>} */
    const widths = { M: month, d: day, h: hour };
    /** @param {string} pattern */
    const filled = (pattern) => pattern.replace(/([a-z])\1?/gi, (run, letter) => String(values[letter]).padStart(widths[letter] === '2-digit' ? 2 : run.length, '0'));

    const parts = [];
    if (weekday || ['long', 'short'].includes(month)) {
      if (hour) lacks('such a date together with a time');
      parts.push(spelled(at, { weekday, year, month, day }, locale));
    } else if (year || month || day) {
      if (year !== 'numeric' || !day || month !== day) lacks(`such a date in ${locale}`);
      parts.push(filled(style.date));
    }
    if (hour || minute || second) {
      if (!hour || !minute || (hour12 && !style.halves)) lacks(`such a time in ${locale}`);
      const halves = hour12 === false ? undefined : style.halves;
      const usual = hour === 'numeric' && minute === '2-digit' ? style.time.replace('HH', 'H') : style.time;
      const pattern = style.halves && !halves ? 'kk:mm:ss' : usual;
      parts.push(filled(second ? pattern : pattern.slice(0, -3)) + (halves ? ` ${halves[Number(hours >= 12)]}` : ''));
    }
    return parts.join(style.between);
  };

  /** @param {number} number @param {any} locales @param {any} options */
  function writeNumber(number, locales, { minimumIntegerDigits = 1, minimumFractionDigits: least = 0, maximumFractionDigits: most = Math.max(least, 3), useGrouping = true, ...others } = {}) {
    refuse(others);
    const [thousands, point] = styleOf(localeOf(locales)).marks || lacks(`numbers in ${localeOf(locales)}`);
    if (!Number.isFinite(+number)) return String(number).replace('Infinity', '∞');
    // The digits that the number is written with are rounded, and not its binary value.
    const [digits, exponent] = Math.abs(number).toExponential().replace('.', '').split('e');
    const shift = Number(exponent) + 1 - digits.length + most;
    const unit = 10n ** BigInt(Math.abs(shift));
    const scaled = shift >= 0 ? BigInt(digits) * unit : (BigInt(digits) + unit / 2n) / unit;
    const text = String(scaled).padStart(most + minimumIntegerDigits, '0');
    const whole = text.slice(0, text.length - most);
    const fraction = text.slice(whole.length).replace(/0+$/, '').padEnd(least, '0');
    const sign = number < 0 || Object.is(+number, -0) ? '-' : '';
    return sign + (useGrouping ? whole.replace(/\B(?=(\d{3})+$)/g, thousands) : whole) + (fraction && point + fraction);
  }

  /** @param {string} a @param {string} b */
  const order = (a, b) => (a < b ? -1 : Number(a > b));

  /** Letters decide first, then accents, then case. @param {string} self @param {any} other @param {any} locales @param {any} options */
  function compare(self, other, locales, { numeric = false, sensitivity = 'variant', ...others } = {}) {
    refuse(others);
    const texts = [String(self), String(other)].map((text) => text.normalize('NFD'));
    if (!/^(en|de|fr|pt|it|nl|id|ru)\b/.test(localeOf(locales)) && /[^\0-\x7f]/.test(texts.join(''))) lacks(`order of letters in ${localeOf(locales)}`);
    const accented = texts.map((text) => {
      const lower = text.toLowerCase().replace(/[ßæœøđł]/g, (letter) => VARIANTS[letter]).replaceAll('и\u0306', 'й');
      const counted = numeric ? lower.replace(/0*(\d+)/g, (_, digits) => String(digits.length).padStart(4, '0') + digits) : lower;
      return counted.replace(/[^a-z\d]/g, (sign) => {
        if (SIGNS.includes(sign)) return String.fromCharCode(SIGNS.indexOf(sign));
        return ACCENTS.includes(sign) ? String.fromCharCode(0x300 + ACCENTS.indexOf(sign)) : sign;
      });
    });
    /** @param {string} text */
    const bare = (text) => text.replace(/[\u0300-\u036f]/g, '');
    /** @param {string} text */
    const accents = (text) => text.replace(/[^\u0300-\u036f]/g, ' ');
    /** @param {string} text */
    const cases = (text) => text.replace(/\P{L}/gu, '').replace(/./gu, (letter) => (letter === letter.toLowerCase() ? '0' : '1'));
    return (
      order(bare(accented[0]), bare(accented[1])) ||
      (['accent', 'variant'].includes(sensitivity) ? order(accents(accented[0]), accents(accented[1])) : 0) ||
      (['case', 'variant'].includes(sensitivity) ? order(cases(texts[0]), cases(texts[1])) : 0)
    );
  }

  return {
    'Date.toLocaleString': dateWriter('both'),
    'Date.toLocaleDateString': dateWriter('date'),
    'Date.toLocaleTimeString': dateWriter('time'),
    'Number.toLocaleString': writeNumber,
    'Array.toLocaleString': (list, ...values) => list.map((/** @type {any} */ it) => it?.toLocaleString(...values) ?? '').join(','),
    'String.localeCompare': compare,
  };
});
