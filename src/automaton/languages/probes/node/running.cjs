// Runs a batch of small programs, and writes down what each has seen. It compares nothing.
"use strict";
const { createHook } = require("node:async_hooks");
const { readFileSync, writeSync } = require("node:fs");
const { types } = require("node:util");
const vm = require("node:vm");
const clock = require("./clock.cjs");
const { isObject } = require("./interface.cjs");
const { Modules } = require("./loading.cjs");
const { Looker, MOST_DRAWN, isIterator, text } = require("./looking.cjs");
const { install, failure, print, printed, filesLeft } = require("./surroundings.cjs");
const tracing = require("./tracing.cjs");
const { watch } = require("./watchdog.cjs");

const [ANSWERS, MOST_ANSWERED, MOST_TIMERS, LOADING_SECONDS] = [3, 7 * 2 ** 20, 200, 50];
const MOMENT = 0.03;
const IMPORT = /^import (?:\{ ([\w$]+)(?: as ([\w$]+))? \}|([\w$]+)) from (".*")$/;
const STATEMENT = /^(?:const \w+ = )?(await )?([^]*)/;
const RESUME = new vm.Script("process.__resume()");
const order = JSON.parse(readFileSync(0, "utf8"));
const { exit, uptime } = process;
const { setImmediate } = globalThis;
const turn = () => new Promise(setImmediate);
const compiled = new Map();
// Whether the program has made a promise, or has left anything else for later.
let hasDeferred = false;

function evaluate(expression, scope) {
  if (!compiled.has(expression)) {
    compiled.set(expression, new Function("$", `with ($) return ${expression}`));
  }
  return compiled.get(expression)(scope);
}

// Each import's outcome, as a function that binds its name or throws.
async function imported(sources) {
  const [bindings, modules] = [new Map(), new Modules(order.root)];
  clock.reset();
  for (const source of sources) {
    const [isImport, exported = "default", alias, whole, file] = IMPORT.exec(source) ?? [];
    if (!isImport) continue;
    const bind = await modules.load(JSON.parse(file)).then(
      (namespace) => (scope) => void (scope[whole ?? alias ?? exported] = namespace[exported]),
      (error) => () => {
        throw new SyntaxError(String(error));
      },
    );
    bindings.set(source, bind);
  }
  return bindings;
}

// What programs may use beside the language. `replaying/node/programs.py` shows people the same.
function newScope() {
  const scope = Object.create(null);
  scope.sleep = clock.sleep;
  scope.spy = (name, echoes, act) =>
    function callback(...given) {
      // That a callback has the options for its `this` is an accident of how it is called.
      const isChosen = isObject(this) && !Object.values(this).includes(callback);
      const variable = isChosen && Object.keys(scope).find((key) => scope[key] === this);
      const self = isObject(this) ? variable : this !== undefined && text(this);
      print(`${name}${self ? ` on ${self}` : ""} gets ${text(given)}\n`);
      const once = act;
      act = undefined;
      if (once) print(`${name} sees ${text(once())}\n`);
      return echoes ? given[0] : undefined;
    };
  scope.run = async (file, given) => {
    Object.assign(process, {
      argv: ["node", `${order.root}/${file}`, ...given.map(String)],
      exitCode: 0,
    });
    await new Modules(order.root).load(file, true);
    await turn();
    process.exit();
  };
  return scope;
}

function fireTimer() {
  const action = clock.advance();
  try {
    action?.();
  } catch (error) {
    print(`later ${failure(error)}\n`, "stderr");
  }
  return Boolean(action);
}

// A `yield` gives the event loop a turn. The clock moves only when nothing else does.
function* settled(promise) {
  let outcome;
  Promise.resolve(promise).then(
    (value) => (outcome = { value }),
    (error) => (outcome = { error }),
  );
  for (let idle = 0, fired = 0; idle < 3 && fired < MOST_TIMERS;) {
    yield;
    if (outcome && "error" in outcome) throw outcome.error;
    if (outcome) return outcome.value;
    if (process.getActiveResourcesInfo().some((kind) => /Req|Immediate|Process/.test(kind)))
      continue;
    if (fireTimer()) fired++;
    else idle++;
  }
  return Symbol.for("pending for ever");
}

async function drawnAsync(items) {
  const found = [];
  for await (const item of items) if (found.push(item) === MOST_DRAWN) break;
  return found;
}

function* lookLater(looker, line, expression, promise) {
  try {
    const value = yield* settled(promise);
    looker.note(line, expression, () => value);
  } catch (error) {
    looker.looks.push([line, expression, failure(error)]);
  }
}

