#!/usr/bin/env bash
# Installs the lowest version of each dependency that pyproject.toml allows, in a new environment,
# and runs tests that touch every one. Arguments go to pytest in place of those tests.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT

export VIRTUAL_ENV=$work/venv
uv venv --quiet --python "${PYTHON:-python3}" "$VIRTUAL_ENV"
uv pip install --quiet --resolution lowest-direct --editable .
uv pip freeze --quiet --exclude-editable | tee "$work/floors.txt"
uv pip install --quiet --constraint "$work/floors.txt" --group test

(($#)) || set -- \
    tests/cli/test_{demo,run}.py \
    tests/core/abstracts/test_formats.py \
    tests/core/doublethink/test_{groups,reference}.py \
    tests/core/intervals/test_reference.py \
    tests/core/tables/test_{containers,saved_forms,writing}.py \
    tests/files/test_storage.py \
    tests/pages/test_signing_in.py \
    tests/release/test_formats.py \
    tests/service/test_description.py \
    tests/store/test_{database,settings}.py \
    tests/upkeep/test_monitoring.py \
    tests/worker/test_broker.py
"$VIRTUAL_ENV/bin/pytest" "$@"
