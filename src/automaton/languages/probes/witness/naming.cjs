// Loaded by a project's node during a gate: has Jest, Vitest and Mocha name each test.
// All three reports have the form of Jest's.
const { existsSync, realpathSync, writeFileSync } = require("fs");
const { randomBytes } = require("crypto");
const { createRequire } = require("module");

const folder = process.env.AUTOMATON_WITNESS_NAMES;

// The variable goes, so that a runner which a test starts is not counted.
function claim(runner) {
  delete process.env.AUTOMATON_WITNESS_NAMES;
  return `${folder}/${runner}-${randomBytes(8).toString("hex")}.report`;
}

const inHurry = () => existsSync(`${folder}/hurry`);
const given = (pattern) => process.argv.slice(2).some((word) => pattern.test(word));

function add(...words) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...words);
}

function watchJest(program) {
  if (!given(/^--(json|output-?file|list-?tests|show-?config)/i)) {
    add("--json", `--outputFile=${claim("jest")}`);
    if (inHurry() && !given(/^(-b$|--(no-)?bail)/)) hurryJest(program);
  }
}

// On --bail Jest exits without its report and its teardown, unless it thinks that it is watching.
function hurryJest(program) {
  const core = createRequire(program).resolve("@jest/core");
  createRequire(core)("jest-watcher").TestWatcher.prototype.isWatchMode = () => true;
  add("--bail");
}

function watchVitest(program) {
  if (!given(/^(--output-?file(=|$|\.json)|--reporter=json$|(json|bench|list)$)/i)) {
    const usual = given(/^--reporter/) ? [] : ["--reporter=default"];
    add(...usual, "--reporter=json", `--outputFile.json=${claim("vitest")}`);
    const hasBail = parseInt(createRequire(program)("./package.json").version) >= 1;
    if (inHurry() && hasBail && !given(/^--bail/)) add("--bail=1");
  }
}

// Mocha has one reporter at a time, and the project's own stays.
function watchMocha(home) {
  const { prototype } = require(`${home}/lib/runner`);
  const statuses = { pass: "passed", fail: "failed", pending: "pending" };
  const testResults = [];
  const emit = prototype.emit;
  let outermost, report;
  prototype.emit = function (event, test) {
    if (event === "start" && !outermost) {
      [outermost, report] = [this, claim("mocha")];
    } else if (this === outermost && event === "end") {
      writeFileSync(report, JSON.stringify({ testResults }));
    } else if (this === outermost && statuses[event]) {
      const result = { fullName: test.fullTitle(), status: statuses[event] };
      const assertionResults = test.type === "hook" ? [] : [result];
      if (event === "fail" && inHurry()) this.abort();
      testResults.push({ name: test.file || "", status: result.status, assertionResults });
    }
    return emit.apply(this, arguments);
  };
}

try {
  const program = folder ? realpathSync(process.argv[1]).replace(/\\/g, "/") : "";
  const mocha = /^(.*\/mocha)\/(bin\/_?mocha|lib\/cli\/cli)(\.js)?$/.exec(program);
  if (/\/jest(-cli)?\/bin\/jest\.js$/.test(program)) watchJest(program);
  else if (/\/vitest\/vitest\.mjs$/.test(program)) watchVitest(program);
  else if (mocha) watchMocha(mocha[1]);
} catch {
  // Another program, or a Mocha of another build. Its totals are read from the output.
}
