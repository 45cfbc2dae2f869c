// Time that passes only when a program waits, and chance that repeats itself.
"use strict";
const timers = require("node:timers");
const promises = require("node:timers/promises");
const { syncBuiltinESMExports } = require("node:module");

const START = Date.UTC(2024, 2, 14, 15, 9, 26, 535);
const pending = new Set();
let elapsed = 0;
let chance = 0;
let serial = 0;

class Timeout {
  #isReferenced = true;

  constructor(action, delay, repeats) {
    Object.assign(this, { _action: action, _repeats: repeats, _id: ++serial });
    this._delay = delay >= 1 && delay < 2 ** 31 ? Math.trunc(delay) : 1;
    this.refresh();
  }
  refresh() {
    this._due = elapsed + this._delay;
    pending.add(this);
    return this;
  }
  ref() {
    this.#isReferenced = true;
    return this;
  }
  unref() {
    this.#isReferenced = false;
    return this;
  }
  hasRef() {
    return this.#isReferenced;
  }
  [Symbol.toPrimitive]() {
    return this._id;
  }
}

function clear(timer) {
  pending.delete(typeof timer === "number" ? [...pending].find((t) => t._id === timer) : timer);
}

exports.sleep = (time, value) =>
  new Promise((resolve) => void new Timeout(() => resolve(value), time, false));

exports.stop = () => {
  const now = () => START + elapsed;
  const start =
    (repeats) =>
    (action, delay, ...given) =>
      new Timeout(() => action(...given), delay, repeats);
  const fakes = {
    setTimeout: start(false),
    setInterval: start(true),
    clearTimeout: clear,
    clearInterval: clear,
  };
  Object.assign(globalThis, fakes);
  Object.assign(timers, fakes);
  promises.setTimeout = exports.sleep;
  Date.now = now;
  Date.prototype.constructor = globalThis.Date = new Proxy(Date, {
    construct: (real, given, kind) => Reflect.construct(real, given.length ? given : [now()], kind),
    apply: (real) => String(new real(now())),
  });
  Object.defineProperty(performance, "now", { value: () => 1000 + elapsed });
  process.hrtime = ([seconds, nanoseconds] = [0, 0]) => {
    const passed = 1000 + elapsed - seconds * 1000 - nanoseconds / 1e6;
    return [Math.floor(passed / 1000), (passed % 1000) * 1e6];
  };
  process.hrtime.bigint = () => BigInt(1000 + elapsed) * 1000000n;
  Math.random = () => (chance = (Math.imul(chance, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  syncBuiltinESMExports();
};

exports.reset = () => {
  pending.clear();
  elapsed = chance = serial = 0;
};

// Moves on to the timer that is due first, and returns what it does.
exports.advance = () => {
  const [first] = [...pending].sort((one, other) => one._due - other._due);
  if (!first) return undefined;
  elapsed = first._due;
  pending.delete(first);
  if (first._repeats) first.refresh();
  return first._action;
};
