// What a program finds around it: an empty folder, captured output, and errors that tell their origin.
"use strict";
const fs = require("node:fs");
const { tmpdir } = require("node:os");
const { Writable } = require("node:stream");
const { isObject } = require("./interface.cjs");
const { className, text } = require("./looking.cjs");

const MOST_PRINTED = 20000;
const ERRORS =
  "Error TypeError RangeError SyntaxError ReferenceError URIError EvalError AggregateError";
const place = `${tmpdir()}/here`;
const output = { stdout: "", stderr: "" };
const meant = new WeakSet();

class Exit {
  constructor(code) {
    this.code = code ?? process.exitCode ?? 0;
  }
}

function print(words, stream = "stdout") {
  if (output[stream].length < MOST_PRINTED) output[stream] += words;
}

function install() {
  for (const stream of Object.keys(output)) {
    const write = (chunk, _, done) => done(print(String(chunk), stream));
    Object.defineProperty(process, stream, { value: new Writable({ write }) });
  }
  globalThis.console = new console.Console(process.stdout, process.stderr);
  process.emitWarning = () => print("a warning\n", "stderr");
  process.exit = (code) => {
    throw new Exit(code);
  };
  process.on("uncaughtException", (error) => print(`later ${failure(error)}\n`, "stderr"));
  // The engine and node make their errors without these names, so one made through them is meant.
  for (const name of ERRORS.split(" ")) {
    const mean = (error) => meant.add(error) && error;
    globalThis[name].prototype.constructor = globalThis[name] = new Proxy(globalThis[name], {
      construct: (real, given, kind) => mean(Reflect.construct(real, given, kind)),
      apply: (real, _, given) => mean(real(...given)),
    });
  }
  fs.mkdirSync(place, { recursive: true });
  process.chdir(place);
}

// An error that the project did not mean to throw starts with `!`.
function failure(error) {
  if (error instanceof Exit) return `exits ${error.code}`;
  if (!(error instanceof Error)) return `throws ${text(error)}`;
  const isMeant = meant.has(error) || error.code === "ERR_ASSERTION";
  const code =
    error.code === undefined || isObject(error.code) ? "" : ` with code ${text(error.code)}`;
  return `${isMeant ? "" : "!"}throws ${className(error)}${code}`;
}

// The lines of a stack name places in the source, which any change moves.
function printed(root) {
  let words = "";
  for (const [stream, verb] of [
    ["stdout", "prints"],
    ["stderr", "prints to stderr"],
  ]) {
    const own = output[stream].replace(/^ +at .*\n/gm, "").replaceAll(root, "");
    words += own && `\n${verb} ${JSON.stringify(own)}`;
    output[stream] = "";
  }
  return words;
}

// Also removes them.
function filesLeft() {
  const found = {};
  for (const entry of fs.readdirSync(place, { withFileTypes: true })) {
    const file = `${place}/${entry.name}`;
    found[entry.name] = entry.isFile() ? fs.readFileSync(file, "latin1").slice(0, 2000) : "";
    fs.rmSync(file, { recursive: true, force: true });
  }
  return Object.keys(found).length ? `leaves the files ${JSON.stringify(found)}` : "";
}

module.exports = { install, failure, print, printed, filesLeft };
