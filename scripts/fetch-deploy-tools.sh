#!/bin/sh
# Bring what `make test-deployment` runs into .tools/deployment/. Nothing is installed elsewhere.
set -eu
cd "$(dirname "$0")/.."
tools=$PWD/.tools/deployment

fail() {
    echo "$1" >&2
    exit 1
}

[ "$(id -u)" = 0 ] ||
    fail "Building and running the image needs root. Cure: run make test-deployment as root."
command -v systemd-analyze >/dev/null ||
    fail "systemd-analyze is missing. Cure: apt-get install systemd"

if [ ! -x "$tools/conda/bin/helm" ]; then
    command -v micromamba >/dev/null ||
        fail "micromamba fetches most of the tools. Cure: put micromamba on PATH."
    echo "Fetching buildah, Compose, Kubernetes, Helm, pipx and uv into .tools/deployment/"
    micromamba create --quiet --yes --prefix "$tools/conda" --channel conda-forge \
        buildah=1.43 docker-compose=5 etcd=3 kubernetes-client=1.34 kubernetes-server=1.34 \
        kubernetes-helm=4 pipx=1 prometheus=2.34 uv=0
fi

[ -x "$tools/debian/usr/bin/strace" ] ||
    scripts/apt-unpack.sh "$tools/debian" debootstrap libunwind8 netavark strace

[ -x "$tools/slurm/usr/sbin/slurmdbd" ] ||
    scripts/apt-unpack.sh "$tools/slurm" slurm-client slurmctld slurmd slurmdbd \
        slurm-wlm-basic-plugins slurm-wlm-mysql-plugin munge mariadb-client-core mariadb-server \
        mariadb-server-core libaio1 libhwloc15 liblua5.1-0 libmariadb3 libmunge2 libnuma1 liburing2

# It stands in for the Python image, so that the test needs no registry.
if [ ! -d "$tools/base" ]; then
    echo "Making a Debian 12 root with Python in .tools/deployment/base/"
    rm -rf --one-file-system "$tools/base.part"
    DEBOOTSTRAP_DIR=$tools/debian/usr/share/debootstrap "$tools/debian/usr/sbin/debootstrap" \
        --variant=minbase --include=python3,python3-venv bookworm "$tools/base.part" >/dev/null
    rm -f "$tools"/base.part/var/cache/apt/archives/*.deb
    mv "$tools/base.part" "$tools/base"
fi
