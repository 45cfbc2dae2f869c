// What a caller can see of a value, as texts that are the same wherever the values are.
"use strict";
const { createHash } = require("node:crypto");
const { types } = require("node:util");
const { isObject, layers, makerOf, membersOf } = require("./interface.cjs");

const [MOST_ITEMS, MOST_DRAWN, MOST_LOOKS, DEEPEST, LONGEST] = [200, 64, 150, 3, 20000];
const UNSEEN = /[\x7f-\xa0\u2000-\u200f\u2028\u2029\ufeff]/g;
const escaped = (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`;
const isWord = (name) => /^[A-Za-z_$][\w$]*$/.test(name);
const isIterator = (thing) =>
  isObject(thing) && typeof thing.next === "function" && Symbol.iterator in thing;

function clipped(text) {
  if (text.length <= LONGEST) return text;
  return `${text.slice(0, 200)}... sum ${createHash("sha1").update(text).digest("hex")}`;
}

function className(thing) {
  for (let layer = thing; (layer = Object.getPrototypeOf(layer));) {
    const name = makerOf(layer)?.name;
    if (name && name[0] !== "_") return name;
  }
  return "null prototype";
}

// An object with behaviour is seen through its public members, and data is seen whole.
function hasBehaviour(thing) {
  const isCode = ({ value, get }) => get || typeof value === "function";
  const chain = [...layers(thing)];
  if (chain.some(makerOf) || types.isNativeError(thing)) return true;
  if (Array.isArray(thing) || ArrayBuffer.isView(thing)) return false;
  return chain.some((layer) => Object.values(Object.getOwnPropertyDescriptors(layer)).some(isCode));
}

// Runs none of the project's code. A fraction stands between two marks.
function text(thing, above = []) {
  if (typeof thing === "string") return clipped(JSON.stringify(thing).replace(UNSEEN, escaped));
  if (typeof thing === "bigint") return clipped(`${thing}n`);
  if (typeof thing === "function") return "<function>";
  if (typeof thing === "number" && !Number.isSafeInteger(thing)) return `\x01${thing}\x01`;
  if (!isObject(thing)) return Object.is(thing, -0) ? "-0" : String(thing);
  if (above.includes(thing) || above.length > 8) return "...";
  if (Buffer.isBuffer(thing)) return clipped(`Buffer(${thing.toString("hex")})`);
  if (types.isProxy(thing) || thing === globalThis) return "<object>";
  if (types.isPromise(thing)) return "<promise>";
  if (isIterator(thing) || types.isGeneratorObject(thing)) return "<iterator>";
  const name = className(thing);
  if (hasBehaviour(thing)) return `<${name}>`;
  if (types.isDate(thing)) return `Date(${thing.toJSON()})`;
  if (types.isRegExp(thing)) return String(thing);
  if (types.isBoxedPrimitive(thing)) return `${name}(${text(thing.valueOf())})`;
  const inner = (each) => text(each, [...above, thing]);
  const most = above.length < 2 ? MOST_ITEMS : 20;
  const joined = (items, write) => {
    const shown = items.length > most ? [...items.slice(0, most), ...items.slice(-3)] : items;
    return clipped(
      shown.map(write).join(", ") + (shown === items ? "" : `, ... of ${items.length}`),
    );
  };
  if (types.isMap(thing) || types.isSet(thing) || types.isTypedArray(thing)) {
    return `${name}([${joined([...thing], inner)}])`;
  }
  const keys = Object.keys(thing);
  const field = (key) => `${isWord(key) ? key : JSON.stringify(key)}: ${inner(thing[key])}`;
  if (!Array.isArray(thing))
    return `${name === "Object" ? "" : `[${name}] `}{${joined(keys, field)}}`;
  const isDense = keys.length === thing.length && (keys.at(-1) ?? "-1") === String(keys.length - 1);
  return isDense
    ? `[${joined(thing, inner)}]`
    : `[${joined(keys, field)}] of length ${thing.length}`;
}

// An endless iterator shows only its start.
function drawn(items) {
  const found = [];
  for (const item of items) if (found.push(item) === MOST_DRAWN) break;
  return found;
}

// For one program. `failure` words an error.
class Looker {
  looks = [];
  aliases = [];
  #failure;
  #seen = new Map();
  #room = MOST_LOOKS;

  constructor(failure) {
    this.#failure = failure;
  }

  // Looks at what `get` gives, and then into it.
  note(line, expression, get, depth = 0) {
    if (--this.#room === 0) this.looks.push([line, "...", ""]);
    if (this.#room <= 0) return;
    try {
      const thing = get();
      this.looks.push([line, expression, text(thing)]);
      this.#enter(line, expression, thing, depth);
    } catch (error) {
      this.looks.push([line, expression, this.#failure(error)]);
    }
  }

  #enter(line, path, thing, depth) {
    if (typeof thing !== "object" || !thing || thing === globalThis || types.isProxy(thing)) return;
    if (this.#seen.has(thing))
      return void this.aliases.push(`${path} === ${this.#seen.get(thing)}`);
    if (depth > DEEPEST || ArrayBuffer.isView(thing)) return;
    // It does not matter which of two equal values a caller gets, unless one can be changed.
    if (!Object.isFrozen(thing) && !types.isRegExp(thing)) this.#seen.set(thing, path);
    const at = (key) => path + (isWord(key) ? `.${key}` : `[${JSON.stringify(key)}]`);
    if (isIterator(thing)) return this.drain(line, path, thing, depth + 1);
    if (!hasBehaviour(thing)) {
      for (const key of Object.keys(thing).slice(0, 12))
        this.#enter(line, at(key), thing[key], depth + 1);
      return;
    }
    const members = membersOf(thing);
    for (const name of [...members.keys()].sort()) {
      const { value, get, enumerable } = members.get(name);
      const isState = name !== "stack" && name[0] !== "[" && typeof value !== "function";
      if (isState && (get || enumerable)) this.note(line, at(name), () => thing[name], depth + 1);
    }
    if (Symbol.iterator in thing) this.drain(line, path, thing, depth + 1);
  }

  drain(line, path, thing, depth = 0) {
    this.note(line, `[...${path}]`, () => drawn(thing), depth);
  }
}

module.exports = { Looker, MOST_DRAWN, className, isIterator, text };
