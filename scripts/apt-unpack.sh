#!/bin/sh
# Unpack Debian packages into a folder: no root, nothing installed, no service started.
# Usage: apt-unpack.sh FOLDER PACKAGE...
set -eu
mkdir -p "$1"
folder=$(cd "$1" && pwd)
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial cache
# Package lists of our own, because a fresh machine's are empty or out of date.
apt() {
    apt-get -qq -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" \
        -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=true "$@"
}
apt update || true
apt download "$@"
for package in *.deb; do
    dpkg -x "$package" "$folder"
done
