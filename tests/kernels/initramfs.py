"""The initramfs of one run: the cached base, then the job and the files it shares."""

import os
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import cpio

INIT = Path(__file__).with_name("init.sh")


class Job(NamedTuple):
    command: list
    checkout: Path
    shares: list  # absolute paths
    collect: bool


def write(path, base, modules, leg, job, marker):
    shutil.copyfile(base, path)
    # The kernel unpacks concatenated archives one over the other.
    with open(path, "ab") as stream:
        archive = cpio.Writer(stream)
        archive.add_file("init", INIT.read_bytes(), 0o755)
        archive.add_directory("harness")
        archive.add_file("harness/job", os.fsencode(_job_script(leg, job, marker)))
        archive.add_tree("harness/modules", modules)

        # It does not create missing parents. These are open to all, for tests that drop root.
        parents = {job.checkout, *job.checkout.parents}
        parents.update(parent for share in job.shares for parent in share.parents)
        for parent in sorted(parents):
            archive.add_directory(parent)
        for share in job.shares:
            archive.add_tree(share, share)
        archive.finish()


def _job_script(leg, job, marker):
    variables = {
        "leg": leg.name,
        "hide_btf": int(leg.hide_btf),
        "checkout": job.checkout,
        "collect": int(job.collect),
        "marker": marker,
    }
    lines = [f"{name}={shlex.quote(str(value))}" for name, value in variables.items()]
    return "\n".join([*lines, f"set -- {shlex.join(job.command)}", ""])
