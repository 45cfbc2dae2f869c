"""Replay for JavaScript and TypeScript. Its probe is in `probes/node`."""
