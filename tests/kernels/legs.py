"""The kernels and CPUs that the tests run on."""

from typing import NamedTuple

from arches import AARCH64, X86_64, Arch

SUITES = {"5.10": "bullseye", "6.1": "bookworm", "6.12": "bookworm-backports"}

X86_CPU = "max,cx16=off"  # with cmpxchg16b, 6.12 often crashes while booting under QEMU 7.2
ARM_CPU = "neoverse-n1"  # has neither pointer authentication nor BTI
ARM_PAUTH_CPU = "max,pauth-impdef=on"  # the architected cipher is far slower to emulate


class Leg(NamedTuple):
    series: str
    arch: Arch
    cpu: str
    suffix: str = ""
    flavour: str = "cloud-{arch}"  # the end of the kernel package's name
    hide_btf: bool = False

    @property
    def name(self):
        return f"{self.series}-{self.arch.machine}{self.suffix}"

    @property
    def suite(self):
        return SUITES[self.series]

    @property
    def metapackage(self):
        return "linux-image-" + self.flavour.format(arch=self.arch.debian)


LEGS = {
    leg.name: leg
    for leg in (
        *(Leg(series, X86_64, X86_CPU) for series in SUITES),
        *(Leg(series, AARCH64, ARM_CPU) for series in SUITES),
        *(Leg(series, AARCH64, ARM_PAUTH_CPU, "-pauth") for series in SUITES),
        Leg("5.10", X86_64, X86_CPU, "-nobtf", hide_btf=True),
        Leg("6.12", AARCH64, ARM_CPU, "-16k", flavour="{arch}-16k"),
    )
}
