// Loaded by a project's node during a gate: writes down which assertions were replaced.
const assert = require("assert");
const { appendFileSync } = require("fs");

const folder = process.env.AUTOMATON_WITNESS;
const watched = Object.entries({ assert, "assert.strict": assert.strict }).flatMap(([name, owner]) =>
  Object.keys(owner).map((key) => ({ name: `${name}.${key}`, owner, key, was: owner[key] })),
);

process.on("exit", () => {
  for (const { name, owner, key, was } of watched) {
    if (folder && owner[key] !== was) {
      appendFileSync(`${folder}/node.cases`, `meddled replaced ${name}\n`);
    }
  }
});
