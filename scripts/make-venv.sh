#!/bin/sh
# Make a virtual environment with pip, also where Debian's python3-venv is not installed.
# Usage: make-venv.sh PYTHON FOLDER
set -eu
python=$1 folder=$2
"$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || {
    echo "loadseer needs Python 3.11 or later. Name one: make PYTHON=python3.11 ..." >&2
    exit 1
}
if "$python" -c 'import ensurepip' 2>/dev/null; then
    exec "$python" -m venv "$folder"
fi
"$python" -m venv --without-pip "$folder"
"$(dirname "$0")/apt-unpack.sh" .tools python3-pip-whl || {
    echo "Could not fetch pip. Cure: sudo apt-get install python3-venv" >&2
    exit 1
}
set -- .tools/usr/share/python-wheels/pip-*.whl
"$folder/bin/python" "$1/pip" install --quiet --no-index "$1"
