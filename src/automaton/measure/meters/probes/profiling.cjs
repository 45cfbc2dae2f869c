// With --require, this profiles every node that a command starts.
const { Session } = require("inspector");
const { writeFileSync } = require("fs");

const session = new Session();
session.connect();
session.post("Profiler.enable");
session.post("Profiler.start");
process.on("exit", () =>
  session.post("Profiler.stop", (error, result) => {
    const file = `${process.env.AUTOMATON_PROBE}/${process.pid}.cpuprofile`;
    if (!error) writeFileSync(file, JSON.stringify(result.profile));
  }),
);
