// Notes which spots run, and how tests call the project, each call with those that led up to it.
// It writes as it goes, since a runner may end a worker without a word.
"use strict";
const { randomUUID } = require("node:crypto");
const { openSync, writeSync, existsSync, realpathSync } = require("node:fs");
const { types } = require("node:util");
const { callback, encoder, text } = require("./encoding.cjs");
const known = require("./interface.cjs");
const { isCalledByProject, noteProjectFile } = require("./stacks.cjs");
const order = require("./order.json");

const [FIRST_SEEDS, MOST_SEEDS, LONGEST_HISTORY, ALWAYS_SAMPLED] = [25, 90, 24, 4000];
const { execPath, uptime } = process;
const same = (value) => value;
const IGNORED = { gave: same };
const stem = `${__dirname}/${process.pid}-${randomUUID()}`;
const names = order.calls && existsSync(`${__dirname}/names.json`) ? require("./names.json") : {};

const files = {};
const reached = new Set();
const callees = new Map();
const entered = new Map();
// For each object or function that a step has made: its variable, history and methods.
const tracked = new WeakMap();
// An arrow or a closure does not say whose it is, so it is taken for the latest one's.
const owners = new Map();
// For each plain object that was an argument: the step, and its place there.
const passed = new WeakMap();
const labels = new Set();
let serial = 0;
let latest;
let unwritten;

function write(suffix, record) {
  files[suffix] ??= openSync(`${stem}.${suffix}`, "a");
  writeSync(files[suffix], `${JSON.stringify(record)}\n`);
}

function calleeFor(key) {
  if (!callees.has(key)) callees.set(key, { key, spots: new Set(), seeds: new Set() });
  return callees.get(key);
}

// Whatever runs is put down to the latest call, which takes in generators and promises.
function hit(spot, home) {
  if (!reached.has(spot)) {
    reached.add(spot);
    write("reach", { reached: [spot], interpreter: execPath });
  }
  if (!latest || latest.spots.has(spot)) return;
  if (!latest.spots.has(home)) write("calls", { key: latest.key, reaches: [home] });
  latest.spots.add(spot).add(home);
  if (unwritten) unwritten.isNovel = true;
}

