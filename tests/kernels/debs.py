"""Fetching and unpacking Debian packages without root and without the system's apt state."""

import os
import re
from pathlib import Path

import host

# Sysroots and guests come from one suite, so what links against the first runs in the second.
USERLAND_SUITE = "bookworm"

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
MIRROR_VARIABLE = "MSLEAKS_DEBIAN_MIRROR"

# Read after the system's configuration: proxies still apply, but its hooks and pins do not.
APT_CONF = """\
#clear APT::Update;
#clear APT::Architectures;
#clear APT::Default-Release;
#clear DPkg;
APT::Architecture "{arch}";
APT::Architectures {{ "{arch}"; }};
APT::Install-Recommends "false";
APT::Get::AllowUnauthenticated "false";
Acquire::AllowInsecureRepositories "false";
Acquire::Languages "none";
Acquire::Retries "3";
Dir::Cache "{state}";
Dir::Cache::archives "archives";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Log "{state}";
Dir::State "{state}";
Dir::State::lists "lists";
Dir::State::status "{state}/status";
Dir::Etc::SourceList "{state}/sources.list";
Dir::Etc::SourceParts "{state}/empty";
Dir::Etc::Preferences "{state}/empty/preferences";
Dir::Etc::PreferencesParts "{state}/empty";
"""


def mirror():
    """Return the address of the Debian archive that this machine uses."""
    if os.environ.get(MIRROR_VARIABLE):
        return os.environ[MIRROR_VARIABLE]
    # The label is known only after `apt-get update`; before that, go by the suite's name.
    for query in (
        ["Label: Debian"],
        ["--no-release-info", f"Release: {USERLAND_SUITE}", "Component: main"],
    ):
        found = host.run("apt-get", "indextargets", "--format", "$(REPO_URI)", *query).split()
        if found:
            return found[0]
    raise host.SetupError(f"apt has no Debian mirror configured: set {MIRROR_VARIABLE} to one")


class Archive:
    """One suite for one architecture, seen by an apt that has nothing installed."""

    def __init__(self, scratch, suite, arch, sources=False):
        if not KEYRING.exists():
            raise host.SetupError(f"{KEYRING} is missing: install debian-archive-keyring")
        self._state = state = scratch / "apt"
        for name in ("lists/partial", "archives/partial", "empty"):
            (state / name).mkdir(parents=True)
        (state / "status").touch()
        (state / "apt.conf").write_text(APT_CONF.format(state=state, arch=arch.debian))
        line = f"[signed-by={KEYRING}] {mirror()} {suite} main\n"
        (state / "sources.list").write_text(f"deb {line}" + (f"deb-src {line}" if sources else ""))
        self._apt("apt-get", "update", "--error-on=any")

    def dependencies(self, package):
        return re.findall(r"Depends: (\S+)", self._apt("apt-cache", "depends", package))

    def unpack(self, package, tree):
        """Unpack one package, without its dependencies."""
        self._apt("apt-get", "download", package)
        self._extract(next(self._state.glob(f"{package}_*.deb")), tree)

    def install(self, packages, tree):
        """Unpack packages and all they depend on. No maintainer script is run."""
        self._apt("apt-get", "install", "--download-only", "--yes", *packages)
        # Packages still ship files in /bin and /lib, but expect a merged /usr.
        for name in ("bin", "sbin", "lib", "lib64"):
            (tree / "usr" / name).mkdir(parents=True)
            (tree / name).symlink_to(f"usr/{name}")
        for deb in sorted(self._state.glob("archives/*.deb")):
            self._extract(deb, tree)
        _make_links_relative(tree)

    def installed_sources(self):
        """The source packages behind `install`, a name and version to a line."""
        show = ["dpkg-deb", "--show", "--showformat=${source:Package} ${source:Version}\\n"]
        return "".join(sorted({host.run(*show, deb) for deb in self._state.glob("archives/*.deb")}))

    def unpack_source(self, package, tree):
        """Unpack a source package with Debian's patches applied."""
        self._apt("apt-get", "source", "--download-only", package)
        host.run("dpkg-source", "--extract", next(self._state.glob(f"{package}_*.dsc")), tree)

    def _apt(self, program, *arguments):
        environment = dict(os.environ, LC_ALL="C")
        return host.run(program, "-c", "apt.conf", *arguments, cwd=self._state, env=environment)

    def _extract(self, deb, tree):
        # `dpkg-deb --extract` would replace the merged-/usr links with directories.
        contents = self._state / "contents.tar"
        host.run("sh", "-c", 'dpkg-deb --fsys-tarfile "$1" >"$2"', "sh", deb, contents)
        tree.mkdir(exist_ok=True)
        host.run("tar", "-xpf", contents, "-C", tree, "--keep-directory-symlink", "--no-same-owner")


def _make_links_relative(tree):
    """An absolute link would lead the linker, or us, to the host's own files."""
    for directory, subdirectories, files in os.walk(tree):
        for name in subdirectories + files:
            link = Path(directory, name)
            if link.is_symlink() and link.readlink().is_absolute():
                target = tree / link.readlink().relative_to("/")
                link.unlink()
                link.symlink_to(os.path.relpath(target, directory))
