// The `Buffer` of Node.js.

(/** @param {Library} library */
function ({ load }) {
  const { ENCODINGS, join } = load('bytes');

  /** @param {string} name */
  const keyOf = (name) => String(name).toLowerCase().replace('-', '');

  /** @param {string} [name] @returns {Encoding} */
  function encoding(name) {
    if (!Buffer.isEncoding(name ?? 'utf8')) throw new TypeError(`Buffer has no encoding '${name}'; it has ${Object.keys(ENCODINGS).join(', ')}`);
    return ENCODINGS[keyOf(name ?? 'utf8')];
  }

  class Buffer extends Uint8Array {
    /** @param {any} given Text, or what a `Uint8Array` takes. @param {...any} more The text's encoding. */
    constructor(given, ...more) {
      super(...(typeof given === 'string' ? [encoding(more[0]).parse(given)] : [given, ...more]));
    }

    /** @param {any} given @param {...any} more */
    static from(given, ...more) {
      if (typeof given !== 'string' && given !== Object(given)) throw new TypeError(`Buffer.from needs text or bytes, and was given ${typeof given}`);
      return new Buffer(given.type === 'Buffer' ? given.data : given, ...more);
    }
    /** @param {number} size @param {any} [filling] @param {string} [name] */
    static alloc(size, filling = 0, name) {
      const pattern = typeof filling === 'number' ? [filling] : Buffer.from(filling, name);
      return new Buffer(size).map((_, at) => pattern[at % pattern.length]);
    }
    /** @param {number} size */
    static allocUnsafe(size) { return new Buffer(size); }
    /** @param {any} given @param {string} [name] */
    static byteLength(given, name) { return Buffer.from(given, name).length; }
    /** @param {Uint8Array[]} parts @param {number} [length] */
    static concat(parts, length) { return new Buffer(join(...parts).subarray(0, length)); }
    /** @param {Uint8Array} a @param {Uint8Array} b */
    static compare(a, b) { return Number(a.toHex() > b.toHex()) - Number(a.toHex() < b.toHex()); }
    /** @param {any} value */
    static isBuffer(value) { return value instanceof Buffer; }
    /** @param {string} name */
    static isEncoding(name) { return Object.hasOwn(ENCODINGS, keyOf(name)); }

    /** @param {Uint8Array} other */
    compare(other) { return Buffer.compare(this, other); }
    /** @param {Uint8Array} other */
    equals(other) { return this.compare(other) === 0; }
    /** @param {Uint8Array} target @param {number} [at] @param {number} [start] @param {number} [end] */
    copy(target, at = 0, start, end) {
      const part = this.subarray(start, end).subarray(0, target.length - at);
      target.set(part, at);
      return part.length;
    }
    /** @param {string} text @param {...any} more An offset, a length and an encoding, each optional. */
    write(text, ...more) {
      const [at, length] = more.filter((one) => typeof one === 'number');
      return Buffer.from(text, more.find((one) => typeof one === 'string')).copy(this, at, 0, length);
    }
    /** @param {any} part @param {number} [from] */
    indexOf(part, from) { return typeof part === 'number' ? super.indexOf(part, from) : this.toString('latin1').indexOf(Buffer.from(part).toString('latin1'), from); }
    /** @param {any} part @param {number} [from] */
    includes(part, from) { return this.indexOf(part, from) >= 0; }
    /** @param {number} [start] @param {number} [end] */
    slice(start, end) { return this.subarray(start, end); }
    /** @param {string} [name] @param {number} [start] @param {number} [end] */
    toString(name, start, end) { return encoding(name).stringify(this.subarray(start, end)); }
    toJSON() { return { type: 'Buffer', data: [...this] }; }
  }

  const NUMBERS = { UInt8: 'Uint8', Int8: 'Int8', UInt16: 'Uint16', Int16: 'Int16', UInt32: 'Uint32', Int32: 'Int32', BigUInt64: 'BigUint64', BigInt64: 'BigInt64', Float: 'Float32', Double: 'Float64' };
  /** @param {Buffer} bytes */
  const numbersOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (const [name, type] of Object.entries(NUMBERS)) {
    for (const order of type.endsWith('8') ? [''] : ['BE', 'LE']) {
      /** @this {Buffer} @param {number} [at] */
      function read(at = 0) { return numbersOf(this)[`get${type}`](at, order === 'LE'); }
      /** @this {Buffer} @param {any} value @param {number} [at] */
      function write(value, at = 0) {
        numbersOf(this)[`set${type}`](at, value, order === 'LE');
        return at + parseInt(type.replace(/\D+/, '')) / 8;
      }
      Object.defineProperties(Buffer.prototype, { [`read${name}${order}`]: { value: read }, [`write${name}${order}`]: { value: write } });
    }
  }

  // Older scripts call it without `new`.
  return { Buffer: new Proxy(Buffer, { apply: (_, __, values) => new Buffer(...values) }) };
});
