#!/bin/sh
# Runs a command as root, through sudo only if we are not root already.
set -eu
if [ "$(id -u)" = 0 ]; then
    exec "$@"
fi
if ! command -v sudo >/dev/null; then
    echo "This needs root, and sudo is not installed. Run it as root: $*" >&2
    exit 1
fi
exec sudo -- "$@"
