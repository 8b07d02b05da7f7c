// Insomnia's `insomnia`: `pm`, and what it adds.

(/** @param {Library} library */
function ({ load }) {
  return function (/** @type {any} */ pm) {
    const { Variables, ask } = load('postman');
    /** The variables of all folders are one scope here, in which the nearest wins. @param {string} name */
    const folder = (name) => ({ name, environment: new Variables('folder') });
    const folders = () => ask('info').location.slice(1, -1).map(folder);
    const find = (/** @type {string} */ name) => folders().find((/** @type {{name: string}} */ one) => one.name === name);
    const additions = {
      baseEnvironment: pm.collectionVariables,
      baseGlobals: pm.globals,
      localVars: pm.variables,
      requestInfo: pm.info,
      parentFolders: {
        get: find,
        getByName: find,
        findValue: (/** @type {string} */ name) => new Variables('folder').get(name),
        getEnvironments: () => folders().map((/** @type {any} */ one) => one.environment),
        toObject: folders,
      },
      vault: { get: (/** @type {string} */ name) => pm.variables.get(`vault.${name}`), has: (/** @type {string} */ name) => pm.variables.has(`vault.${name}`) },
    };
    return new Proxy(additions, { get: (own, name) => own[name] ?? pm[name], has: (own, name) => name in own || name in pm });
  };
});
