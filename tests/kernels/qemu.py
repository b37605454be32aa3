"""Starting an emulated machine and reading its console."""

import os
import select
import subprocess
import time

from arches import AARCH64, X86_64

MEMORY_BYTES = 2 << 30
POLL_SECONDS = 0.2

BOARDS = {X86_64: ("pc", "ttyS0"), AARCH64: ("virt", "ttyAMA0")}


class Stopped(Exception):
    """The machine was stopped before it powered off."""


def program(arch):
    return f"qemu-system-{arch.machine}"


def command(leg, image, initramfs, disk=None):
    board, console = BOARDS[leg.arch]
    # With -no-reboot, these make QEMU exit on a panic or an oops instead of hanging.
    # Removing a probe waits for several grace periods, and the suite removes thousands.
    parameters = f"console={console} quiet panic=-1 oops=panic rcupdate.rcu_expedited=1"
    words = [program(leg.arch), "-machine", board, "-cpu", leg.cpu]
    # With a thread per CPU, x86-64 kernels trip over their own code patching in QEMU 7.2.
    words += ["-accel", "tcg,thread=single" if leg.arch.machine == "x86_64" else "tcg"]
    words += ["-smp", "2", "-m", f"{MEMORY_BYTES >> 20}M", "-nodefaults", "-no-reboot"]
    words += ["-display", "none", "-nic", "none", "-serial", "stdio"]
    words += ["-kernel", str(image), "-initrd", str(initramfs), "-append", parameters]
    if disk:
        file = str(disk).replace(",", ",,")
        words += ["-drive", f"file={file},format=raw,if=virtio,cache=unsafe"]
    return words


def run(words, consume, timeout, cancelled):
    """Pass all output to consume() as it arrives, and return QEMU's exit status."""
    deadline = time.monotonic() + timeout
    with subprocess.Popen(
        words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        try:
            while not cancelled.is_set():
                if time.monotonic() > deadline:
                    raise Stopped(f"timed out after {timeout:g} s")
                if select.select([process.stdout], [], [], POLL_SECONDS)[0]:
                    data = os.read(process.stdout.fileno(), 1 << 16)
                    if not data:
                        return process.wait()
                    consume(data)
            raise Stopped("cancelled")
        finally:
            process.kill()
