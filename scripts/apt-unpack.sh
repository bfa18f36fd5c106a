#!/bin/sh
# Unpack Debian packages into a folder: no root, nothing installed, no service started.
# Usage: [SUITE=sid] apt-unpack.sh FOLDER PACKAGE...
set -eu
mkdir -p "$1"
folder=$(cd "$1" && pwd)
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial cache
# Package lists of our own, because a fresh machine's are empty or out of date.
sources=
apt() {
    # shellcheck disable=SC2086
    apt-get -qq -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" $sources \
        -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=true "$@"
}
apt update || true
if [ -n "${SUITE:-}" ]; then
    # shellcheck disable=SC2016
    mirror=$(apt indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
    if [ -z "$mirror" ]; then
        echo "apt knows no Debian mirror to take $SUITE from. Cure: run this on Debian." >&2
        exit 1
    fi
    keys=/usr/share/keyrings/debian-archive-keyring.gpg
    echo "deb [signed-by=$keys] $mirror $SUITE main" >suite.list
    sources="-o Dir::Etc::SourceList=$work/suite.list -o Dir::Etc::SourceParts=/dev/null"
    sources="$sources -o Dir::State::Status=/dev/null"
    apt update
fi
apt download "$@"
for package in *.deb; do
    dpkg -x "$package" "$folder"
done
