#!/bin/sh
# Bring the programs that the tests and benchmarks run into .tools/, unless they are on PATH.
set -eu
cd "$(dirname "$0")/.."
missing=
for name in prometheus prometheus-alertmanager prometheus-node-exporter prometheus-process-exporter victoria-metrics; do
    [ -x ".tools/usr/bin/$name" ] || command -v "$name" >/dev/null || missing="$missing $name"
done
[ -n "$missing" ] || exit 0
echo "Unpacking into .tools/:$missing"
# shellcheck disable=SC2086
scripts/apt-unpack.sh .tools $missing ||
    echo "Could not fetch them, so their tests will be skipped. Cure: put$missing on PATH." >&2
