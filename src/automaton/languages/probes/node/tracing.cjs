// The marks while programs run: the spots, and how close the watched comparisons have come.
"use strict";
const { number, text } = require("./encoding.cjs");
const { plan } = require("./interface.cjs");

const IGNORED = { gave: (value) => value };
const hits = new Set();
const compared = [];

function operand(value) {
  if (typeof value === "string") return value.length < 100 && text(value);
  return Math.abs(value) < 1e100 && number(value);
}

function marksFor(path, watched) {
  const spots = plan.spots[path].map((_, spot) => `${path}:${spot}`);
  const isWatched = plan.spots[path].map((name) => watched.includes(`${path}:${name}`));
  const lefts = new Map();
  return {
    hit: (spot) => void hits.add(spots[spot]),
    enter: () => IGNORED,
    left(value, spot, place) {
      if (isWatched[spot]) lefts.set(place, value);
      return value;
    },
    right(value, spot, place) {
      const [left, kind] = [lefts.get(place), typeof value];
      if (typeof left !== kind || (kind !== "string" && kind !== "number")) return value;
      const order = `${path}@${place}${left === value ? "=" : left < value ? "<" : ">"}`;
      if (!hits.has(order)) {
        const pair = [operand(left), operand(value)];
        hits.add(order);
        if (pair.every(Boolean)) compared.push(pair);
      }
      return value;
    },
  };
}

exports.listen = (watched) => (process.__automaton = (path) => marksFor(path, watched));

// All since the last time.
exports.take = () => {
  const found = { hits: [...hits], compared: compared.splice(0).slice(0, 12) };
  hits.clear();
  return found;
};
