// Bruno's assertions and post-response variables. Both are expressions that see variables by name.

(/** @param {Library} library */
function ({ native, load, describe }) {
  const { expect } = load('expect');
  const { interpolate } = load('bruno');

  const variables = new Proxy({}, {
    has: (_, name) => typeof name === 'string' && !['bru', 'req', 'res', 'undefined'].includes(name) && pm.variables.get(name) !== undefined,
    get: (_, name) => (typeof name === 'string' ? pm.variables.get(name) : undefined),
  });
  /** @param {string} expression @returns {any} */
  const evaluate = (expression) => native.evaluateFile(`(function () { with (this) return (${expression.replace(/[\s;]+$/, '')}\n); })`, 'expression').call(variables);

  /** @param {string} written @returns {any} A number, a keyword, or else text, which may be quoted and hold `${…}`. */
  function operand(written) {
    const filled = interpolate(written).trim();
    if (filled && !Number.isNaN(Number(filled))) return /^-?\d+$/.test(filled) && !Number.isSafeInteger(Number(filled)) ? BigInt(filled) : Number(filled);
    if (['true', 'false', 'null'].includes(filled)) return JSON.parse(filled);
    if (filled === 'undefined') return undefined;
    const text = written.trim().replace(/^(["'])(.*)\1$/s, '$2');
    // Tokens are filled in afterwards, so that a value from a response is never run as code.
    return interpolate(/\\|\$\{/.test(text) ? evaluate(`\`${text}\``) : text);
  }
  /** @param {string} written */
  const operands = (written) => written.trim().replace(/^\[(.*)\]$/s, '$1').split(',').map(operand);
  /** @param {string} written */
  const pattern = (written) => new RegExp(interpolate(written.replace(/^\/(.*)\/$/s, '$1')));

  /** @type {Record<string, (that: any, written: string) => any>} */
  const OPERATORS = {
    eq: (that, written) => that.equal(operand(written)),
    neq: (that, written) => that.not.equal(operand(written)),
    gt: (that, written) => that.above(operand(written)),
    gte: (that, written) => that.least(operand(written)),
    lt: (that, written) => that.below(operand(written)),
    lte: (that, written) => that.most(operand(written)),
    in: (that, written) => that.oneOf(operands(written)),
    notIn: (that, written) => that.not.oneOf(operands(written)),
    contains: (that, written) => that.include(operand(written)),
    notContains: (that, written) => that.not.include(operand(written)),
    length: (that, written) => that.lengthOf(operand(written)),
    matches: (that, written) => that.exist.and.match(pattern(written)),
    notMatches: (that, written) => that.not.match(pattern(written)),
    startsWith: (that, written) => that.startWith(operand(written)),
    endsWith: (that, written) => that.endWith(operand(written)),
    between: (that, written) => that.within(...operands(written).slice(0, 2)),
    isEmpty: (that) => that.empty,
    isNotEmpty: (that) => that.not.empty,
    isNull: (that) => that.null,
    isUndefined: (that) => that.undefined,
    isDefined: (that) => that.not.undefined,
    isTruthy: (that) => that.true,
    isFalsy: (that) => that.false,
    isJson: (that) => that.json,
    isNumber: (that) => that.a('number'),
    isString: (that) => that.a('string'),
    isBoolean: (that) => that.a('boolean'),
    isArray: (that) => that.an('array'),
  };

  /** @param {Run} run @param {string} lhsExpr @param {string} rhsExpr An operator and its operand, or a value to equal. */
  function assert(run, lhsExpr, rhsExpr) {
    const [word, ...rest] = rhsExpr.trim().split(' ');
    const [operator, written] = Object.hasOwn(OPERATORS, word) ? [word, rest.join(' ')] : ['eq', rhsExpr];
    const note = (/** @type {string=} */ error) => run.results.push({ lhsExpr, rhsExpr, operator, rhsOperand: written, status: error ? 'fail' : 'pass', error });
    pm.test.observed(`${lhsExpr}: ${rhsExpr}`, () => void OPERATORS[operator](expect(evaluate(lhsExpr)), written), note);
  }

  /** As in Bruno, an expression that throws fails nothing. @param {string} name @param {string} expression */
  function setVarFrom(name, expression) {
    try {
      bru.setVar(name, expression.trim() && evaluate(expression));
    } catch (error) {
      bru.deleteVar(name);
      console.warn(`${name} has no value, as ${expression} gave ${describe(error)}`);
    }
  }

  return { assert, setVarFrom };
});
