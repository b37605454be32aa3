"""The supported architectures, under the names that different tools give them."""

from typing import NamedTuple


class Arch(NamedTuple):
    machine: str  # as in `uname -m`
    debian: str
    loader: str

    @property
    def triplet(self):
        return f"{self.machine}-linux-gnu"


X86_64 = Arch("x86_64", "amd64", "ld-linux-x86-64.so.2")
AARCH64 = Arch("aarch64", "arm64", "ld-linux-aarch64.so.1")
ARCHES = (X86_64, AARCH64)
