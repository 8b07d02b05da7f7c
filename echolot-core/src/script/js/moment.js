// The part of moment that request scripts use, in English and without named time zones.

/** @typedef {number[]} Fields Year, month from 0, day, hour, minute, second and millisecond. */

(function () {
  const MONTHS = 'January February March April May June July August September October November December'.split(' ');
  const DAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
  const FIELDS = ['year', 'month', 'day', 'hour', 'minute', 'second', 'millisecond'];
  const FIRST = [0, 0, 1, 0, 0, 0, 0];
  const DAY = 864e5;
  /** @type {Record<string, string>} */
  const SHORT = { y: 'year', Q: 'quarter', M: 'month', w: 'week', W: 'isoweek', d: 'day', D: 'day', date: 'day', h: 'hour', m: 'minute', s: 'second', ms: 'millisecond' };
  /** @type {Record<string, number>} */
  const IN_MONTHS = { year: 12, quarter: 3, month: 1 };
  /** @type {Record<string, number>} */
  const IN_MILLISECONDS = { week: 7 * DAY, isoweek: 7 * DAY, day: DAY, hour: 36e5, minute: 6e4, second: 1e3, millisecond: 1 };
  /** @type {Record<string, string>} */
  const NAMED = { LT: 'h:mm A', LTS: 'h:mm:ss A', L: 'MM/DD/YYYY', LL: 'MMMM D, YYYY', LLL: 'MMMM D, YYYY h:mm A', LLLL: 'dddd, MMMM D, YYYY h:mm A' };
  const TOKENS = String.raw`\[[^\]]*\]|LTS?|L{1,4}|Y{6}|YYYY|YY|yyyy|GGGG|DDDo|[MQDdwW]o|M{1,4}|D{1,4}|d{1,4}|S{1,9}|([HhkmsZWz])\1?|[^]`;
  const ISO = /^(\d{4})(?:-?(\d\d)(?:-?(\d\d)(?:[T ](\d\d)(?::?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)?\s*(Z|[+-]\d\d(?::?\d\d)?)?)?)?)?$/;
  const ISO_8601 = () => {};

  /** @param {string} name @returns {string} */
  function unitOf(name) {
    const unit = SHORT[name] ?? String(name).toLowerCase().replace(/s$/, '');
    if (!(unit in IN_MONTHS || unit in IN_MILLISECONDS)) throw new RangeError(`moment has no unit '${name}'`);
    return unit;
  }
  /** @param {string} format @returns {string[]} */
  const tokensOf = (format) => (format.match(new RegExp(TOKENS, 'g')) ?? []).flatMap((token) => (NAMED[token] ? tokensOf(NAMED[token]) : token));
  /** @param {number} number @param {number} digits */
  const pad = (number, digits) => String(number).padStart(digits, '0');
  /** @param {number} year @param {number} month */
  const daysIn = (year, month) => new Date(Date.UTC(year, month + 1, 0)).getUTCDate();
  /** @param {Fields} fields @param {?number} offset Minutes east of UTC, or null for local time. */
  const timeOf = (fields, offset) => (offset === null ? +new Date(...fields) : Date.UTC(...fields) - offset * 6e4);
  /** @param {string} zone Such as `Z` or `+05:30`. @returns {number} */
  function minutesOf(zone) {
    const [, sign, hours = 0, minutes = 0] = /([+-])(\d\d):?(\d\d)?/.exec(zone) ?? [];
    return (sign === '-' ? -1 : 1) * (hours * 60 + Number(minutes));
  }
  /** @param {Fields} fields @param {?number} offset @returns {number} NaN for a day or time that does not exist. */
  function checked(fields, offset) {
    const highest = [Infinity, 11, daysIn(fields[0], fields[1]), fields.slice(4).some(Boolean) ? 23 : 24, 59, 59, 999];
    return fields.every((value, at) => value >= FIRST[at] && value <= highest[at]) ? timeOf(fields, offset) : NaN;
  }

  /** @param {string} text @param {?number} offset @returns {number | undefined} */
  function readIso(text, offset) {
    const found = ISO.exec(text);
    if (!found) return undefined;
    const [, year, month = 1, day = 1, hour = 0, minute = 0, second = 0, fraction = '0', zone] = found;
    return checked([year, month - 1, day, hour, minute, second, fraction.padEnd(3, '0').slice(0, 3)].map(Number), zone ? minutesOf(zone) : offset);
  }

  /** @param {string} text @param {string} format @param {boolean} strict @param {?number} offset @returns {number} */
  function readAs(text, format, strict, offset) {
    /** @type {Array<number | undefined>} */
    const fields = [];
    let half = '';
    for (const token of tokensOf(format)) {
      const [letter, length] = [token[0], token.length];
      const at = { Y: 0, y: 0, M: 1, D: 2, H: 3, h: 3, m: 4, s: 5, S: 6 }[letter];
      const isName = letter === 'd' || (letter === 'M' && length > 2);
      if (/^(DDD|[QEeWwGgk]|d.?$)/.test(token)) throw new RangeError(`moment cannot read the token ${token} here`);
      const digits = token === 'Do' ? /\d\d?\w\w/ : new RegExp(`\\d{${strict ? length : 1},${letter === 'S' ? 9 : Math.max(length, 2)}}`);
      const pattern = isName ? /[a-z]+/i : at === undefined ? { A: /[ap]m/i, a: /[ap]m/i, Z: /Z|[+-]\d\d:?\d\d/, X: /-?[\d.]+/, x: /-?\d+/ }[letter] : digits;
      const literal = letter === '[' ? token.slice(1, -1) : token;
      const found = pattern ? pattern.exec(text) : text.includes(literal) && Object.assign([literal], { index: text.indexOf(literal) });
      if (strict && found?.index !== 0) return NaN;
      if (!found) continue;
      const [piece] = found;
      text = text.slice(found.index + piece.length);
      if (letter === 'X' || letter === 'x') return piece * (letter === 'X' ? 1e3 : 1);
      if (letter === 'Z') offset = minutesOf(piece);
      else if (/^a$/i.test(token)) half = piece[0].toLowerCase();
      else if (letter === 'M') fields[1] = isName ? MONTHS.findIndex((name) => name.toLowerCase().startsWith(piece.toLowerCase())) : piece - 1;
      else if (letter === 'S') fields[6] = Number(piece.padEnd(3, '0').slice(0, 3));
      else if (at === 0 && piece.length === 2) fields[0] = Number(piece) + (piece > 68 ? 1900 : 2000);
      else if (at !== undefined) fields[at] = parseInt(piece, 10);
    }
    if (!fields.length || (strict && text)) return NaN;
    if (half) fields[3] = (fields[3] % 12) + (half === 'p' ? 12 : 0);
    const [today, first] = [new Moment(Date.now(), offset).toArray(), fields.findIndex((value) => value !== undefined)];
    return checked(FIRST.map((lowest, at) => fields[at] ?? (at < Math.min(first, 3) ? today[at] : lowest)), offset);
  }

  /** @param {?number} offset @param {any} [given] @param {any} [format] @param {...any} more A locale, and `true` to be strict. */
  function make(offset, given, format, ...more) {
    /** @param {any} format @returns {number} */
    function time(format) {
      if (Array.isArray(format)) return format.map(time).find((one) => !Number.isNaN(one)) ?? NaN;
      if (given === null || given instanceof Date || given instanceof Moment) return given === null ? NaN : +given;
      if (format === ISO_8601 || format === true) return readIso(String(given), offset) ?? NaN;
      if (format) return readAs(String(given), format, more.includes(true), offset);
      if (Array.isArray(given)) return checked(FIRST.map((lowest, at) => given[at] ?? lowest), offset);
      if (typeof given === 'object') throw new TypeError('moment takes text, a number, a date or an array here');
      return typeof given === 'string' ? (readIso(given, offset) ?? Date.parse(given)) : (given ?? Date.now());
    }
    return given instanceof Moment && offset === null ? given.clone() : new Moment(time(format), offset);
  }

  class Moment {
    #time;
    #offset;

    /** @param {number} time @param {?number} offset */
    constructor(time, offset) { [this.#time, this.#offset] = [time, offset]; }

    /** A date whose UTC fields are what the clock shows. */
    #clock() { return new Date(this.#time + this.utcOffset() * 6e4); }
    /** @param {(fields: Fields) => void} change */
    #edit(change) {
      const fields = this.toArray();
      change(fields);
      this.#time = timeOf(fields, this.#offset);
      return this;
    }

    valueOf() { return this.#time; }
    unix() { return Math.floor(this.#time / 1e3); }
    isValid() { return !Number.isNaN(this.#time); }
    clone() { return new Moment(this.#time, this.#offset); }
    toDate() { return new Date(this.#time); }
    toJSON() { return this.toISOString(); }
    toString() { return this.format('ddd MMM DD YYYY HH:mm:ss [GMT]ZZ'); }
    /** @param {boolean} [keepOffset] */
    toISOString(keepOffset) { return keepOffset ? this.format('YYYY-MM-DDTHH:mm:ss.SSSZ') : this.toDate().toJSON(); }
    /** @returns {Fields} */
    toArray() {
      const clock = this.#clock();
      return ['FullYear', 'Month', 'Date', 'Hours', 'Minutes', 'Seconds', 'Milliseconds'].map((name) => clock[`getUTC${name}`]());
    }

    /** @param {boolean} [keepClock] */
    utc(keepClock) { return this.utcOffset(0, keepClock); }
    local() { return (this.#offset = null), this; }
    /** @param {number | string} [offset] @param {boolean} [keepClock] @returns {any} */
    utcOffset(offset, keepClock) {
      if (offset === undefined) return this.#offset ?? 0 - this.toDate().getTimezoneOffset();
      const fields = this.toArray();
      this.#offset = typeof offset === 'string' ? minutesOf(offset) : offset * (Math.abs(offset) < 16 ? 60 : 1);
      if (keepClock) this.#time = timeOf(fields, this.#offset);
      return this;
    }

    /** @param {number} [day] From 0 for Sunday. @returns {any} */
    day(day) { return day === undefined ? this.#clock().getUTCDay() : this.add(day - this.day(), 'd'); }
    /** @param {number} [day] From 1 for Monday. @returns {any} */
    isoWeekday(day) { return day === undefined ? this.day() || 7 : this.add(day - this.isoWeekday(), 'd'); }
    isoWeek() { return Math.ceil(this.clone().isoWeekday(4).dayOfYear() / 7); }
    dayOfYear() { return this.diff(this.clone().startOf('y'), 'd') + 1; }
    quarter() { return Math.floor(this.month() / 3) + 1; }
    daysInMonth() { return daysIn(this.year(), this.month()); }
    /** @param {string} name */
    get(name) { return this[name === 'D' ? 'date' : name in this ? name : unitOf(name)](); }
    /** @param {string | Record<string, number>} name @param {number} [value] @returns {this} */
    set(name, value) {
      if (typeof name === 'object') Object.entries(name).forEach((pair) => this.set(...pair));
      else this[name === 'D' ? 'date' : name in this ? name : unitOf(name)](value);
      return this;
    }

    static {
      for (const [at, field] of FIELDS.entries()) {
        const name = field === 'day' ? 'date' : field;
        /** @this {Moment} @param {number} [value] */
        this.prototype[name] = this.prototype[`${name}s`] = function (value) {
          if (value === undefined) return this.toArray()[at];
          return at < 2 ? this.add(value - this.toArray()[at], field) : this.#edit((fields) => (fields[at] = Number(value)));
        };
      }
    }

    /** @param {any} amount A number, or numbers by unit. @param {any} [name] @returns {this} */
    add(amount, name = 'ms') { return this.#move(1, amount, name); }
    /** @param {any} amount @param {any} [name] @returns {this} */
    subtract(amount, name = 'ms') { return this.#move(-1, amount, name); }
    /** @param {number} sign @param {any} amount @param {any} name @returns {this} */
    #move(sign, amount, name) {
      if (typeof amount === 'object' && amount) {
        /** @param {string} name */
        const size = (name) => IN_MILLISECONDS[unitOf(name)] ?? 31 * DAY;
        return Object.keys(amount).sort((a, b) => size(b) - size(a)).reduce((moved, unit) => moved.#move(sign, amount[unit], unit), this);
      }
      if (!Number.isNaN(Number(name))) [amount, name] = [name, amount];
      const [unit, count] = [unitOf(name), sign * (Number(amount) || 0)];
      /** @param {number} number */
      const whole = (number) => Math.sign(number) * Math.round(Math.abs(number));
      if (IN_MILLISECONDS[unit] < DAY) return (this.#time += count * IN_MILLISECONDS[unit]), this;
      return this.#edit((fields) => {
        if (unit in IN_MONTHS) fields[2] = Math.min(fields[2], daysIn(fields[0], (fields[1] += whole(count * IN_MONTHS[unit]))));
        else fields[2] += whole((count * IN_MILLISECONDS[unit]) / DAY);
      });
    }

    /** @param {string} name @returns {this} */
    startOf(name) {
      const unit = unitOf(name);
      if (unit === 'week' || unit === 'isoweek') return (unit === 'week' ? this.day(0) : this.isoWeekday(1)).startOf('d');
      if (unit === 'quarter') return this.startOf('M').subtract(this.month() % 3, 'M');
      if (IN_MILLISECONDS[unit] < DAY) return this.subtract(((this.#clock() % IN_MILLISECONDS[unit]) + IN_MILLISECONDS[unit]) % IN_MILLISECONDS[unit]);
      const kept = FIELDS.indexOf(unit) + 1;
      return this.#edit((fields) => fields.splice(kept, 7, ...FIRST.slice(kept)));
    }
    /** @param {string} name */
    endOf(name) { return this.startOf(name).add(1, name).subtract(1); }

    /** @param {any} given @param {string} [name] @param {boolean} [exact] @returns {number} */
    diff(given, name = 'ms', exact = false) {
      const [other, unit] = [make(this.#offset, given), unitOf(name)];
      const shift = IN_MILLISECONDS[unit] >= DAY ? (this.utcOffset() - other.utcOffset()) * 6e4 : 0;
      const count = unit in IN_MONTHS ? monthsBetween(other, this) / IN_MONTHS[unit] : (this - other + shift) / IN_MILLISECONDS[unit];
      return (exact ? count : Math.trunc(count)) + 0;
    }
    /** @param {any} [other] @param {string} [unit] */
    isBefore(other, unit) { return +(unit ? this.clone().endOf(unit) : this) < +make(null, other); }
    /** @param {any} [other] @param {string} [unit] */
    isAfter(other, unit) { return +(unit ? this.clone().startOf(unit) : this) > +make(null, other); }
    /** @param {any} [other] @param {string} [unit] */
    isSame(other, unit) { return this.isValid() && make(null, other).isValid() && !this.isBefore(other, unit) && !this.isAfter(other, unit); }
    /** @param {any} [other] @param {string} [unit] */
    isSameOrBefore(other, unit) { return this.isSame(other, unit) || this.isBefore(other, unit); }
    /** @param {any} [other] @param {string} [unit] */
    isSameOrAfter(other, unit) { return this.isSame(other, unit) || this.isAfter(other, unit); }
    /** @param {any} from @param {any} to @param {string} [unit] @param {string} [ends] Such as `[)`. */
    isBetween(from, to, unit, ends = '()') {
      return this[ends[0] === '(' ? 'isAfter' : 'isSameOrAfter'](from, unit) && this[ends[1] === ')' ? 'isBefore' : 'isSameOrBefore'](to, unit);
    }

    /** @param {string} [format] @returns {string} */
    format(format) {
      if (!this.isValid()) return 'Invalid date';
      const [year, month, date, hour, minute, second, millisecond] = this.toArray();
      const offset = this.utcOffset();
      /** @param {string} token @returns {string | number} */
      const piece = (token) => {
        const [letter, length] = [token[0], token.length];
        if (token === 'Do') return date + ((Math.floor(date / 10) !== 1 && ['st', 'nd', 'rd'][(date % 10) - 1]) || 'th');
        if (letter === '[' && length > 1) return token.slice(1, -1);
        if (/^.+o$|^[wgGlN]$/.test(token)) throw new RangeError(`moment cannot write the token ${token} here`);
        if (letter === 'M' && length > 2) return MONTHS[month].slice(0, length === 3 ? 3 : 9);
        if (letter === 'd' && length > 1) return DAYS[this.day()].slice(0, length === 4 ? 9 : length);
        if (letter === 'D' && length > 2) return pad(this.dayOfYear(), length === 4 ? 3 : 1);
        if (letter === 'S') return pad(millisecond, 3).padEnd(length, '0').slice(0, length);
        if (letter === 'Z') return `${offset < 0 ? '-' : '+'}${pad(Math.floor(Math.abs(offset) / 60), 2)}${length > 1 ? '' : ':'}${pad(Math.abs(offset) % 60, 2)}`;
        if (letter === 'z') return this.#offset === null ? '' : 'UTC';
        if (letter === 'A' || letter === 'a') return { A: ['AM', 'PM'], a: ['am', 'pm'] }[letter][Number(hour > 11)];
        /** @type {Record<string, () => number>} */
        const numbers = {
          Y: () => (length === 2 ? year % 100 : year), y: () => year, M: () => month + 1, D: () => date, H: () => hour, h: () => hour % 12 || 12, k: () => hour || 24,
          m: () => minute, s: () => second, d: () => this.day(), e: () => this.day(), E: () => this.isoWeekday(), Q: () => this.quarter(),
          W: () => this.isoWeek(), G: () => this.clone().isoWeekday(4).year(), X: () => this.unix(), x: () => this.#time,
        };
        return numbers[letter] ? pad(numbers[letter](), length) : token;
      };
      return tokensOf(format || `YYYY-MM-DDTHH:mm:ss${this.#offset === 0 ? '[Z]' : 'Z'}`).map(piece).join('');
    }
  }

  /** @param {Moment} from @param {Moment} to @returns {number} With the fraction of the month in which it ends. */
  function monthsBetween(from, to) {
    if (from.date() > to.date()) return 0 - monthsBetween(to, from);
    const whole = (to.year() - from.year()) * 12 + to.month() - from.month();
    /** @param {number} months */
    const back = (months) => +to.clone().subtract(months, 'M');
    const rest = back(whole) - from;
    return whole + rest / Math.abs(back(whole) - back(whole + (rest > 0 ? 1 : -1)));
  }

  const moment = Object.assign((/** @type {any[]} */ ...given) => make(null, ...given), {
    utc: (/** @type {any[]} */ ...given) => make(0, ...given),
    unix: (/** @type {number} */ seconds) => make(null, seconds * 1e3),
    now: () => Date.now(),
    isMoment: (/** @type {any} */ value) => value instanceof Moment,
    ISO_8601,
  });
  return { moment, Moment };
});
