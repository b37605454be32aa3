#!/bin/sh
# Usage: scripts/check-release.sh BUILD
# Traces the stand-in job as a user would: with the tarball's program alone in an empty folder,
# and with one that was installed from a fresh clone. Also links the tarball's object anew, and
# the example against its library.
set -eu
build=$(realpath "$1")
checkout=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

expect_leak_named() {
    (cd "$2" && "$checkout/scripts/as-root.sh" "$1" -- "$build/workloads/train") 2>&1 |
        grep 'record_loss'
    echo "ok: $1"
}

cd "$scratch"
(cd "$build/dist" && sha256sum --check --quiet SHA256SUMS)
tar --extract --file "$build"/dist/*-"$(uname -m)".tar.gz
(cd msleaks-bpf-* && sha256sum --check --quiet SHA256SUMS)
mkdir alone elsewhere
cp msleaks-bpf-*/msleaks-bpf alone/
expect_leak_named ./msleaks-bpf alone

unpacked=$(realpath msleaks-bpf-*)
cc -o example "$checkout/examples/activity.c" -I"$unpacked/include" -L"$unpacked/lib" -lmsleaks \
    -Wl,-rpath,"$unpacked/lib"
./example alone/leaksDumpResults/latest/capture.mslk | grep -c "^allocate"
if ldd example | grep '=>' | grep -v -e "$unpacked" -e 'lib[cm]\.so'; then
    echo "the tarball's library needs those from the host"
    exit 1
fi

# The notice's own command. Only the sysroot has a static cJSON.
sysroot=$("$checkout/scripts/sysroot.sh" "$(dpkg --print-architecture)")
(cd msleaks-bpf-* && rm msleaks-bpf &&
    sh -c "$(grep 'cc -static' NOTICE) -L$sysroot/usr/lib/$(uname -m)-linux-gnu" 2> /dev/null &&
    ./msleaks-bpf --version)

git clone --quiet "$checkout" clone
make --silent --directory clone install PREFIX=/opt/tools DESTDIR="$scratch/root" > /dev/null
rm -rf clone
test -f root/opt/tools/share/man/man1/msleaks-bpf.1
test -f root/opt/tools/share/bash-completion/completions/msleaks-bpf
expect_leak_named "$scratch/root/opt/tools/bin/msleaks-bpf" elsewhere
