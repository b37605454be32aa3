#!/bin/sh
# The guest's first process: sets the system up, runs the job and reports to the console.
# If a step fails, the shell exits and the kernel panics, which fails the leg.
set -eu
export PATH=/usr/sbin:/usr/bin

if [ "${1-}" != --rebound ]; then
    /usr/bin/busybox --install -s /usr/bin
    # pivot_root refuses to leave the initial root. A bind mount on top of it is an ordinary one.
    mkdir /harness/root
    mount -o bind / /harness/root
    cd /harness/root
    mount -o move . /
    exec chroot . /init --rebound
fi

# Written for each run by initramfs.py; it also sets the arguments to the command.
# shellcheck source=/dev/null
. /harness/job

mkdir -p /proc /sys /dev /run /root /tmp /var/tmp /results
chmod 1777 /tmp /var/tmp /results
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts /dev/shm
mount -t devpts -o ptmxmode=666 devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
if [ "${hide_btf:?}" = 1 ]; then
    mount -t tmpfs -o ro tmpfs /sys/kernel/btf
fi
for module in /harness/modules/*.ko; do
    [ ! -e "$module" ] || insmod "$module"
done
hostname localhost
ip link set lo up
ldconfig # ctypes.util.find_library reads its cache
stty -opost # pass the command's output on unchanged

cd "${checkout:?}"
status=0
setsid env -i PATH="$PATH" HOME=/root LANG=C.UTF-8 TERM=dumb CI=true MSLEAKS_LEG="${leg:?}" \
    "$@" </dev/null || status=$?

if [ "${collect:?}" = 1 ]; then
    tar -cf /dev/vda -C /results .
    sync
fi
echo 1 >/proc/sys/kernel/printk # so that only a panic can break into the next line
echo "${marker:?} $status"
stty opost # changing a setting waits for pending output
poweroff -f
