#!/bin/sh
# Usage: scripts/sysroot.sh amd64|arm64
# Prints the path of a Debian bookworm sysroot, building it on first use.
set -eu
exec python3 "$(dirname "$0")/../tests/kernels/sysroot.py" "$@"
