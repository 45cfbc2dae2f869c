#!/bin/sh
# Installs axe-core from npm into .axe, where the tests of the pages look for it.
set -eu
cd "$(dirname "$0")/.."
mkdir -p .axe
npm install --prefix .axe --save-exact --ignore-scripts --no-audit --no-fund --loglevel error axe-core@4.14.1
