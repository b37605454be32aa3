"""One leg's run, from its initramfs to its verdict."""

import shutil
import tempfile
from pathlib import Path

import host
import initramfs
import kernel
import qemu
import userland
from console import Console


class Guest:
    def __init__(self, leg, job):
        """Fetch whatever the leg needs and the cache lacks."""
        host.require(qemu.program(leg.arch))
        self.leg = leg
        self.kernel = kernel.fetch(leg)
        self._base = userland.base_archive(leg.arch)
        self._job = job

    def run(self, sinks, results, timeout, cancelled):
        """Return why the leg failed, or None. The guest's /results replaces `results`."""
        console = Console(sinks)
        with tempfile.TemporaryDirectory(prefix="msleaks-guest-") as scratch:
            archive = Path(scratch, "initramfs.cpio")
            initramfs.write(
                archive, self._base, self.kernel.modules, self.leg, self._job, console.marker
            )
            disk = _prepare_results(results, Path(scratch)) if self._job.collect else None
            command = qemu.command(self.leg, self.kernel.image, archive, disk)
            try:
                qemu_status = qemu.run(command, console.feed, timeout, cancelled)
            except qemu.Stopped as reason:
                return _panic(console) or str(reason)
            finally:
                console.finish()
            if disk and console.status() is not None:
                host.run("tar", "-xf", disk, "-C", results, "--no-same-owner", "--no-overwrite-dir")
        return _panic(console) or _failure(console.status(), qemu_status)


def _prepare_results(results, scratch):
    """Return a sparse disk for the guest to write a tar archive on."""
    if results.exists():
        shutil.rmtree(results)  # an earlier run's files would pass for this one's
    results.mkdir(parents=True)
    disk = scratch / "results.tar"
    with open(disk, "wb") as stream:
        stream.truncate(qemu.MEMORY_BYTES)  # /results is in memory, so it cannot be larger
    return disk


def _panic(console):
    reason = console.panic()
    return f"kernel panic: {reason}" if reason else None


def _failure(status, qemu_status):
    if qemu_status != 0:
        return f"QEMU exited with status {qemu_status}"
    if status is None:
        return "the guest stopped without reporting a status"
    return f"exit status {status}" if status != 0 else None
