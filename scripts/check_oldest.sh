#!/usr/bin/env bash
# Run the tests with every dependency at the lower bound that pyproject.toml gives it.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

sed -nE '/^requires/d; s/^[^"]*"([a-z0-9-]+)(\[.*\])?>=([0-9.]+)".*/\1==\3/p' pyproject.toml >"$work/oldest.txt"
"${PYTHON:-python3}" -m venv "$work/venv"
"$work/venv/bin/python" -m pip install --quiet --no-compile --disable-pip-version-check \
  --constraint "$work/oldest.txt" --editable ".[test]"
NUMBA_CACHE_DIR="$work/cache" "$work/venv/bin/pytest" -q "$@"
