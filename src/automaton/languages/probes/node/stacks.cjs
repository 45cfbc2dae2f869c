// Tells the project's own calls from a test's, by the stack.
"use strict";

// By the names under which they were loaded, which a build may have changed.
const projectFiles = new Set();
const COMPILED_ASYNC = /^_*(awaiter|asyncToGenerator)$/;

function framesBelow(top) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder = {};
  Object.assign(Error, { prepareStackTrace: (_, frames) => frames, stackTraceLimit: 14 });
  Error.captureStackTrace(holder, top);
  const frames = holder.stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return Array.isArray(frames) ? frames.filter((frame) => !frame.isAsync()) : [];
}

// `top` is a function that the file has called.
exports.noteProjectFile = (top) => projectFiles.add(framesBelow(top)[0]?.getFileName() ?? "");

// The first frame is the function that was called, unless a compiler has put its own helpers there.
exports.isCalledByProject = (top) => {
  const frames = framesBelow(top);
  const own = frames.findIndex((frame) => COMPILED_ASYNC.test(frame.getFunctionName())) + 2;
  return frames.slice(own).some((frame) => projectFiles.has(frame.getFileName()));
};
