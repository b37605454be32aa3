#!/bin/sh
# Installs conda-forge's memray and PyTorch into the cache, for the benchmarks. They have an
# environment of their own, so that memray's needs do not choose the tests' versions.
set -eu

prefix=${MSLEAKS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/msleaks-bpf}/memray

# An interrupted installation leaves the folder behind, so its presence proves nothing.
if "$prefix/bin/python" -c 'import memray, torch' 2>/dev/null; then
    exit 0
fi
if ! command -v micromamba >/dev/null; then
    echo "micromamba is not installed, so the PyTorch benchmarks cannot run." >&2
    echo "To run them, install micromamba and then run $0." >&2
    exit 0
fi

echo "Installing memray and PyTorch into $prefix" >&2
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    memray pytorch-cpu
