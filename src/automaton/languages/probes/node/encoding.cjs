// A test's value as an expression that makes it again. It may come from another realm, as in Jest.
"use strict";
const { types } = require("node:util");
const { layers, makerOf, sourceOf, tagOf } = require("./interface.cjs");

const MOST_PARTS = 400;
const LONGEST = 6000;
const HALF_PAIR = /\p{Surrogate}/gu;
const WORDS = `
  async await break case catch const continue default delete do else false finally for function if
  in instanceof let new null of return switch this throw true try typeof var void while yield
  arguments
`
  .trim()
  .split(/\s+/);
const GLOBALS = new Set([...WORDS, ...Object.getOwnPropertyNames(globalThis)]);
const LITERALS = /\/\/.*|\/\*[^]*?\*\/|(["'])(\\.|.)*?\1|(?<=[(,=] *)\/(\\.|[^/\n])+\/\w*/g;
const DECLARING =
  /(?:function\b[^(]*|catch *)\([^)]*|\([^()]*\) *=>|[\w$]+ *=>|(?:var|let|const) [^=;]*/g;

class Unrecordable extends Error {}

const call = (name, ...parts) => ["call", "", [["name", `:${name}`], ...parts]];
const made = (name, ...parts) => ["new", "", [["name", `:${name}`], ...parts]];

function text(string) {
  const stoodIn = (half) => String.fromCodePoint(half.charCodeAt(0) + 0xf0000);
  return ["str", string.replace(HALF_PAIR, stoodIn)];
}

function number(amount) {
  if (Number.isSafeInteger(amount) && !Object.is(amount, -0)) return ["int", String(amount)];
  const written = Object.is(amount, -0) ? "-0.0" : String(amount);
  return ["float", written.replace("NaN", "nan").replace("Infinity", "inf")];
}

// Its source if that seems to need nothing around it. A wrong guess costs only a useless program.
function callback(thing) {
  const source = sourceOf(thing);
  if (globalThis[thing.name] && source.endsWith("[native code] }")) return ["code", thing.name];
  const code = source.replace(LITERALS, "0");
  const declared = new Set(
    code
      .match(DECLARING)
      ?.join(" ")
      .match(/[\w$]+/g),
  );
  const used =
    code.replace(/[{,]\s*[\w$]+:/g, "").match(/(?<![\w$]|[^.]\.)[A-Za-z_$][\w$]*/g) ?? [];
  const isClosed = used.every((name) => declared.has(name) || GLOBALS.has(name));
  const answers = /\breturn [^;]|^[^{]*=> *[^ {]/.test(code);
  const matters = answers || /\bthrow\b/.test(code);
  return isClosed && matters && source.length < 600
    ? ["code", source]
    : ["spy", answers ? "echo" : ""];
}

// `variable` gives the expression for a thing that an earlier step has made, if there is one.
function encoder(variable) {
  let room = MOST_PARTS;

  function encode(thing) {
    if (--room < 0) throw new Unrecordable();
    if (thing === undefined || thing === null) return [thing === null ? "null" : "none"];
    switch (typeof thing) {
      case "boolean":
        return ["bool", String(thing)];
      case "number":
        return number(thing);
      case "bigint":
        return call("BigInt", text(String(thing)));
      case "string":
        return text(thing.slice(0, LONGEST));
      case "symbol":
        return ["code", `Symbol.for(${JSON.stringify(thing.description ?? "")})`];
      default:
        return variable(thing) ?? (typeof thing === "function" ? callback(thing) : object(thing));
    }
  }

  function object(thing) {
    const isProjects = [...layers(thing)].some((layer) => tagOf(makerOf(layer)));
    if (isProjects || types.isProxy(thing)) throw new Unrecordable();
    const kind = Object.prototype.toString.call(thing).slice(8, -1);
    if (Array.isArray(thing)) {
      const item = (_, at) => (at in thing ? encode(thing[at]) : ["hole"]);
      return ["list", "", Array.from({ length: Math.min(thing.length, 150) }, item)];
    }
    if (Buffer.isBuffer(thing)) return ["bytes", thing.toString("latin1", 0, LONGEST)];
    if (types.isTypedArray(thing)) return made(kind, encode([...thing.subarray(0, 150)]));
    if (types.isDate(thing)) return made("Date", number(thing.getTime()));
    if (types.isRegExp(thing)) return ["code", String(thing)];
    if (types.isSet(thing)) return ["set", "", [...thing].map(encode)];
    if (types.isMap(thing)) return made("Map", ["dict", "", [...thing].flat().map(encode)]);
    if (types.isNativeError(thing)) return made("Error", text(String(thing.message)));
    if (types.isBoxedPrimitive(thing)) return call("Object", encode(thing.valueOf()));
    if (types.isPromise(thing)) return call("Promise.resolve", number(1));
    if (kind === "URL" || kind === "URLSearchParams") return made(kind, text(String(thing)));
    const fields = Object.entries(Object.getOwnPropertyDescriptors(thing))
      .filter(([, descriptor]) => descriptor.enumerable && "value" in descriptor)
      .flatMap(([key, { value }]) => [text(key), encode(value)]);
    const plain = ["dict", "", fields];
    if (Object.getPrototypeOf(thing)) return plain;
    return call("Object.assign", call("Object.create", ["null"]), plain);
  }

  return encode;
}

module.exports = { encoder, callback, number, text };
