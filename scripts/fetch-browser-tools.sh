#!/usr/bin/env bash
# What the report's tests need beside the browsers: the linter, axe-core and Firefox's driver. Needs npm and micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."

npm ci --silent
command -v geckodriver >/dev/null || [ -x .platforms/gecko/bin/geckodriver ] ||
    micromamba create -q -y -p "$PWD/.platforms/gecko" -c conda-forge geckodriver
