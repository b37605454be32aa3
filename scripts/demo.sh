#!/bin/sh
# Usage: scripts/demo.sh BUILD
# Traces a stand-in training job that leaks, or else reports on a stored capture of the same job.
set -eu
build=$1
scripts=$(dirname "$0")
stored=tests/captures/format-1.mslk

echo "A training job on stand-in Ascend libraries: tests/workloads/train.c"
if "$scripts/as-root.sh" "$build/msleaks-bpf" -o "$build/demo" -- "$build/workloads/train"; then
    exit 0
fi
echo
echo "The job could not be traced here, for the reason above."
echo "BUNDLED CAPTURE, recorded on another machine: $stored"
echo
exec "$build/msleaks-bpf" report "$stored"
