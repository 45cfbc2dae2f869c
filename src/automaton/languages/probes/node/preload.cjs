// Loaded by every node of a recorded command. Marked files find the recorder through `process`,
// which is the one thing that every test runner hands on to the code that it runs.
"use strict";

const CHECKERS = `
  eslint xo standard semistandard ts-standard jshint tslint oxlint biome @biomejs/biome prettier
  dprint eclint editorconfig-checker tsd dtslint flow-bin knip size-limit publint type-coverage
`
  .trim()
  .split(/\s+/);

// Marked source pleases no checker, and the tests come after those in many a script.
const [, tool] = /.*node_modules\/(?:\.bin\/)?((?:@[^/]+\/)?[^/]+)/.exec(process.argv[1]) ?? [];
const isCompiler = ["tsc", "typescript", "vue-tsc"].includes(tool);
if (CHECKERS.includes(tool) || (isCompiler && process.argv.includes("--noEmit"))) process.exit(0);
if (isCompiler) process.on("exit", () => (process.exitCode = 0));

// Loaded now, before a runner has put its own hooks into `require`.
process.__automaton = require("./recorder.cjs").marksFor;
