// Loaded by a project's node during a gate: has Jest, Vitest and Mocha name each test.
// All three reports have the form of Jest's.
const { existsSync, realpathSync, writeFileSync } = require("fs");
const { randomBytes } = require("crypto");

const folder = process.env.AUTOMATON_WITNESS_NAMES;

// The variable goes, so that a runner which a test starts is not counted.
function claim(runner) {
  delete process.env.AUTOMATON_WITNESS_NAMES;
  return `${folder}/${runner}-${randomBytes(8).toString("hex")}.report`;
}

const given = (pattern) => process.argv.slice(2).some((word) => pattern.test(word));

function add(...words) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...words);
}

function watchJest() {
  if (!given(/^--(json|output-?file|list-?tests|show-?config)/i)) {
    add("--json", `--outputFile=${claim("jest")}`);
  }
}

function watchVitest() {
  if (!given(/^(--output-?file(=|$|\.json)|--reporter=json$|(json|bench|list)$)/i)) {
    const usual = given(/^--reporter/) ? [] : ["--reporter=default"];
    add(...usual, "--reporter=json", `--outputFile.json=${claim("vitest")}`);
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
      if (event === "fail" && existsSync(`${folder}/hurry`)) this.abort();
      testResults.push({ name: test.file || "", status: result.status, assertionResults });
    }
    return emit.apply(this, arguments);
  };
}

try {
  const program = folder ? realpathSync(process.argv[1]).replace(/\\/g, "/") : "";
  const mocha = /^(.*\/mocha)\/(bin\/_?mocha|lib\/cli\/cli)(\.js)?$/.exec(program);
  if (/\/jest(-cli)?\/bin\/jest\.js$/.test(program)) watchJest();
  else if (/\/vitest\/vitest\.mjs$/.test(program)) watchVitest();
  else if (mocha) watchMocha(mocha[1]);
} catch {
  // Another program, or a Mocha of another build. Its totals are read from the output.
}
