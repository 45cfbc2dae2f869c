// Loaded by a project's node during the proof of sight: lists the checkout's files that it ran.
const { appendFileSync } = require("node:fs");

process.on("exit", () => {
  const project = process.env.AUTOMATON_TRACE_PROJECT;
  for (const path of Object.keys(require.cache)) {
    if (project && path.startsWith(project)) {
      appendFileSync(process.env.AUTOMATON_TRACE_FILE, `${path.slice(project.length)}\n`);
    }
  }
});
