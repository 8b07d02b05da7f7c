// `require`: the built-in modules, and else the collection's files and packages.

(/** @param {Library} library */
function ({ load, current }) {
  function uuid() {
    const { uuid: v4 } = load('bytes');
    const validate = (/** @type {any} */ text) => /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text);
    const own = Object.assign(() => v4(), { v4, validate, version: (/** @type {string} */ text) => parseInt(text[14], 16), NIL: '00000000-0000-0000-0000-000000000000' });
    return withInstalled('uuid', own);
  }

  /**
   * Our part of a package. For anything else, the whole package is loaded if it is installed.
   * @param {string} name @param {any} own @returns {any}
   */
  function withInstalled(name, own) {
    const installed = () => load('packages').find(name, '.')?.exports;
    /** @param {any[]} values */
    function call(values) {
      const whole = typeof own === 'function' ? own : installed();
      if (!whole) throw new TypeError(`chains need all of ${name}; run \`npm install ${name}\` beside the collection`);
      return whole(...values);
    }
    return new Proxy(() => {}, {
      get: (_, key) => (key in own || typeof key === 'symbol' || key === 'then' ? own[key] : installed()?.[key]),
      apply: (_, __, values) => call(values),
    });
  }

  /** @type {Record<string, () => any>} */
  const MODULES = {
    ajv: () => load('schemas').Ajv,
    'ajv-formats': () => (/** @type {any} */ ajv) => ajv,
    assert: () => load('assert').node,
    atob: () => atob,
    axios: () => load('axios').axios,
    btoa: () => btoa,
    buffer: () => load('buffer'),
    chai: () => load('assert').chai,
    crypto: () => load('webcrypto').node,
    'crypto-js': () => load('crypto').library,
    events: () => load('node').events(),
    'jetbrains-http-client': () => load('http-client').make(),
    jsonwebtoken: () => ({ ...load('jwt') }),
    lodash: () => withInstalled('lodash', load('lodash')),
    moment: () => load('packages').find('moment', '.')?.exports ?? load('moment').moment,
    nanoid: () => ({ nanoid: (size = 21) => load('bytes').ENCODINGS.base64url.stringify(load('bytes').random(size)).slice(0, size) }),
    path: () => load('node').path,
    'postman-collection': () => load('collection'),
    querystring: () => load('node').querystring,
    stream: () => load('node').stream(builtIn('events')),
    timers: () => ({ setTimeout, setInterval, setImmediate, clearTimeout, clearInterval, clearImmediate }),
    tv4: () => load('schemas').tv4(),
    url: () => load('node').url,
    util: () => load('node').util,
    uuid,
    xml2js: () => load('packages').find('xml2js', '.')?.exports ?? load('xml').xml2js,
  };

  /** @param {string} given @returns {any} The built-in module of this name, made once for each send. */
  function builtIn(given) {
    const name = given.replace(/^node:/, '').replace(/^insomnia-collection$/, 'postman-collection');
    if (!Object.hasOwn(MODULES, name)) return undefined;
    const made = (current().modules ??= new Map());
    if (!made.has(name)) made.set(name, MODULES[name]());
    return made.get(name);
  }

  /** @param {string} name */
  const require = (name) => builtIn(String(name)) ?? load('packages').require(String(name), '.');

  return { require, builtIn, names: Object.keys(MODULES) };
});
