// The words of `expect` that are about a response, as in `pm.response.to.have.status(200)`.

(/** @param {Library} library */
function ({ load, current }) {
  const { typeOf, brief, difference, same, follow } = load('values');

  /** @type {Record<string, number[]>} The lowest and the highest code that each word accepts. */
  const CODES = {
    info: [100, 199], success: [200, 299], redirection: [300, 399], clientError: [400, 499], serverError: [500, 599],
    error: [400, 599], ok: [200], accepted: [202], withoutContent: [204], badRequest: [400], unauthorized: [401],
    unauthorised: [401], forbidden: [403], notFound: [404], notAcceptable: [406], rateLimited: [429],
  };

  /** @param {any} response @returns {{found: boolean, value?: any}} */
  function jsonOf(response) {
    try {
      return { found: true, value: response.json() };
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      return { found: false };
    }
  }

  /** @typedef {(response: any, ...values: any[]) => [holds: any, claim: string, got?: any]} Judge */

  /** @type {Record<string, Judge>} */
  const read = {
    json: (response) => [jsonOf(response).found, 'have a JSON body'],
    withBody: (response) => [response.responseSize > 0, 'have a body'],
  };
  for (const [word, [low, high = low]] of Object.entries(CODES)) {
    const claim = `have status code ${low}${high > low ? ` to ${high}` : ''}`;
    read[word] = ({ code }) => [code >= low && code <= high, claim, code];
  }
  for (const word of ['html', 'xml', 'text']) {
    read[word] = (response) => {
      const type = response.headers.get('content-type');
      return [type?.toLowerCase().includes(word), `be ${word}`, type ?? null];
    };
  }

  /** @type {Record<string, Judge>} */
  const called = {
    status: ({ code, status }, wanted) =>
      typeof wanted === 'number' ? [code === wanted, `have status code ${wanted}`, code] : [status === wanted, `have status reason ${brief(wanted)}`, status],
    statusCodeClass: ({ code }, wanted) => [Math.floor(code / 100) === wanted, `have status code ${wanted}XX`, code],
    statusCode: (response, wanted) => called.status(response, wanted),
    statusReason: (response, wanted) => called.status(response, String(wanted)),
    header: ({ headers }, name, ...wanted) =>
      wanted.length ? [headers.get(name) === wanted[0], `have the header ${name} with ${brief(wanted[0])}`, headers.get(name) ?? null] : [headers.has(name), `have the header ${name}`],
    body(response, ...given) {
      const [wanted] = given;
      if (!given.length) return read.withBody(response);
      if (wanted instanceof RegExp) return [wanted.test(response.text()), `have a body that matches ${wanted}`];
      return [same(typeof wanted === 'object' ? jsonOf(response).value : response.text(), wanted), `have the body ${brief(wanted)}`];
    },
    jsonBody(response, ...wanted) {
      if (!wanted.length) return read.json(response);
      const whole = jsonOf(response).value;
      if (typeof wanted[0] !== 'string') return [same(whole, wanted[0]), `have the JSON body ${brief(wanted[0])}${difference(whole, wanted[0])}`];
      const { found, value } = follow(whole, wanted[0].replace(/\[(['"])(.*?)\1\]/g, (_, __, key) => `.${key.replace(/[.[\]]/g, '\\$&')}`));
      if (wanted.length === 1) return [found, `have ${wanted[0]} in its JSON body`];
      return [found && same(value, wanted[1]), `have ${brief(wanted[1])} at ${wanted[0]}`, value];
    },
  };

  /**
   * @param {{property: Function, method: Function, fail: Function, need: Function}} words
   * @returns {(flags: Flags) => boolean} Judges `ok`, if the subject is a response.
   */
  return function ({ property, method, fail, need }) {
    /** @param {Flags} flags */
    const isResponse = (flags) => typeOf(flags.subject) === 'response';
    /** @param {string} name @param {Judge} judge @returns {Word} */
    const word = (name, judge) => (flags, ...values) => {
      let { subject } = flags;
      const isRequest = typeOf(subject) === 'request';
      // Bruno has these two words for a parsed body.
      const isParsed = !isResponse(flags) && (name === 'json' || name === 'jsonBody') && current().bruno;
      if (isParsed) subject = { json: () => (typeof flags.subject === 'object' && flags.subject) || JSON.parse('') };
      else need(flags, isResponse(flags) || (isRequest && name === 'header'), 'a response');
      const [holds, claim, got] = judge(subject, ...values);
      if (Boolean(holds) !== Boolean(flags.not)) return;
      const noun = isParsed ? brief(flags.subject) : typeOf(subject);
      fail(flags, `expected ${noun} to ${flags.not ? 'not ' : ''}${claim}${got === undefined || flags.not ? '' : ` but got ${brief(got)}`}`);
    };
    for (const [name, judge] of Object.entries(read)) if (name !== 'ok') property(name, word(name, judge));
    for (const [name, judge] of Object.entries(called)) method(name, word(name, judge));
    for (const [name, types] of Object.entries({ postmanRequest: ['request'], postmanResponse: ['response'], postmanRequestOrResponse: ['request', 'response'] })) {
      property(name, (/** @type {Flags} */ flags) => need(flags, types.includes(typeOf(flags.subject)) !== Boolean(flags.not), `${flags.not ? 'no' : 'a'} ${types.join(' or ')}`));
    }
    for (const name of ['responseTime', 'responseSize']) {
      /** @type {Word} What follows, such as `.below(200)`, is about the number. */
      const narrow = (flags) => {
        need(flags, isResponse(flags), 'a response');
        flags.subject = flags.subject[name];
      };
      method(name, (/** @type {Flags} */ flags, /** @type {number=} */ wanted) => {
        const [holds, claim] = name === 'responseTime' ? [flags.subject <= wanted, 'be at most'] : [flags.subject === wanted, 'be'];
        if (wanted !== undefined && holds === Boolean(flags.not)) fail(flags, `expected ${name} ${flags.subject} to ${flags.not ? 'not ' : ''}${claim} ${wanted}`);
      }, narrow);
    }
    return (flags) => isResponse(flags) && (word('ok', read.ok)(flags), true);
  };
});
