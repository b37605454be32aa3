"""Directories that are built once and then reused, also by concurrent runs."""

import fcntl
import hashlib
import os
import shutil
from pathlib import Path

import host


def root():
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("MSLEAKS_CACHE") or Path(base, "msleaks-bpf")).resolve()


def entry(name, inputs, build):
    """Return the directory for `name` and `inputs`; build(directory, scratch) fills a new one."""
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]
    path = root() / f"{name}-{digest}"
    if path.is_dir():
        return path

    root().mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.is_dir():  # whoever held the lock may have built it
            host.note(f"building {path}")
            _build_atomically(path, build)
    return path


def _build_atomically(path, build):
    staging = Path(f"{path}.partial")
    shutil.rmtree(staging, ignore_errors=True)  # left by a run that was killed
    directory, scratch = staging / "entry", staging / "scratch"
    try:
        directory.mkdir(parents=True)
        scratch.mkdir()
        build(directory, scratch)
        directory.rename(path)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
