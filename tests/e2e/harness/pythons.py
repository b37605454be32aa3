"""The interpreters under test, and running the Python workloads on them.

MSLEAKS_PYTHONS chooses them: `system`, `torch`, or a version that scripts/install-pythons.sh
installs. With `-shared` after it, a name means that build's libpython inside another program.
"""

import os
import platform
import shutil
import sysconfig
from pathlib import Path

import pytest

from . import build
from .job import Job

SCRIPTS = build.TESTS / "workloads/python"
UNSUPPORTED = ("3.7", "3.14t", "3.15")

_chosen = (os.environ.get("MSLEAKS_PYTHONS") or "system torch torch-shared").split()
SUPPORTED_CHOICES = [name for name in _chosen if not name.startswith(UNSUPPORTED)]
UNSUPPORTED_CHOICES = [name for name in _chosen if name in UNSUPPORTED]

# For a fixture's `params`. An emulated guest has only the system's.
EACH = [
    pytest.param(name, marks=() if name == "system" else pytest.mark.host_only)
    for name in SUPPORTED_CHOICES
]


def _prefix(name):
    torch = build.torch_python().parents[1]
    prefix = torch if name == "torch" else torch.with_name(f"pythons-{platform.machine()}") / name
    if not (prefix / "bin/python").exists():
        what, script = ("PyTorch", "torch") if name == "torch" else (f"Python {name}", "pythons")
        pytest.skip(f"NOT TESTED: {what}; install micromamba, then run scripts/install-{script}.sh")
    return prefix


def torch():
    return _prefix("torch") / "bin/python"


class Python:
    """An interpreter in a lab, with the lab's own copies of the stand-ins."""

    def __init__(self, lab, name="system"):
        self.lab = lab
        self.modules = lab.path / "site-packages"
        if not self.modules.exists():
            shutil.copytree(build.STANDINS / "python", self.modules)
            shutil.copy(build.WORKLOADS / "libextension.so", lab.libraries)
        self.environment = {"PYTHONPATH": str(self.modules), "PYTHONDONTWRITEBYTECODE": "1"}

        name, _, shared = name.partition("-")
        if not shared:
            self.words = ["/usr/bin/python3" if name == "system" else _prefix(name) / "bin/python"]
        elif name == "system":
            self.words = [lab.workload("embed_python"), sysconfig.get_config_var("INSTSONAME")]
        else:
            (library,) = _prefix(name).glob("lib/libpython3.*.so.1.0")
            self.words = [lab.workload("embed_python"), library]
            self.environment["PYTHONHOME"] = str(_prefix(name))

    def command(self, script, *arguments):
        return [*self.words, Path(SCRIPTS, script), *arguments]

    @property
    def _options(self):
        return {"libraries": self.lab.libraries, "environment": self.environment}

    def start(self, script, *arguments):
        return self.lab.start(*self.command(script, *arguments), **self._options)

    def job(self, script):
        return Job(self.start(script))

    def tracer(self, script, *arguments, flags=(), through=()):
        """Launch the script, perhaps `through` a program that executes its arguments."""
        command = [*through, *self.command(script, *arguments)]
        return self.lab.tracer(*flags, "--", *command, **self._options)

    def attach(self, job, flags=()):
        return self.lab.tracer("-p", job.pid, *flags).until_tracing()

    def record(self, script, way, flags=()):
        """Return the tracer and the job, `launched` or `attached`."""
        if way == "launched":
            tracer = self.tracer(script, flags=flags)
            return tracer, tracer.launched_job()
        job = self.job(script)
        return self.attach(job, flags), job


def site_of(results, note):
    """`note` is what a workload says of one of its sites: see workloads/python/device.py."""
    return results.site_holding(note["bytes"], note["pid"])


def assert_stacks_equal(results, notes):
    assert notes, "the workload did nothing"
    for note in notes:
        site = site_of(results, note)
        assert site["python"] == note["stack"]
        assert site["python_cut"] is False
        assert site["allocations"] == note["calls"]
