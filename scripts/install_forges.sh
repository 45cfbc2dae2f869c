#!/bin/sh
# Installs what the tests of forges need into .tools/forges: Gitea, actionlint and GitHub's API description.
set -eu
cd "$(dirname "$0")/.."
folder=$PWD/.tools/forges
[ -x "$folder/bin/gitea" ] || micromamba create --yes --quiet --prefix "$folder" -c conda-forge gitea actionlint
npm install --silent --no-audit --no-fund --prefix "$folder" @octokit/openapi
