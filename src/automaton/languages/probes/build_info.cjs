// `vitest --typecheck` tells tsc to keep its state in Vitest's own package, which is lent read-only.
const path = require("path");

const at = process.argv.indexOf("--tsBuildInfoFile") + 1;
if (at && /[\\/]node_modules[\\/]vitest[\\/]/.test(process.argv[at] || "")) {
  const folder = require("fs").mkdtempSync(path.join(require("os").tmpdir(), "tsc-"));
  process.argv[at] = path.join(folder, "tsbuildinfo");
}
