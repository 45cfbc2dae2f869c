// Loaded by a project's node during the proof of sight: lists the checkout's files that it ran.
const { appendFileSync } = require("node:fs");
const { Session } = require("node:inspector");
const { fileURLToPath } = require("node:url");

const project = process.env.AUTOMATON_TRACE_PROJECT;

function note({ params: { url } }) {
  const path = url.startsWith("file://") ? fileURLToPath(url) : url;
  if (project && path.startsWith(project)) {
    appendFileSync(process.env.AUTOMATON_TRACE_FILE, `${path.slice(project.length)}\n`);
  }
}

// A debugger that attaches is told of every script so far, ES modules included.
process.on("exit", () => {
  const session = new Session();
  session.connect();
  session.on("Debugger.scriptParsed", note);
  session.post("Debugger.enable");
  session.disconnect();
});
