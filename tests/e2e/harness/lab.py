"""A private folder with its own copies of the libraries, and the processes that run in it.

A probe applies to everything that maps a file, so copies keep tests from disturbing each other.
"""

import itertools
import os
import shutil
import tempfile
from functools import cached_property
from pathlib import Path

from . import build
from .child import Child
from .job import Job
from .tracer import Tracer

NOBODY = 65534
AS_NOBODY = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")

ENVIRONMENT = {
    "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
    "LANG": "C.UTF-8",
    "TERM": "xterm",
    "TZ": "UTC",
    "MSLEAKS_BACKEND": os.environ.get("MSLEAKS_BACKEND", ""),
    **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
}


def after_mount(*arguments):
    """A prefix that runs a command in a private mount namespace, after one `mount`."""
    places = " ".join(f'"${{{n}}}"' for n in range(1, len(arguments) + 1))
    script = f'mount {places} && shift {len(arguments)} && exec "$@"'
    return ("unshare", "--mount", "--propagation=private", "sh", "-c", script, "sh", *arguments)


class Lab:
    def __init__(self):
        # Not pytest's tmp_path, which other users cannot enter.
        self.path = Path(tempfile.mkdtemp(prefix="msleaks-e2e-")).resolve()
        self.path.chmod(0o755)
        self._children = []
        self._numbers = itertools.count(1)

    def end_children(self):
        while self._children:
            child = self._children.pop(0)
            child.close()
            # pytest shows this if the test failed.
            print(f"$ {' '.join(child.command)}\n{child.stderr.text[-4000:]}")

    def close(self):
        self.end_children()
        shutil.rmtree(self.path)

    def folder(self, name, owner=None, mode=0o755):
        path = self.path / name
        path.mkdir()
        path.chmod(mode)
        if owner is not None:
            os.chown(path, owner, owner)
        return path

    def install(self, layout="9.2", hal="plain"):
        """Return a new toolkit's library folder. Its HAL is a link into ../driver."""
        root = self.folder(f"ascend{next(self._numbers)}")
        shutil.copytree(build.STANDINS / "hal" / hal, root / "driver")
        libraries = shutil.copytree(build.STANDINS / layout, root / "lib64")
        (libraries / "libascend_hal.so").unlink()
        (libraries / "libascend_hal.so").symlink_to("../driver/libascend_hal.so")
        return libraries

    @cached_property
    def libraries(self):
        return self.install()

    def workload(self, name):
        """A copy, whose RUNPATH leads nowhere."""
        copy = self.path / "bin" / name
        if not copy.exists():
            copy.parent.mkdir(exist_ok=True)
            shutil.copy(build.WORKLOADS / name, copy)
        return copy

    @cached_property
    def public_program(self):
        """The tracer, where any user can run it."""
        return Path(shutil.copy(build.PROGRAM, self.path))

    def start(self, *command, libraries=None, environment=None, terminal=None):
        variables = {**ENVIRONMENT, **(environment or {})}
        if libraries:
            variables["LD_LIBRARY_PATH"] = str(libraries)
        child = Child(command, terminal, cwd=self.path, env=variables)
        self._children.append(child)
        return child

    def run_program(self, *arguments, **options):
        child = self.start(build.PROGRAM, *arguments, **options)
        child.wait()
        return child

    def output(self, *arguments):
        """What the program prints. It must succeed."""
        child = self.run_program(*arguments)
        assert child.wait() == 0, child.stderr.whole()
        return child.stdout.whole()

    def run_as_nobody(self, *arguments):
        child = self.start(*AS_NOBODY, self.public_program, *arguments)
        child.wait()
        return child

    def job(self, name="job", libraries=None, prefix=()):
        return Job(self.start(*prefix, self.workload(name), libraries=libraries or self.libraries))

    def tracer(self, *arguments, prefix=(), program=build.PROGRAM, folder=None, **options):
        folder = folder or self.path / f"results{next(self._numbers)}"
        child = self.start(*prefix, program, "-o", folder, *arguments, **options)
        return Tracer(self, child, folder)

    def attach(self, *jobs, flags=(), **options):
        """Return the tracer once it is tracing. The jobs count from then on."""
        for job in jobs:
            job.do("restart-counts")
        pids = ",".join(str(job.pid) for job in jobs)
        return self.tracer("-p", pids, *flags, **options).until_tracing()

    def launch(self, name="job", flags=(), **options):
        """Return the tracer, and the job that it launched."""
        if "libraries" not in options:
            options["libraries"] = self.libraries
        tracer = self.tracer(*flags, "--", self.workload(name), **options)
        return tracer, tracer.launched_job()
