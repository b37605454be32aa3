#!/bin/sh
# Usage: scripts/install-pythons.sh [x86_64|aarch64 [VERSION...]]
# Installs conda-forge's CPython builds into the cache, for the tests that read their stacks.
# A version that ends in t is free-threaded.
set -eu

machine=${1:-$(uname -m)}
[ $# -eq 0 ] || shift
[ $# -gt 0 ] || set -- 3.7 3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.14t 3.15
cache=${MSLEAKS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/msleaks-bpf}

case $machine in
x86_64) platform=linux-64 ;;
aarch64) platform=linux-aarch64 ;;
*)
    echo "Usage: $0 [x86_64|aarch64 [VERSION...]]" >&2
    exit 2
    ;;
esac

for version in "$@"; do
    prefix=$cache/pythons-$machine/$version
    # An interrupted installation leaves the folder behind, so its presence proves nothing.
    [ ! -e "$prefix/.installed" ] || continue
    if ! command -v micromamba >/dev/null; then
        echo "micromamba is not installed, so the tests of Python $version will be skipped." >&2
        continue
    fi
    case $version in
    3.7 | 3.8 | 3.9 | 3.10 | 3.11 | 3.12) build='*_cpython' ;;
    *) build="*_cp$(echo "$version" | tr -d .)" ;;
    esac

    echo "Installing Python $version into $prefix" >&2
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --platform $platform --no-pyc \
        --override-channels --channel conda-forge "python=${version%t}.*=$build"
    touch "$prefix/.installed"
done
