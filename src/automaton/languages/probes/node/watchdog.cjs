// Ends the process from another thread, when the project's code never lets go or eats the memory.
"use strict";
const { Worker, isMainThread, workerData } = require("node:worker_threads");

const MOST_BYTES = 1.5 * 2 ** 30;
const TICK = 100;

// Returns a function that allows so many more seconds.
exports.watch = () => {
  const ticksLeft = new Int32Array(new SharedArrayBuffer(4)).fill(2 ** 30);
  new Worker(__filename, {
    workerData: ticksLeft,
    execArgv: [],
    stdout: true,
    stderr: true,
  }).unref();
  return (seconds) => Atomics.store(ticksLeft, 0, Math.ceil((1000 * seconds) / TICK));
};

if (!isMainThread) {
  setInterval(() => {
    if (Atomics.sub(workerData, 0, 1) < 0 || process.memoryUsage.rss() > MOST_BYTES) {
      process.kill(process.pid, "SIGKILL");
    }
  }, TICK);
}
