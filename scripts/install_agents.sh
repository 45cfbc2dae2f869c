#!/bin/sh
# Installs agent CLIs from npm, at the versions that the tests were written against, into .agents
# (or $TEST_AGENTS), where the tests look for them. Usage: install_agents.sh [NAME...]
set -eu
cd "$(dirname "$0")/.."
folder=${TEST_AGENTS:-$PWD/.agents}

package() {
    case $1 in
    claude) echo @anthropic-ai/claude-code@2.1.358 ;;
    codex) echo @openai/codex@0.177.3 ;;
    # pi changed its package at version 1, and has needed Node 22 since.
    pi) if [ "$(node -p 'parseInt(process.versions.node)')" -ge 22 ]; then
        echo @earendil-works/pi-coding-agent@1.10.0
    else
        echo @mariozechner/pi-coding-agent@0.73.1
    fi ;;
    opencode) echo opencode-ai@1.19.5 ;;
    gemini) echo @google/gemini-cli@0.72.0 ;;
    # It is tested through ACP. Its later versions need Node 22.
    qwen) echo @qwen-code/qwen-code@0.15.10 ;;
    *)
        echo "No agent is called $1. Name claude, codex, pi, opencode, gemini or qwen." >&2
        return 2
        ;;
    esac
}

[ $# -gt 0 ] || set -- claude codex pi opencode gemini qwen
for name; do
    pinned=$(package "$name")
    mkdir -p "$folder/$name"
    npm install --prefix "$folder/$name" --save-exact --no-audit --no-fund --loglevel error "$pinned"
    echo "$pinned is in $folder/$name"
done
