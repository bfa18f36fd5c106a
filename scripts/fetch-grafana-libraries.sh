#!/bin/sh
# Bring Grafana's own libraries into .tools/grafana/. `make test-deployment` draws with them.
set -eu
cd "$(dirname "$0")/.."
wanted=tests/deployment/slow/grafana
libraries=.tools/grafana

cmp -s $wanted/package-lock.json $libraries/installed.json && exit
if ! command -v npm >/dev/null; then
    echo "npm fetches Grafana's libraries. Cure: apt-get install npm" >&2
    exit 1
fi
echo "Fetching Grafana's libraries into $libraries/"
mkdir -p $libraries
cp $wanted/package.json $wanted/package-lock.json $libraries/
(cd $libraries && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error)
cp $wanted/package-lock.json $libraries/installed.json
