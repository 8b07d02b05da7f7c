// What an agent's code has: `send`, `connect`, `response`, `call` and `sleep`. The other side is code.rs.

/**
 * @typedef {object} Head A response without its body, as code.rs gives it.
 * @property {string} handle
 * @property {string} url
 * @property {number} status
 * @property {Record<string, string>} headers
 * @property {number} time_ms
 *
 * @typedef {{event: string, details: object, text?: string, base64?: string}} Received A message, as code/messages.rs gives it.
 *
 * @typedef {{masks?: boolean}} ReadOptions With `masks`, a masked value is read as its mask.
 */

(/** @param {Library} library */
function ({ native, load, parse }) {
  /** @param {Run} run @param {string} code @param {(source: string) => any} evaluate @returns {Promise<?string>} */
  return async function (run, code, evaluate) {
    /** @type {Map<string, PromiseWithResolvers<any> & {kind: string}>} The jobs that have started, by their number. */
    const open = new Map();
    /** Whether a value is being written out, which a mask may pass through. */
    let writing = false;
    let hasResult = false;
    const MASK = host('hides') ? /••••••|\[hidden\]/ : /••••••/;

    /** @param {string} name @param {string} [a] @param {string} [b] @returns {string} */
    function host(name, a = '', b = '') {
      if (run.end.message !== undefined) throw new Error('the code has failed');
      return native.host(name, a.toWellFormed(), b.toWellFormed(), '');
    }

    /** @param {string} kind @param {string} [a] @param {string} [b] @returns {Promise<any>} */
    function start(kind, a, b) {
      const job = Promise.withResolvers();
      open.set(host(kind, a, b), { ...job, kind });
      // Made here, so that it has the line of the call.
      const failure = new Error();
      return job.promise.catch((message) => {
        throw Object.assign(failure, { message });
      });
    }

    run.idle.push(() => {
      if (!open.size || run.end.message !== undefined) return false;
      // Code that has its result does not wait for the timeout that lost a race.
      if (hasResult && open.values().every(({ kind }) => kind === 'sleep' || kind === 'receive')) return false;
      const { job, value, error } = JSON.parse(host('next'));
      const { resolve, reject } = open.get(job);
      open.delete(job);
      if (error === undefined) resolve(value);
      else reject(error);
      return true;
    });

    /** Ends the code, also where it catches errors. @param {string} place @param {string} remedy @param {string} [how] @returns {never} */
    function refuse(place, remedy, how = '') {
      const error = new Error(`${place} is masked${how}, so code cannot compute on it. To send it on, give a send captures, which last for this session, and write {{variable}}. ${remedy}`);
      run.fail(error);
      throw error;
    }

    /** Makes reading a masked string below `owner[key]` fail. @param {any} owner @param {string} key @param {string} place @param {string} remedy */
    function guard(owner, key, place, remedy) {
      const value = owner[key];
      if (MASK.test(key) || (typeof value === 'string' && MASK.test(value))) {
        Object.defineProperty(owner, key, {
          get: () => (writing ? value : refuse(place, remedy, typeof value === 'string' && /^•+\(.{1,100}\)$/.test(value) ? ` as ${value}` : '')),
          set: (next) => void Object.defineProperty(owner, key, { value: next, writable: true }),
        });
      } else if (typeof value === 'object' && value !== null) {
        const isList = Array.isArray(value);
        for (const child of Object.keys(value)) guard(value, child, isList ? `${place}[${child}]` : `${place}.${child}`, remedy);
      }
    }

    /** @param {string} _key @param {any} value @returns {any} A form that JSON has, and that hides no mistake. */
    function plain(_key, value) {
      if (value instanceof Map) return Object.fromEntries(value);
      if (value instanceof Set) return [...value];
      if (value instanceof Promise) throw new Error('a promise stands where a value should; `await` it');
      return value instanceof Error || (typeof value === 'number' && !Number.isFinite(value)) ? String(value) : value;
    }

    /** @param {any} value @returns {string} */
    function json(value) {
      writing = true;
      try {
        return JSON.stringify(value, plain) ?? 'undefined';
      } finally {
        writing = false;
      }
    }

    /** @param {any} value @returns {string} */
    const show = (value) => (typeof value === 'string' ? value : json(value)).toWellFormed();

    /** `text()`, `json()` and `csv()` of a response, a file or a message. @param {(options?: ReadOptions) => string} read @param {string} name @param {string} title */
    function readers(read, name, title) {
      return {
        text: {
          value(/** @type {ReadOptions} */ options) {
            const text = read(options);
            if (options?.masks || !MASK.test(text)) return text;
            return refuse(`a part of ${title}`, 'Else read masks as text with text({masks: true})');
          },
        },
        csv: {
          value(/** @type {ReadOptions} */ options) {
            const root = { value: JSON.parse(host('csv', read(options), title)) };
            if (!options?.masks) guard(root, 'value', `${name} $`, 'Else leave that column out, or read masks as text with csv({masks: true})');
            return root.value;
          },
        },
        json: {
          value(/** @type {ReadOptions} */ options) {
            const text = read(options);
            const root = {};
            try {
              root.value = parse(text);
            } catch (error) {
              if (!(error instanceof SyntaxError)) throw error;
              throw new Error(`${title} is ${text ? 'not JSON; use text()' : 'empty'}`);
            }
            if (!options?.masks && MASK.test(text)) {
              guard(root, 'value', `${name} $`, 'Else leave that field out, or read masks as text with json({masks: true})');
            }
            return root.value;
          },
        },
      };
    }

    /** @param {'body' | 'file'} kind @param {string} name @returns {(options?: ReadOptions) => string} */
    const textOf = (kind, name) => (options) => host(kind, name, options?.masks ? 'masks' : '');

    /** @param {Head} head */
    function responseOf(head) {
      const { handle, status, headers } = head;
      for (const name of Object.keys(headers)) guard(headers, name, `the header ${name} of ${handle}`, '');
      /** @param {string} name */
      const get = (name) => headers[name.toLowerCase()] ?? null;
      /** @type {ProxyHandler<Record<string, string>>} */
      const anyCase = { get: (_, name) => headers[name] ?? (name === 'get' ? get : headers[String(name).toLowerCase()]) };
      const response = { ...head, headers: new Proxy(headers, anyCase) };
      guard(response, 'url', `the url of ${handle}`, '');
      return Object.defineProperties(response, {
        ...readers(textOf('body', handle), handle, `the body of ${handle}`),
        digest: { value: (/** @type {string} */ algorithm) => host('digest', handle, String(algorithm)) },
        ok: { value: status >= 200 && status < 300 },
        body: {
          get() {
            throw new Error('a response has no `body`; use json() or text()');
          },
        },
      });
    }

    /** @param {string | object} given An address or a saved request's path, or the arguments of `send_request`. @param {object} [more] */
    function argumentsOf(given, more) {
      const args = typeof given !== 'string' ? given : { [/^(\w+:\/\/|\{\{)/.test(given) ? 'url' : 'path']: given, ...more };
      return json(args ?? {});
    }

    /** @param {string | object} given @param {object} [more] */
    const send = (given, more) => start('send', argumentsOf(given, more)).then(responseOf);
    /** @param {string | object} given @param {object} [more] */
    const connect = (given, more) => start('connect', argumentsOf(given, more)).then(connectionOf);
    /** @param {any} milliseconds @returns {string} */
    const duration = (milliseconds) => String(Math.max(0, Math.round(Number(milliseconds) || 0)));

    /** @param {Received} received */
    function messageOf({ event, details, text, base64 }) {
      /** @param {ReadOptions} [options] @returns {string} */
      function read(options) {
        if (text === undefined) throw new Error('the message is binary; it has `base64`');
        if (options?.masks && MASK.test(text)) host('masks');
        return text;
      }
      const message = { ...details, ...(event && { event }), ...(base64 !== undefined && { base64 }) };
      for (const key of Object.keys(message)) guard(message, key, `the ${key} of a message`, '');
      return Object.defineProperties(message, {
        ...readers(read, 'message', 'the message'),
        topic: { get: () => message.event },
        toJSON: { value: () => ({ ...message, text }) },
      });
    }

    /** @param {number} number */
    function connectionOf(number) {
      const id = String(number);
      /** @type {Received[]} The messages that the code has not taken, the oldest last. */
      let waiting = [];
      /** @type {Promise<any>} Messages go out in order, also where the code does not await each. */
      let sending = Promise.resolve();
      /** @type {Promise<any> | undefined} A wait for messages, which may have lost a race. */
      let receiving;
      /** @type {Promise<object> | undefined} */
      let ended;
      /** @param {string} how */
      const end = (how) => (ended ??= sending.then(() => start('close', id, how)).then(responseOf));
      const connection = {
        closed: false,
        /** @param {any} body @param {object} [options] @returns {Promise<void>} */
        send(body, options = {}) {
          if (typeof options !== 'object') throw new Error('write c.send(body, {event: name})');
          const message = json({ ...options, body: body === undefined ? '' : show(body), isString: typeof body === 'string' });
          const sent = sending.then(() => start('message', id, message));
          sending = sent.catch(() => {});
          return sent;
        },
        /** @param {number} [milliseconds] @returns {Promise<?object>} Null if none came in that time, or it is closed. */
        async next(milliseconds = 10_000) {
          if (!waiting.length && !connection.closed) {
            await (receiving ??= start('receive', id, duration(milliseconds)).then((/** @type {?Received[]} */ batch) => {
              [waiting, receiving] = [(batch ?? []).reverse(), undefined];
              connection.closed = !batch;
            }));
          }
          return waiting.length ? messageOf(waiting.pop()) : null;
        },
        close: () => end(''),
        finish: () => end('waits'),
        async *[Symbol.asyncIterator]() {
          for (let message; (message = await connection.next()); ) yield message;
        },
      };
      return connection;
    }

    /** @param {string} tool @param {object} [args] @returns {Promise<string>} */
    const call = (tool, args = {}) => start('call', String(tool), json(args));
    /** @param {number} milliseconds @returns {Promise<void>} */
    const sleep = (milliseconds) => start('sleep', duration(milliseconds));
    /** @param {...any} values */
    const log = (...values) => void host('log', values.map(show).join(' '));

    const globals = {
      send,
      connect,
      call,
      sleep,
      response: (/** @type {string} */ handle) => responseOf(JSON.parse(host('response', String(handle)))),
      file: (/** @type {string} */ path) => Object.defineProperties({ path }, readers(textOf('file', String(path)), String(path), String(path))),
      console: { log, info: log, warn: log, error: log, debug: log, table: log, dir: log },
      setTimeout: (/** @type {() => void} */ then, /** @type {number} */ milliseconds) => void sleep(milliseconds).then(then),
      fetch() {
        throw new Error('there is no fetch; use await send({url, method, headers, body})');
      },
      require: (/** @type {string} */ name) => load('modules').require(name),
      atob: (/** @type {string} */ text) => load('modules').require('atob')(text),
      btoa: (/** @type {string} */ text) => load('modules').require('btoa')(text),
      ...load('code-url')(host),
    };
    // The code is a scope of its own, so it may declare `response` or any of these names again.
    const source = `(({${Object.keys(globals)}}) => async () => {${code}\n})`;
    let body;
    try {
      body = evaluate(source)(globals);
    } catch (error) {
      // Code often comes as one long line, in which a line's number locates nothing.
      const [, line, column] = /<input>:(\d+):(\d+)/.exec(String(error?.stack)) ?? [];
      const start = line === '1' ? source.length - code.length - 3 : 0;
      const before = line <= code.split('\n').length && source.split('\n')[line - 1].slice(Math.max(start, column - 50), Number(column) + 1).trim();
      if (before && error instanceof SyntaxError) error.message += ` in column ${column - start}, near \`${before}\``;
      throw error;
    }
    const value = await body();
    hasResult = value !== undefined;
    return hasResult ? show(value) : null;
  };
});
