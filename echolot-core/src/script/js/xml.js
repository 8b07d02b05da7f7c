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

  /** @param {any} text @param {any} options May be left out. @param {(error: any, result?: any) => void} [callback] */
  function parseString(text, options, callback) {
    if (!callback) return parseString(text, {}, options);
    const unknown = Object.keys(options).find((name) => !(name in DEFAULTS));
    if (unknown) throw new Error(`xml2js has no option ${unknown} here; it has ${Object.keys(DEFAULTS).join(', ')}. For all of xml2js, run \`npm install xml2js\` beside the collection`);
    let result;
    try {
      result = read(text, options);
    } catch (error) {
      return callback(error);
    }
    callback(null, result);
  }

  return { xml2js: { parseString }, xml2Json: (/** @type {any} */ text) => read(text, { explicitArray: false, trim: true }) };
});
