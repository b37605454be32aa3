#!/bin/sh
# Usage: scripts/install-deps.sh [GOAL...]
# Installs the packages that those make goals need; with none, for building, testing and linting.
# Root is asked for only if something is missing.
set -eu
scripts=$(dirname "$0")

# Node.js often comes from elsewhere, and the distribution's npm conflicts with such a one.
node_packages() {
    command -v npm >/dev/null || echo nodejs npm
}

apt_packages() {
    cross='python3 dpkg-dev debian-archive-keyring'
    case $(uname -m) in
    aarch64) other=x86-64 ;;
    *) other=aarch64 ;;
    esac
    cross="$cross gcc-$other-linux-gnu g++-$other-linux-gnu"
    case $1 in
    build)
        echo gcc g++ make libc6-dev clang libbpf-dev libdw-dev libelf-dev libcapstone-dev \
            libcjson-dev libzstd-dev libxxhash-dev libunistring-dev libiberty-dev zlib1g-dev \
            libcsv-dev libsqlite3-dev
        node_packages
        # Ubuntu ships bpftool with each kernel's tools.
        if grep -qs '^ID=ubuntu' /etc/os-release; then
            echo linux-tools-generic
        else
            echo bpftool
        fi
        ;;
    test | test-unit | test-sanitized | test-e2e)
        echo libcmocka-dev lld llvm python3 python3-pytest python3-pytest-xdist sudo util-linux mount \
            heaptrack valgrind libjemalloc2 libtcmalloc-minimal4 golang-go libxml2-utils chromium \
            systemd libfaketime \
            pkgconf jq
        ;;
    lint) echo libcmocka-dev clang-format clang-tidy shellcheck black flake8 ;;
    fuzz) echo libclang-rt-dev lld llvm python3 python3-pytest ;;
    test-pythons) apt_packages test && echo libpython3-dev ;;
    bench) echo python3 bpftrace heaptrack time ;;
    walkthrough) echo python3 jq ;;
    test-fresh) echo debootstrap git ;;
    dist) echo "$cross" ;;
    test-kernels | test-pythons-arm64) echo "$cross" lld llvm qemu-system-x86 qemu-system-arm ;;
    esac
}

dnf_packages() {
    case $1 in
    build)
        echo gcc gcc-c++ make clang bpftool libbpf-devel elfutils-devel capstone-devel \
            cjson-devel libzstd-devel xxhash-devel libunistring-devel binutils-devel zlib-devel \
            libcsv-devel sqlite-devel
        node_packages
        ;;
    test | test-unit | test-sanitized | test-e2e | test-pythons)
        echo libcmocka-devel libasan libubsan lld llvm python3 python3-pytest python3-pytest-xdist sudo util-linux \
            heaptrack valgrind jemalloc gperftools-libs golang libxml2 chromium pkgconf libfaketime jq
        ;;
    fuzz) echo compiler-rt lld llvm python3 python3-pytest ;;
    lint) echo libcmocka-devel clang-tools-extra ShellCheck black python3-flake8 ;;
    bench) echo python3 bpftrace time ;;
    walkthrough) echo python3 jq ;;
    dist | test-fresh | test-kernels | test-pythons-arm64)
        echo "make $1 builds against Debian's packages; run it on Debian 12." >&2
        exit 1
        ;;
    esac
}

is_installed() {
    case $manager in
    apt) dpkg-query --show --showformat '${Status}' "$1" 2>/dev/null | grep -q 'ok installed' ;;
    dnf) rpm --quiet --query --whatprovides "$1" ;;
    esac
}

if command -v apt-get >/dev/null; then
    manager=apt
elif command -v dnf >/dev/null; then
    manager=dnf
else
    echo "Neither apt nor dnf is here. Install the equivalents of: $(apt_packages build)" >&2
    exit 1
fi

[ $# -gt 0 ] || set -- test lint
missing=
for goal in build "$@"; do
    packages=$("${manager}_packages" "$goal")
    for package in $packages; do
        is_installed "$package" || missing="$missing $package"
    done
done

# shellcheck disable=SC2086 # a list of package names
if [ -n "$missing" ] && [ $manager = apt ]; then
    "$scripts/as-root.sh" apt-get update -qq
    "$scripts/as-root.sh" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends $missing
elif [ -n "$missing" ]; then
    "$scripts/as-root.sh" dnf install --assumeyes $missing
fi

case " $* " in
*" test "* | *" test-e2e "*) "$scripts/install-torch.sh" && "$scripts/install-prometheus.sh" ;;
esac
case " $* " in
*" bench "*) "$scripts/install-memray.sh" ;;
esac
case " $* " in
*" test-pythons "*) "$scripts/install-pythons.sh" ;;
esac
