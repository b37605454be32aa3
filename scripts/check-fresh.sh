#!/bin/sh
# Usage: scripts/check-fresh.sh MIRROR ROOT GOAL...
# Follows the README in a minimal Debian root, from a clone of HEAD: `make deps GOAL` for each goal.
# The demo runs as root, before sudo is there; the rest as an ordinary user who has sudo.
# ROOT is made unless it exists. An empty name means a temporary one.
set -eu
mirror=$1
root=$2
shift 2
checkout=$(realpath "$(dirname "$0")/..")
clone=/home/newcomer/msleaks-bpf

# Every mount belongs to the command's own namespace, so none outlives it. Unlike chroot, pivot_root
# leaves the tests free to make namespaces of their own.
inside() {
    # shellcheck disable=SC2016 # the inner shell expands these
    unshare --mount --propagation private sh -euc '
        mount --bind "$0" "$0" && cd "$0"
        mount -t proc proc proc
        mount --rbind /sys sys
        mount -t devpts -o newinstance,ptmxmode=0666 devpts dev/pts
        mount -t tmpfs tmpfs dev/shm
        pivot_root . mnt && umount --lazy /mnt
        exec env -i HOME=/root PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "$@"' \
        "$root" "$@"
}

make_root() {
    unshare --mount --propagation private \
        debootstrap --variant=minbase bookworm "$root" "$mirror" >/dev/null
    # Packages must not start services on this host.
    printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
    chmod +x "$root/usr/sbin/policy-rc.d"
    echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/scratch-root"
    cp /etc/hosts "$root/etc/hosts"
    # A network that has its own certificate authority needs it for the npm registry.
    mkdir -p "$root/usr/local/share"
    [ ! -d /usr/local/share/ca-certificates ] ||
        cp -rL /usr/local/share/ca-certificates "$root/usr/local/share/"
}

if [ -z "$root" ]; then
    scratch=$(mktemp -d)
    root=$scratch/root
    trap 'rm -rf --one-file-system "$scratch"' EXIT
    trap 'exit 1' HUP INT TERM
fi
[ -e "$root/usr/sbin/policy-rc.d" ] || make_root

# All that the README asks for beforehand.
inside sh -c 'apt-get update -qq && apt-get install -qq --no-install-recommends git make' >/dev/null
inside sh -c 'id newcomer >/dev/null 2>&1 || useradd --create-home newcomer'
git -c safe.directory="$checkout" -C "$checkout" bundle create --quiet "$root/tmp/head.bundle" HEAD
inside sh -c "rm -rf $clone && git -c advice.detachedHead=false clone -q /tmp/head.bundle $clone"

for goal in "$@"; do
    if [ "$goal" = demo ]; then
        inside make --directory $clone --no-print-directory deps demo 2>&1 | tee "$root/tmp/demo"
        # The demo falls back on a stored capture, which would show the leak without tracing it.
        grep -q '^Tracing' "$root/tmp/demo"
        grep -q 'LEAK: record_loss' "$root/tmp/demo"
    else
        inside sh -c "apt-get install -qq sudo >/dev/null && chown -R newcomer: $clone &&
            echo 'newcomer ALL=NOPASSWD: ALL' >/etc/sudoers.d/newcomer"
        inside su --login newcomer --command "cd $clone && make deps $goal"
    fi
    echo "ok: make deps $goal"
done
