// `require`, and the small modules.

(/** @param {Library} library */
function ({ native, load }) {
  /** @param {any} schema @param {any} value @returns {string | undefined} */
  const problemOf = (schema, value) => native.schemaProblem(JSON.stringify(schema), JSON.stringify(value) ?? 'null');
  /** @param {{errors?: any}} owner @param {any} schema @param {any} value @returns {boolean} */
  function validate(owner, schema, value) {
    const message = problemOf(schema, value);
    owner.errors = message === undefined ? null : [{ message }];
    return message === undefined;
  }

  class Ajv {
    /** @param {any} schema @param {any} value */
    validate(schema, value) { return validate(this, schema, value); }
    /** @param {any} schema */
    compile(schema) {
      const check = (/** @type {any} */ value) => validate(check, schema, value);
      return check;
    }
    /** @param {Array<{message: string}>} [errors] */
    errorsText(errors = this.errors) { return errors?.map((error) => error.message).join(', ') ?? 'No errors'; }
  }

  function tv4() {
    /** @param {any} value @param {any} schema */
    function validateResult(value, schema) {
      const result = {};
      const valid = validate(result, schema, value);
      return { valid, error: result.errors?.[0] ?? null, errors: result.errors ?? [], missing: [] };
    }
    const module = {
      validateResult,
      validateMultiple: validateResult,
      validate: (/** @type {any} */ value, /** @type {any} */ schema) => Object.assign(module, validateResult(value, schema)).valid,
    };
    return module;
  }

  function uuid() {
    const v4 = () => load('postman').host('fill', 'globals', '{{$uuid}}');
    return Object.assign(v4, { v4 });
  }

  /** @type {Record<string, () => any>} */
  const MODULES = {
    ajv: () => Ajv,
    atob: () => load('crypto').atob,
    btoa: () => load('crypto').btoa,
    chai: () => ({ expect: load('expect').expect }),
    'crypto-js': () => load('crypto').library,
    lodash: () => load('lodash'),
    tv4,
    uuid,
  };

  /** @param {string} name */
  function require(name) {
    if (Object.hasOwn(MODULES, name)) return MODULES[name]();
    throw new Error(`there is no module '${name}'; scripts have ${Object.keys(MODULES).join(', ')}`);
  }

  return { require, Ajv };
});
