// An extension for pi, which asks guard.py before each edit.
import { spawnSync } from "node:child_process";

export default function (pi) {
  pi.on("tool_call", async ({ toolName, input }) => {
    if (toolName !== "write" && toolName !== "edit") return undefined;
    const [program, ...rest] = JSON.parse(process.env.AUTOMATON_GUARD);
    const guard = spawnSync(program, rest, { input: JSON.stringify({ tool_input: input }) });
    return guard.status === 2 ? { block: true, reason: String(guard.stderr) } : undefined;
  });
}
