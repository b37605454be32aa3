"""Print the path of a Debian bookworm sysroot, building it on first use."""

import argparse
import sys

import cache
import debs
import host
from arches import ARCHES

REVISION = 2  # raise it when the same packages would give a different tree

PACKAGES = (
    "libbpf-dev",
    "libbz2-dev",
    "libc6-dev",
    "libcapstone-dev",
    "libcjson-dev",
    "libcsv-dev",
    "libsqlite3-dev",
    "libcmocka-dev",
    "libdw-dev",
    "libelf-dev",
    "libiberty-dev",
    "liblzma-dev",
    "libstdc++-12-dev",
    "libunistring-dev",
    "libxxhash-dev",
    "libzstd-dev",
    "zlib1g-dev",
)


def sysroot(arch):
    def build(tree, scratch):
        host.require(f"{arch.triplet}-gcc")  # before the downloads rather than after
        archive = debs.Archive(scratch, debs.USERLAND_SUITE, arch, sources=True)
        archive.install(PACKAGES, tree)
        (tree / "packages.txt").write_text(archive.installed_sources())
        archive.unpack_source("cjson", scratch / "cjson")
        _build_static_cjson(arch, scratch / "cjson", tree)

    return cache.entry(f"sysroot-{arch.debian}", (REVISION, debs.USERLAND_SUITE, PACKAGES), build)


def _build_static_cjson(arch, source, tree):
    """Debian ships cJSON only as a shared library."""
    flags = [f"--sysroot={tree}", "-O2", "-fPIC", "-fstack-protector-strong", "-DENABLE_LOCALES"]
    host.run(f"{arch.triplet}-gcc", *flags, "-c", "cJSON.c", cwd=source)
    library = tree / "usr/lib" / arch.triplet / "libcjson.a"
    host.run(f"{arch.triplet}-ar", "rcsD", library, "cJSON.o", cwd=source)


def main():
    arches = {arch.debian: arch for arch in ARCHES}
    parser = argparse.ArgumentParser(prog="sysroot.sh", description=__doc__)
    parser.add_argument("arch", choices=arches)
    try:
        print(sysroot(arches[parser.parse_args().arch]))
    except (host.SetupError, OSError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
