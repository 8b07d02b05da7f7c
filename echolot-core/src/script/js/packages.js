// Finds and runs the collection's own files and the packages in its node_modules, as CommonJS.
// Paths are relative to the collection's directory. The host reads them, under the rules for files.

/** @typedef {{exports: any, id: string}} Module */

(/** @param {Library} library */
function ({ native, load, current }) {
  const { path } = load('node');
  /** How many directories above the collection's are searched for node_modules. */
  const MAX_PARENTS = 4;
  const NODE_ONLY = /^(node:.*|fs|fs\/promises|os|net|tls|https?|http2|dns|child_process|worker_threads|zlib|vm|process|module)$/;

  /** @param {string} file @returns {string | undefined} */
  function read(file) {
    const texts = (current().files ??= new Map());
    try {
      if (!texts.has(file)) texts.set(file, load('postman').host('module', file));
    } catch (error) {
      // The search goes on, and this is said if it finds nothing.
      current().refusal = error;
    }
    return texts.get(file);
  }

  /** @param {string} base @returns {string | undefined} */
  const fileAt = (base) => ['', '.js', '.cjs', '.json', '/index.js', '/index.json'].map((ending) => path.normalize(base + ending)).find((file) => /\.(c?js|json)$/.test(file) && read(file) !== undefined);

  /** @param {any} entry A value of `exports` in package.json. @returns {string | undefined} Its file for `require`. */
  function target(entry) {
    if (typeof entry !== 'object' || !entry) return entry ?? undefined;
    const choices = Array.isArray(entry) ? entry : ['require', 'browser', 'node', 'default'].map((condition) => entry[condition]);
    const files = choices.map(target).filter(Boolean);
    return files.find((file) => !/\.mjs$|\besm\b/.test(file)) ?? files[0];
  }

  /** @param {string} directory @param {string} [inner] Such as `/locale/de`. @returns {string | undefined} */
  function entryOf(directory, inner = '') {
    const { exports, main, browser } = JSON.parse(read(path.join(directory, 'package.json')) ?? '{}');
    const pattern = Object.keys(Object(exports)).find((key) => key.endsWith('*') && `.${inner}`.startsWith(key.slice(0, -1)));
    const exported = target(exports?.[`.${inner}`] ?? (inner ? undefined : exports)) ?? (pattern && target(exports[pattern])?.replace('*', inner.slice(pattern.length - 2)));
    const wanted = [exported, ...(inner ? [inner] : [browser, main, 'index.js'])].filter((one) => typeof one === 'string');
    return wanted.values().map((one) => fileAt(path.join(directory, one))).find(Boolean);
  }

  /** @param {string} name @param {string} from A directory. @returns {string | undefined} */
  function resolve(name, from) {
    if (/^\.\.?(\/|$)|^\//.test(name)) {
      const base = path.resolve(from, name);
      return fileAt(base) ?? entryOf(base);
    }
    const [, owner, inner] = /^((?:@[^/]+\/)?[^/]*)(.*)$/s.exec(name);
    for (let directory = from; !directory.startsWith('../'.repeat(MAX_PARENTS)) && directory !== '/'; directory = path.join(directory, '..')) {
      const file = entryOf(path.join(directory, 'node_modules', owner), inner);
      if (file) return file;
    }
    // Bruno finds the collection's own files without `./` too.
    return fileAt(name);
  }

  /** @param {string} file @returns {(...values: any[]) => void} */
  function compile(file) {
    const code = read(file).replace(/^\ufeff?(#!.*)?/, '');
    if (file.endsWith('.json')) return (_, __, module) => (module.exports = JSON.parse(code));
    try {
      return native.evaluateFile(`(function (exports, require, module, __filename, __dirname, process, global) { return function () {${code}\n}.call(exports); })`, file);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      const isModule = /^\s*(import|export)[\s{*]/m.test(code);
      throw new Error(isModule ? `${file} is an ES module, and require loads CommonJS; use module.exports, or a version of the package that does` : `${file}: ${error}`);
    }
  }

  /** @param {string} name @param {string} from @returns {Module | undefined} */
  function find(name, from) {
    const file = resolve(name, from);
    if (file === undefined) return undefined;
    const modules = (current().modules ??= new Map());
    const key = `file:${file}`;
    if (modules.has(key)) return modules.get(key);
    const module = { exports: {}, id: file };
    const directory = path.dirname(file);
    // A package gets the versions that it was installed with, and not our parts of them.
    const installed = (/** @type {string} */ other) => (file.includes('node_modules/') ? find(other, directory)?.exports : undefined);
    const inner = (/** @type {string} */ other) => installed(other) ?? load('modules').builtIn(other) ?? require(other, directory);
    const process = { env: {}, browser: true, version: '', versions: {}, cwd: () => '.', nextTick: (/** @type {Function} */ call, /** @type {any[]} */ ...values) => queueMicrotask(() => call(...values)) };
    modules.set(key, module);
    try {
      compile(file)(module.exports, inner, module, file, directory, process, globalThis);
    } catch (error) {
      modules.delete(key);
      throw error;
    }
    return module;
  }

  /** @param {string} name @param {string} from @returns {any} */
  function require(name, from) {
    current().refusal = undefined;
    const module = find(name, from);
    if (module) return module.exports;
    if (current().refusal) throw current().refusal;
    if (/^[./]/.test(name)) throw new Error(`there is no module '${name}'; a script finds .js, .cjs and .json files from the collection's directory`);
    if (NODE_ONLY.test(name)) throw new Error(`there is no module '${name}'; it belongs to Node.js, and scripts have no files, sockets or processes. Use a data file, or sendRequest`);
    const owner = /^(?:@[^/]+\/)?[^/]*/.exec(name)[0];
    throw new Error(`there is no module '${name}'; if it is pure JavaScript, run \`npm install ${owner}\` beside the collection. Built in are ${load('modules').names.join(', ')}`);
  }

  return { find, require };
});
