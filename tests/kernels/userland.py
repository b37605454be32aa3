"""The part of the initramfs that all runs on an architecture have in common."""

import platform
import shutil

import cache
import cpio
import debs
import host
from arches import ARCHES

REVISION = 1  # raise it when the same packages would give a different archive

PACKAGES = (
    "busybox",
    "dash",  # busybox's shell may prefer its own unshare and setpriv to those of util-linux
    "libbpf1",
    "libbz2-1.0",
    "libc-bin",
    "libcapstone4",
    "libcjson1",
    "libcsv3",
    "libsqlite3-0",
    "libcmocka0",
    "libdw1",
    "libelf1",
    "libgcc-s1",
    "liblzma5",
    "libstdc++6",
    "libunistring2",
    "libxxhash0",
    "libzstd1",
    "python3",
    "python3-pytest",
    "util-linux",
    "zlib1g",
)

# Every byte is copied at every boot, by an emulated CPU.
UNUSED = ("usr/share/doc", "usr/share/info", "usr/share/locale", "usr/share/man", "usr/lib/*/gconv")

FILES = {
    "etc/passwd": "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/nonexistent:/bin/false\n",
    "etc/group": "root:x:0:\nnogroup:x:65534:\nnobody:x:65534:\n",
    "etc/hosts": "127.0.0.1 localhost\n",
}


def base_archive(arch):
    def build(directory, scratch):
        tree = scratch / "tree"
        shutil.copytree(_unpacked(arch), tree, symlinks=True)
        _compile_python(tree)
        # Not compressed: inflating it under emulation takes longer than the rest of the boot.
        with open(directory / "base.cpio", "wb") as stream:
            archive = cpio.Writer(stream)
            archive.add_tree("/", tree)
            for name, text in FILES.items():
                archive.add_file(name, text.encode())
            archive.finish()

    inputs = (REVISION, debs.USERLAND_SUITE, PACKAGES, UNUSED, FILES)
    return cache.entry(f"initramfs-{arch.debian}", inputs, build) / "base.cpio"


def _unpacked(arch):
    def build(tree, scratch):
        debs.Archive(scratch, debs.USERLAND_SUITE, arch).install(PACKAGES, tree)
        for pattern in UNUSED:
            for directory in tree.glob(pattern):
                shutil.rmtree(directory)

    inputs = (REVISION, debs.USERLAND_SUITE, PACKAGES, UNUSED)
    return cache.entry(f"userland-{arch.debian}", inputs, build)


def _compile_python(tree):
    """Bytecode depends on Python's version but not on the CPU.

    The host's Python may be any version, so run the guests' own, built for the host's CPU.
    """
    native = next((arch for arch in ARCHES if arch.machine == platform.machine()), None)
    if native is None:
        raise host.SetupError(f"guests cannot be built on a {platform.machine()} host")
    usr = _unpacked(native) / "usr"
    libraries = usr / "lib" / native.triplet
    python = [libraries / native.loader, "--library-path", libraries, usr / "bin/python3", "-BS"]
    options = ["-q", "--invalidation-mode=unchecked-hash", "-s", tree, "-p", "/"]
    sources = tree.glob("usr/lib/python3*")
    host.run(*python, "-m", "compileall", *options, *sources, env={"PYTHONHOME": str(usr)})