function flush() {
  if (!unwritten) return;
  const { callee, history, isNovel } = unwritten;
  unwritten = undefined;
  const sketch = JSON.stringify(history.map((step) => step[1])).replace(/"variable","\d+/g, "");
  if (callee.seeds.size < (isNovel ? MOST_SEEDS : FIRST_SEEDS) && !callee.seeds.has(sketch)) {
    callee.seeds.add(sketch);
    write("calls", { key: callee.key, seeds: [history] });
  }
}

function begin(key, history) {
  latest = calleeFor(key);
  unwritten = { callee: latest, history };
  Promise.resolve().then(flush);
}

// How a caller would name this function, if they can.
function siteOf(tag, self, count) {
  const methodOf = (owner) => {
    const { label, methods } = tracked.get(owner) ?? {};
    const method = methods?.find((each) => each.tag === tag);
    const key = method && `${label}.${method.member}${method.way === "set" ? "=" : ""}`;
    return method && { ...method, owner, key };
  };
  const named = names[tag]?.[count % names[tag].length];
  return methodOf(self) ?? (named && { ...named, key: named.path }) ?? methodOf(owners.get(tag));
}

function enter(tag, self, given) {
  const count = entered.get(tag) ?? 0;
  entered.set(tag, count + 1);
  // Ever fewer calls are looked at, so that a loop of a million stays fast.
  if (count > ALWAYS_SAMPLED && count % Math.floor(count / 200)) return IGNORED;
  const site = siteOf(tag, self, count);
  if (!site || isCalledByProject(enter)) return IGNORED;
  flush();
  latest = calleeFor(site.key);
  try {
    return follow(site, self, [...given], known.plan.signatures[tag].awaited);
  } catch {
    return IGNORED;
  }
}

function follow(site, self, given, isAsync) {
  const involved = [];
  const encode = encoder((thing) => {
    // A listener is removed by its identity, so a callback that an object gets has a step.
    if (site.owner && typeof thing === "function" && !tracked.has(thing) && !known.tagOf(thing)) {
      const name = String(++serial);
      tracked.set(thing, { name, history: [[name, callback(thing), "", "callback"]] });
    }
    const [record, named] = [tracked.get(thing), names[known.tagOf(thing)]];
    if (record) involved.push(record);
    return record ? ["variable", record.name] : named && ["name", named[0].path];
  });
  const owner = tracked.get(site.owner);
  // So is a key or a context, which is then the same variable as in the call that stored it.
  const argument = (thing) => {
    const [step, position] = passed.get(thing) ?? [];
    return owner?.history.includes(step) ? ["variable", `${step[0]}.${position}`] : encode(thing);
  };
  const parts = given.map(argument);
  const value = expression(site, owner && encode(site.owner), parts);
  const earlier = new Set([...involved.flatMap((record) => record.history), ...pauseOf(owner)]);
  const step = [String(++serial), isAsync ? ["await", "", [value]] : value, site.key, ""];
  const history = [...[...earlier].sort((one, other) => one[0] - other[0]), step];
  parts.forEach(([kind], at) => kind === "dict" && passed.set(given[at], [step, at + 1]));
  if (history.length > 2 * LONGEST_HISTORY) return IGNORED;
  for (const record of history.length <= LONGEST_HISTORY ? involved : []) {
    if (record.label) record.history = history;
  }
  begin(site.key, history);
  if (site.isNew) track(self, history);
  return {
    gave(result) {
      if (types.isPromise(result)) step[1] = ["await", "", [value]];
      else track(result, history);
      return result;
    },
  };
}

// A test that waits between two calls means something to expire.
function pauseOf(record) {
  if (!record) return [];
  const waited = Math.floor((uptime() - record.usedAt) * 20) * 50;
  record.usedAt = uptime();
  const sleep = [
    "call",
    "",
    [
      ["name", ":sleep"],
      ["int", String(waited)],
    ],
  ];
  return waited > 0 ? [[String(++serial), ["await", "", [sleep]], "", ""]] : [];
}

function expression(site, owner, parts) {
  if (site.way === "get") return ["member", site.member, [owner]];
  if (site.way === "set") return ["assign", site.member, [owner, parts[0]]];
  const target = owner ? ["member", site.member, [owner]] : ["name", site.path];
  return [site.isNew ? "new" : "call", "", [target, ...parts]];
}

// Follows a result that has functions of the project's.
function track(thing, history) {
  if (!known.isObject(thing) || Array.isArray(thing) || thing === globalThis) return;
  const [step, ownTag] = [history.at(-1), known.tagOf(thing)];
  if (tracked.has(thing) || names[ownTag]) return;
  const methods = known.methodsOf(thing);
  if (known.plan.signatures[ownTag]) methods.push({ member: "()", way: "value", tag: ownTag });
  if (!methods.length) return;
  const maker = [...known.layers(thing)]
    .map((layer) => known.tagOf(known.makerOf(layer)))
    .find(Boolean);
  const label = names[maker]?.[0].path ?? known.plan.signatures[maker]?.home ?? `${step[2]}()`;
  step[3] = label;
  tracked.set(thing, { name: step[0], label, methods, history, usedAt: uptime() });
  for (const { tag, member } of methods) {
    if (member === "()" || Object.hasOwn(thing, member)) owners.set(tag, thing);
  }
  if (labels.has(label)) return;
  labels.add(label);
  write("calls", { key: step[2], reaches: known.reachedByLooking(methods) });
  for (const callee of known.methodCallees(label, methods)) write("calls", callee);
}

// If this process is the project's command, that is one call.
function noteCommand(path) {
  const isMain =
    existsSync(process.argv[1]) && realpathSync(process.argv[1]) === `${order.root}/${path}`;
  if (!isMain || !known.plan.entries.commands.includes(path)) return;
  const call = [
    "call",
    "",
    [
      ["program", path],
      ["list", "", process.argv.slice(2).map(text)],
    ],
  ];
  const history = [[String(++serial), ["await", "", [call]], path, ""]];
  const homes = (file) => known.plan.spots[file].map((name) => `${file}:${name}`);
  write("calls", { key: path, reaches: [...new Set(homes(path))], seeds: [history] });
  latest = calleeFor(path);
}

exports.marksFor = (path) => {
  const functions = known.plan.spots[path];
  const spots = functions.map((_, number) => `${path}:${number}`);
  const lastRunFor = functions.map(() => null);
  noteProjectFile(exports.marksFor);
  if (order.calls) noteCommand(path);
  return {
    hit(number) {
      if (lastRunFor[number] === latest) return;
      lastRunFor[number] = latest;
      hit(spots[number], `${path}:${functions[number]}`);
    },
    left: same,
    right: same,
    enter: order.calls ? enter : () => IGNORED,
  };
};

process.on("exit", flush);
