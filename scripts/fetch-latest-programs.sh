#!/bin/sh
# Bring Prometheus 3 and today's VictoriaMetrics and node_exporter into .tools/latest/.
# They come from Debian's unstable suite, so their versions move.
set -eu
cd "$(dirname "$0")/.."
latest=.tools/latest
if [ ! -d $latest ]; then
    echo "Unpacking the latest Prometheus, VictoriaMetrics and node_exporter into $latest/"
    SUITE=sid scripts/apt-unpack.sh $latest.part \
        prometheus promtool prometheus-node-exporter victoria-metrics
    mv $latest.part $latest
fi
$latest/usr/bin/prometheus --version | grep '^prometheus, version'
