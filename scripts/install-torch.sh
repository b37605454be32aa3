#!/bin/sh
# Installs conda-forge's CPU build of PyTorch into the cache, for the tests that trace it.
set -eu

prefix=${MSLEAKS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/msleaks-bpf}/torch

# An interrupted installation leaves the folder behind, so its presence proves nothing.
if "$prefix/bin/python" -c 'import torch' 2>/dev/null; then
    exit 0
fi
if ! command -v micromamba >/dev/null; then
    echo "micromamba is not installed, so the PyTorch tests will be skipped." >&2
    echo "To run them, install micromamba and then run $0." >&2
    exit 0
fi

echo "Installing PyTorch into $prefix" >&2
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    pytorch-cpu
