// Which of the project's functions a value is or has. None of the project's code runs here.
"use strict";
const { types } = require("node:util");
const plan = require("./plan.json");

const declared = new Set(plan.declared);
const tags = new WeakMap();
const sourceOf = (thing) => Function.prototype.toString.call(thing);
const isObject = (thing) => Object(thing) === thing;
const isClass = (thing) => /^class\b/.test(sourceOf(thing));
const isPrivate = (name) => name[0] === "_" || plan.private.includes(name);

// A marked function has its tag in its source, whatever has compiled it since.
function tagOf(thing) {
  if (typeof thing !== "function") return undefined;
  if (!tags.has(thing)) {
    tags.set(thing, (isClass(thing) ? /@new:\w+/ : /@(new|call):\w+/).exec(sourceOf(thing))?.[0]);
  }
  return tags.get(thing);
}

// The thing and its prototypes, as far as they are not the language's own.
function* layers(thing) {
  for (let layer = thing; layer && !types.isProxy(layer); layer = Object.getPrototypeOf(layer)) {
    const maker = makerOf(layer);
    if (maker && sourceOf(maker).endsWith("[native code] }")) return;
    yield layer;
  }
}

function makerOf(prototype) {
  const maker = Object.getOwnPropertyDescriptor(prototype, "constructor")?.value;
  return typeof maker === "function" && maker.prototype === prototype ? maker : undefined;
}

// Each public member once, with its descriptor. A symbol is named as in `[Symbol.iterator]`.
function membersOf(thing) {
  const found = new Map();
  const chain = [...layers(thing)];
  const isDeclared = declared.has(chain.map(makerOf).find(Boolean)?.name);
  const inherited = Object.getPrototypeOf(chain.at(-1) ?? {}) ?? {};
  const isKnown = (name) => !isDeclared || declared.has(name) || name in inherited;
  for (const layer of chain) {
    for (const key of Reflect.ownKeys(layer).slice(0, 300)) {
      const isSymbol = typeof key === "symbol";
      const name = isSymbol ? `[${key.description}]` : key;
      const isPublic = isSymbol
        ? name.startsWith("[Symbol.")
        : !isPrivate(name) && name !== "constructor" && isKnown(name);
      if (isPublic && !found.has(name))
        found.set(name, Object.getOwnPropertyDescriptor(layer, key));
    }
  }
  return found;
}

// The members that are the project's functions. `way` is value, get or set.
function methodsOf(thing) {
  return [...membersOf(thing)].flatMap(([member, descriptor]) =>
    ["value", "get", "set"]
      .map((way) => ({ member, way, tag: tagOf(descriptor[way]) }))
      .filter(({ tag }) => plan.signatures[tag]),
  );
}

function callee(key, tag, more) {
  const { reaches, parameters, awaited } = plan.signatures[tag];
  return { key, reaches, parameters, awaited, ...more };
}

function methodCallees(label, methods) {
  return methods
    .filter(({ way }) => way === "value")
    .map(({ member, tag }) => callee(`${label}.${member}`, tag, { owner: label, member }));
}

// What runs whenever such an object is looked at.
function reachedByLooking(methods) {
  return methods
    .filter(({ way, member }) => way === "get" || member === "[Symbol.iterator]")
    .flatMap(({ tag }) => plan.signatures[tag].reaches);
}

module.exports = {
  ...{ plan, sourceOf, isObject, isClass, isPrivate, tagOf, layers, makerOf },
  ...{ membersOf, methodsOf, callee, methodCallees, reachedByLooking },
};