function* steps(lines, bindings, looker) {
  const scope = newScope();
  for (const [number, [source, name, isUsed]] of lines.entries()) {
    const [, isAwaited, expression] = STATEMENT.exec(source);
    let value, words;
    try {
      value = bindings.has(source) ? bindings.get(source)(scope) : evaluate(expression, scope);
      if (isAwaited) value = yield* settled(value);
      if (name) scope[name] = value;
      words = name ? text(value) : "";
    } catch (error) {
      words = bindings.has(source) ? "!cannot be loaded" : failure(error);
    }
    looker.looks.push([number, "", words + printed(order.root)]);
    if (words.startsWith("!")) return;
    if (types.isPromise(value)) value.catch(() => {});
    if (isUsed || !isObject(value)) continue;
    if (isIterator(value)) looker.drain(number, name, value);
    else if (types.isGeneratorObject(value)) {
      yield* lookLater(looker, number, `await Array.fromAsync(${name})`, drawnAsync(value));
    }
  }
  for (const [, name] of lines.filter((line) => line[1] in scope)) {
    if (types.isPromise(scope[name]))
      yield* lookLater(looker, lines.length, `await ${name}`, scope[name]);
    else looker.note(lines.length, name, () => scope[name]);
  }
  if (hasDeferred) yield;
  for (let fired = 0; fired < 10 && fireTimer(); fired++) yield;
}

// Only a script with a timeout can be stopped in the middle of a loop. Each such run costs a
// thread, so one takes in as many programs as end in a moment and need no turn of the event loop.
class Batch {
  #answers = [];
  #current;
  bindings;
  written = 0;

  get isBetweenPrograms() {
    return this.#current?.number !== this.#answers.length + this.written;
  }

  // Returns the answers that are new.
  advance() {
    process.__resume = () => this.#resume();
    try {
      RESUME.runInThisContext({ timeout: Math.ceil(1000 * (order.patience + MOMENT)) });
    } catch {
      if (!this.isBetweenPrograms) this.#finish(true);
    }
    this.written += this.#answers.length;
    return this.#answers.splice(0);
  }

  #resume() {
    const end = uptime() + MOMENT;
    do {
      if (this.isBetweenPrograms) this.#begin(this.#answers.length + this.written);
      const isLate = uptime() > this.#current.end;
      const { done } = this.#current.program.next();
      if (!done && !isLate) return;
      this.#finish(!done);
    } while (!order.alone && uptime() < end && order.programs[this.#answers.length + this.written]);
  }

  #begin(number) {
    const [lines, looker] = [order.programs[number], new Looker(failure)];
    clock.reset();
    printed("");
    tracing.take();
    hasDeferred = false;
    const program = steps(lines, this.bindings, looker);
    this.#current = { number, lines, looker, program, end: uptime() + order.patience };
  }

  #finish(unfinished) {
    const { lines, looker } = this.#current;
    const looks = [...looker.looks, [lines.length, "", filesLeft() + printed(order.root)]];
    this.#answers.push({ looks, aliases: looker.aliases, ...tracing.take(), unfinished });
  }
}

// Half of a surrogate pair, which clipping can leave, would make the line no valid JSON.
function write(answer) {
  const whole = JSON.stringify(answer).replace(/(\\\\)|\\ud[89a-f]../g, (_, kept) => kept ?? "?");
  const line = Buffer.from(`${whole}\n`);
  for (let done = 0; done < line.length;) done += writeSync(ANSWERS, line, done);
  return line.length;
}

async function main() {
  const [allow, batch] = [watch(), new Batch()];
  allow(LOADING_SECONDS);
  tracing.listen(order.watched);
  install();
  clock.stop();
  batch.bindings = await imported(order.imports);
  createHook({ init: () => (hasDeferred = true) }).enable();
  let room = MOST_ANSWERED - write({ hits: tracing.take().hits });
  const end = uptime() + order.seconds;
  while (order.programs[batch.written] && room > 0 && !(batch.written && uptime() > end)) {
    if (order.alone && batch.isBetweenPrograms) {
      allow(LOADING_SECONDS);
      batch.bindings = await imported(order.programs[batch.written].map(([source]) => source));
    }
    allow(3 * order.patience + 1);
    for (const answer of batch.advance()) room -= write(answer);
    await turn();
  }
}

main().then(
  () => exit(0),
  (error) => exit(writeSync(2, String(error.stack)) && 1),
);
