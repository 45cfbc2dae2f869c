// Runs before the tests: loads the entry points, and lists all that a caller can name through them.
"use strict";
const fs = require("node:fs");
const known = require("./interface.cjs");
const { Modules } = require("./loading.cjs");
const { watch } = require("./watchdog.cjs");
const order = require("./order.json");

const DEEPEST = 3;
const exit = process.exit;
const names = {};
const callees = [];
const seen = new Set();

function offer(thing, path) {
  const tag = known.tagOf(thing);
  if (!known.plan.signatures[tag]) return;
  const methods = known.isObject(thing.prototype) ? known.methodsOf(thing.prototype) : [];
  const looksLikeClass = /^[A-Z]/.test(thing.name) && /\bthis\.\w+ *=/.test(known.sourceOf(thing));
  const isNew = known.isClass(thing) || methods.length > 0 || looksLikeClass;
  const entry = known.callee(path, tag, { target: ["name", path], is_new: isNew });
  const reaches = [...entry.reaches, ...known.reachedByLooking(methods)];
  callees.push(
    { ...entry, reaches, gives: isNew ? path : "" },
    ...known.methodCallees(path, methods),
  );
  (names[tag] ??= []).push({ path, isNew });
}

// Breadth first, so that each thing gets its shortest name.
function explore(file, namespace) {
  const waiting = Object.entries(namespace)
    .filter(([name]) => !known.isPrivate(name))
    .map(([name, thing]) => [`${file}:${name}`, thing, 1]);
  for (const [path, thing, depth] of waiting) {
    if (!known.isObject(thing) || seen.has(thing)) continue;
    seen.add(thing);
    offer(thing, path);
    for (const [name, descriptor] of depth < DEEPEST ? known.membersOf(thing) : []) {
      if (name !== "prototype" && /^[\w$]+$/.test(name)) {
        waiting.push([`${path}.${name}`, valueOf(thing, descriptor), depth + 1]);
      }
    }
  }
}

// Compilers pass an export on through a getter. The project's own getters are left alone.
function valueOf(thing, { value, get }) {
  try {
    return get && !known.tagOf(get) ? get.call(thing) : value;
  } catch {
    return undefined;
  }
}

async function main() {
  watch()(60);
  process.exit = () => {
    throw new Error("It ends the process when it is loaded.");
  };
  const modules = new Modules(order.root);
  for (const files of [known.plan.entries.published, known.plan.entries.tested]) {
    for (const file of callees.length ? [] : files) {
      await modules.load(file).then(
        (namespace) => explore(file, namespace),
        (error) => console.error(`The calls of ${file} cannot be replayed: ${error}`),
      );
    }
  }
  const lines = callees.map((each) => `${JSON.stringify(each)}\n`);
  fs.writeFileSync(`${__dirname}/0.calls`, lines.join(""));
  fs.writeFileSync(`${__dirname}/names.json`, JSON.stringify(names));
  exit(0);
}

process.on("uncaughtException", console.error);
if (order.calls && order.sources.length && !fs.existsSync(`${__dirname}/names.json`)) main();
