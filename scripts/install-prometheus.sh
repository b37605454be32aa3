#!/bin/sh
# Unpacks Debian's Prometheus and node_exporter into the cache, for the tests that run them.
# Installing the packages would start both as services that listen on every address.
set -eu

prefix=${MSLEAKS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/msleaks-bpf}/prometheus

[ ! -d "$prefix" ] || exit 0
if ! command -v apt-get >/dev/null; then
    echo "There is no apt here, so the Prometheus tests will be skipped." >&2
    exit 0
fi

echo "Unpacking Prometheus into $prefix" >&2
mkdir -p "$(dirname "$prefix")"
stage=$(mktemp -d "$prefix.XXXXXX")
trap 'rm -rf "$stage"' EXIT
(cd "$stage" && apt-get download -qq prometheus prometheus-node-exporter)
for package in "$stage"/*.deb; do
    dpkg-deb --extract "$package" "$stage/root"
done
mv "$stage/root" "$prefix"
