"""Checks that a guest offers what tests rely on. The name keeps pytest on the host from finding it.

tests/kernels/run.py --share tests/kernels -- python3 -m pytest tests/kernels/check_guest.py
"""

import ctypes
import ctypes.util
import os
import subprocess
import time
from pathlib import Path

import pytest

LEG = os.environ["MSLEAKS_LEG"]
LIBRARIES = (
    "bpf bz2 capstone cjson cmocka csv dw elf gcc_s lzma sqlite3 stdc++ unistring xxhash z zstd"
)


def shell(script, *prefix):
    return subprocess.check_output([*prefix, "sh", "-ec", script], text=True).strip()


def test_kernel_and_cpu_match_the_leg():
    series, machine, *variant = LEG.split("-")
    assert os.uname().release.startswith(f"{series}.")
    assert os.uname().machine == machine
    assert os.cpu_count() == 2
    assert os.sysconf("SC_PAGESIZE") == (16384 if "16k" in variant else 4096)
    assert ("paca" in Path("/proc/cpuinfo").read_text().split()) == ("pauth" in variant)
    assert Path("/sys/kernel/btf/vmlinux").exists() == ("nobtf" not in variant)
    assert Path("/sys/bus/event_source/devices/uprobe").exists()


def test_clock_is_set():
    assert time.time() > os.stat("/bin/sh").st_mtime


def test_libraries_load():
    for name in LIBRARIES.split():
        path = ctypes.util.find_library(name)
        assert path, name
        ctypes.CDLL(path)


def test_bytecode_is_precompiled():
    for module in (ctypes, pytest):
        assert Path(module.__cached__).stat().st_mtime < time.time() - time.monotonic()


def test_pseudo_terminals_open():
    for descriptor in os.openpty():
        os.close(descriptor)


def test_nobody_can_work():
    setpriv = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    assert shell(f"rm $(mktemp); test -r '{__file__}'; id -un", *setpriv) == "nobody"


def test_pid_namespace():
    assert shell("echo $$", "unshare", "--pid", "--fork", "--mount-proc") == "1"


def test_container_on_an_overlay(tmp_path):
    script = f"""
        cd {tmp_path}
        mkdir upper work root
        mount -t overlay -o lowerdir=/usr,upperdir=upper,workdir=work overlay root
        cd root
        ln -s . usr
        mkdir old
        pivot_root . old
        test -d /old/proc/self
    """
    shell(script, "unshare", "--mount")
