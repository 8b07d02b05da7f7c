// XML as objects, in the shape that xml2js gives them. send/scripts/xml.rs does the work.

/** @typedef {{explicitArray?: boolean, explicitRoot?: boolean, trim?: boolean, ignoreAttrs?: boolean, mergeAttrs?: boolean}} XmlOptions */

(/** @param {Library} library */
function ({ load }) {
  const DEFAULTS = { explicitArray: true, explicitRoot: true, trim: false, ignoreAttrs: false, mergeAttrs: false, async: false };

  /** @param {any} text @param {XmlOptions} given @returns {any} */
  function read(text, given) {
    const options = Object.entries({ ...DEFAULTS, ...given }).map(([name, value]) => [name, Boolean(value)]);
    return JSON.parse(load('postman').host('xml', text, JSON.stringify(Object.fromEntries(options))));
  }

  /** @param {any} node @param {(name: string) => string} rename @returns {any} Elements whose new names are the same join in one list. */
  function renamed(node, rename) {
    if (Array.isArray(node)) return node.map((it) => renamed(it, rename));
    if (node === null || typeof node !== 'object') return node;
    const fields = new Map();
    for (const [key, value] of Object.entries(node)) {
      const [name, content] = key === '$' || key === '_' ? [key, value] : [rename(key), renamed(value, rename)];
      fields.set(name, fields.has(name) ? [].concat(fields.get(name), content) : content);
    }
    return Object.fromEntries(fields);
  }

  const processors = {
    stripPrefix: (/** @type {string} */ name) => name.replace(/^(?!xmlns).*:/, ''),
    normalize: (/** @type {string} */ name) => name.toLowerCase(),
    firstCharLowerCase: (/** @type {string} */ name) => name.charAt(0).toLowerCase() + name.slice(1),
  };

  /** @param {any} text @param {any} options May be left out. @param {(error: any, result?: any) => void} [callback] */
  function parseString(text, options, callback) {
    if (!callback) return parseString(text, {}, options);
    const { tagNameProcessors = [], ...others } = options;
    options = others;
    const unknown = Object.keys(options).find((name) => !(name in DEFAULTS));
    if (unknown) throw new Error(`xml2js has no option ${unknown} here; it has ${Object.keys(DEFAULTS).join(', ')}. For all of xml2js, run \`npm install xml2js\` beside the collection`);
    let result;
    try {
      result = read(text, options);
      if (tagNameProcessors.length) result = renamed(result, (name) => tagNameProcessors.reduce((/** @type {string} */ it, /** @type {Function} */ change) => change(it), name));
    } catch (error) {
      return callback(error);
    }
    callback(null, result);
  }

  /** @param {any} text @param {any} [options] @returns {Promise<any>} */
  const parseStringPromise = (text, options = {}) => new Promise((resolve, reject) => parseString(text, options, (error, result) => (error ? reject(error) : resolve(result))));
  /** @param {any} [options] */
  function Parser(options = {}) {
    return {
      parseString: (/** @type {any} */ text, /** @type {Function} */ callback) => parseString(text, options, callback),
      parseStringPromise: (/** @type {any} */ text) => parseStringPromise(text, options),
    };
  }

  return { xml2js: { parseString, parseStringPromise, Parser, processors }, xml2Json: (/** @type {any} */ text) => read(text, { explicitArray: false, trim: true }) };
});
