// QuickJS says "not a function" or "unexpected character", and names nothing. This looks it up in
// the script's text.

(function () {
  /** A dotted name at the end of a text. After a call or an index it starts with a dot. */
  const LAST_NAME = /\.?[A-Za-z_$][\w$]*(?:\.[A-Za-z_$][\w$]*)*$/;
  const MAX_NAME = 100;

  /** @param {string} name @returns {boolean} Whether it leads from a global to a function. */
  function isFunction(name) {
    try {
      return typeof name.split('.').reduce((owner, key) => owner[key], globalThis) === 'function';
    } catch {
      return false;
    }
  }

  /**
   * The calls that may have failed, innermost first. QuickJS places an error at the name of the
   * call, or at the last thing that it evaluated among the arguments.
   * @param {string} before @param {string} after The text around that place. @returns {string[]}
   */
  function callsAt(before, after) {
    const text = before + (/^[\w$]+\s*\(/.exec(after)?.[0] ?? '');
    const names = [];
    for (let at = text.length - 1, depth = 0; at >= 0; at--) {
      if (')]}'.includes(text[at])) depth++;
      else if (depth > 0) depth -= Number('([{'.includes(text[at]));
      else if ('{;'.includes(text[at])) break;
      else if (text[at] === '(') names.push(LAST_NAME.exec(text.slice(Math.max(0, at - MAX_NAME), at).trimEnd())?.[0]);
    }
    return names.filter((name) => name && !['if', 'for', 'while', 'switch', 'return', 'function'].includes(name) && !isFunction(name));
  }

  /** @type {Array<[RegExp, string]>} What word processors, web pages and Git leave in code. */
  const STRAYS = [
    [/[\u2018\u2019\u201c\u201d]/, 'the line has a curly quote; type a straight one'],
    [/^(<{7}|>{7}) |^={7}\s*$/, 'this is a merge conflict; resolve it'],
  ];

  /** @type {Record<string, string>} What to do about a missing global. */
  const REMEDIES = {
    fetch: 'use pm.sendRequest',
    XMLHttpRequest: 'use pm.sendRequest',
    process: "use a variable, or bru.getProcessEnv in Bruno's scripts",
    ...Object.fromEntries(['bru', 'req', 'test'].map((name) => [name, "a script for Bruno begins with the line `// bruno:pre-request` or `// bruno:tests`"])),
  };

  /** The packages of which only a part is built in, by the usual name in a script. */
  const PARTLY_BUILT_IN = { _: 'lodash', lodash: 'lodash', moment: 'moment', uuid: 'uuid', xml2js: 'xml2js' };

  /** @param {string} name Such as `pm.response.describe`. @param {string} line Where it stands. @returns {string} Words that go on a message, or none. */
  function remedy(name, line) {
    const path = name.split('.').slice(0, -1);
    const owner = Object.hasOwn(PARTLY_BUILT_IN, path[0]) ? PARTLY_BUILT_IN[path[0]] : /\bmoment\b/.exec(line)?.[0];
    if (owner) return `; for all of ${owner}, run \`npm install ${owner}\` beside the collection`;
    if (!['pm', 'postman', 'insomnia', 'bru', 'req', 'res', 'CryptoJS', 'crypto', 'tv4'].includes(path[0]) || path.includes('body')) return '';
    const names = new Set();
    try {
      const owner = path.reduce((at, key) => at[key], globalThis);
      for (let at = owner; at && at !== Object.prototype && at !== Function.prototype; at = Object.getPrototypeOf(at)) {
        for (const [key, { value }] of Object.entries(Object.getOwnPropertyDescriptors(at))) if (typeof value === 'function' && key !== 'constructor') names.add(key);
      }
    } catch {
      return '';
    }
    return names.size ? `; ${path.join('.')} has ${[...names].join(', ')}` : '';
  }

  /** @param {TypeError | SyntaxError | ReferenceError} error @param {string} source @returns {string} */
  function explain(error, source) {
    if (error instanceof ReferenceError) {
      const name = /^(\w+) is not defined/.exec(error.message)?.[1];
      return Object.hasOwn(REMEDIES, name) ? `${error}; ${REMEDIES[name]}` : String(error);
    }
    const place = /^.*<input>:(\d+):(\d+)/.exec(String(error.stack));
    if (!place) return String(error);
    if (error instanceof SyntaxError) {
      const line = source.split('\n')[place[1] - 1]?.replace(/^\(async \(\) => \{/, '');
      const cause = STRAYS.find(([clue]) => clue.test(line))?.[1];
      return cause ? `${error}: ${cause}` : String(error);
    }
    // Columns count bytes: from 0 in the first line, and from 1 in the others.
    const lines = unescape(encodeURIComponent(source.toWellFormed())).split('\n', Number(place[1]));
    const line = lines.pop();
    const column = place[2] - (lines.length ? 1 : 0);
    if (error.message === 'not a function') {
      const names = callsAt([...lines, line.slice(0, column)].join('\n'), line.slice(column));
      return names.length ? `TypeError: ${names.join(' or ')} is not a function${remedy(names[0], line)}` : String(error);
    }
    const [, key, nothing] = /^cannot read property '(\w+)' of (undefined|null)$/.exec(error.message) ?? [];
    const parts = key ? line.split(new RegExp(`\\.${key}\\b`)) : [];
    const owner = parts.length === 2 && LAST_NAME.exec(parts[0].slice(-MAX_NAME))?.[0];
    return owner ? `${error}: ${owner} is ${nothing}` : String(error);
  }

  return { explain };
});
