"""A leg's kernel image and the few modules that the guest loads."""

import lzma
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import cache
import debs
import host

REVISION = 1  # raise it when the same package would give a different entry

MODULES = ("overlay", "virtio_pci", "virtio_blk")  # virtio carries /results back


class Kernel(NamedTuple):
    release: str
    image: Path
    modules: Path  # a directory whose files sort in the order they must be loaded


def fetch(leg):
    def build(directory, scratch):
        archive = debs.Archive(scratch, leg.suite, leg.arch)
        tree = scratch / "tree"
        archive.unpack(_current_package(archive, leg), tree)
        shutil.move(next(tree.glob("boot/vmlinuz-*")), directory)
        _copy_modules(tree, directory / "modules")

    name = leg.metapackage.replace("image", leg.series)
    directory = cache.entry(name, (REVISION, leg.suite, leg.metapackage, MODULES), build)
    image = next(directory.glob("vmlinuz-*"))
    return Kernel(image.name.removeprefix("vmlinuz-"), image, directory / "modules")


def _current_package(archive, leg):
    """The real package is renamed at every point release; the metapackage follows it."""
    for package in archive.dependencies(leg.metapackage):
        if package.startswith(f"linux-image-{leg.series}."):
            return package
    raise host.SetupError(f"{leg.metapackage} in {leg.suite} is not Linux {leg.series}")


def _copy_modules(tree, destination):
    # The package has no modules.dep (depmod writes it on installation), so ask each module.
    available = {_module_name(path.name): path for path in tree.rglob("*.ko*")}
    ordered = {}

    def add(name):
        if name in ordered or name not in available:  # what is not a module is built in
            return
        data = available[name].read_bytes()
        if available[name].suffix == ".xz":
            data = lzma.decompress(data)
        depends = re.search(rb"\0depends=([^\0]*)", data).group(1).decode()
        for dependency in filter(None, depends.split(",")):
            add(_module_name(dependency))
        ordered[name] = data

    for name in MODULES:
        add(name)
    destination.mkdir()
    for position, (name, data) in enumerate(ordered.items()):
        (destination / f"{position:02}-{name}.ko").write_bytes(data)


def _module_name(file_name):
    return file_name.partition(".")[0].replace("-", "_")
