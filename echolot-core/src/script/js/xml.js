// XML as objects, in the shape that xml2js gives them.

/** @typedef {[name: string, attributes: Record<string, string>, text: string, children: XmlElement[]]} XmlElement */
/** @typedef {{explicitArray?: boolean, explicitRoot?: boolean, trim?: boolean, ignoreAttrs?: boolean, mergeAttrs?: boolean}} XmlOptions */

(/** @param {Library} library */
function ({ load }) {
  const DEFAULTS = { explicitArray: true, explicitRoot: true, trim: false, ignoreAttrs: false, mergeAttrs: false, async: false };

  /** @param {XmlElement} element @param {XmlOptions} options @returns {any} */
  function objectOf([, attributes, text, children], options) {
    /** @type {Array<[string, any]>} */
    const listed = options.ignoreAttrs ? [] : Object.entries(attributes);
    /** @type {Array<[string, any]>} */
    const members = [...(options.mergeAttrs ? listed : []), ...children.map((child) => [child[0], objectOf(child, options)])];
    const own = text.trim() && options.trim ? text.trim() : text;
    if (!listed.length && !members.length) return own;
    /** @param {Array<[string, any]>} all */
    const values = (all) => (options.explicitArray || all.length > 1 ? all.map(([, value]) => value) : all[0][1]);
    return Object.fromEntries([
      ...(text.trim() ? [['_', own]] : []),
      ...(listed.length && !options.mergeAttrs ? [['$', attributes]] : []),
      ...[...Map.groupBy(members, ([name]) => name)].map(([name, all]) => [name, values(all)]),
    ]);
  }

  /** @param {any} text @param {XmlOptions} given @returns {any} */
  function read(text, given) {
    const options = { ...DEFAULTS, ...given };
    const root = JSON.parse(load('postman').host('xml', text));
    return options.explicitRoot ? { [root[0]]: objectOf(root, options) } : objectOf(root, options);
  }

  /** @param {any} text @param {any} options May be left out. @param {(error: any, result?: any) => void} [callback] */
  function parseString(text, options, callback) {
    if (!callback) return parseString(text, {}, options);
    const unknown = Object.keys(options).find((name) => !(name in DEFAULTS));
    if (unknown) throw new Error(`xml2js has no option ${unknown} here; it has ${Object.keys(DEFAULTS).join(', ')}`);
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
