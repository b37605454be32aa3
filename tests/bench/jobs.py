"""The processes that are traced. Each answers a line with a line of JSON."""

import json
import os
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).parent


class Job:
    def __init__(self, *command, **environment):
        self.process = subprocess.Popen(
            list(map(str, command)),
            env={"PATH": os.defpath, **environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            bufsize=1,
        )
        self.pid = self.process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def send(self, line):
        print(line, file=self.process.stdin)

    def receive(self):
        for line in self.process.stdout:
            try:
                return json.loads(line)
            except ValueError:
                continue  # heaptrack talks on the same stream
        raise SystemExit(f"{' '.join(self.process.args)} ended with status {self.process.wait()}")

    def ask(self, line):
        self.send(line)
        return self.receive()

    def close(self):
        self.process.stdin.close()
        self.process.wait()


class HalJob(Job):
    """A probe applies to everything that maps a file, so each folder has its own copy."""

    def __init__(self, build, folder, program, *arguments, hal="plain"):
        self.library = folder / "libascend_hal.so"
        if not self.library.exists():
            shutil.copy(build / "standin/hal" / hal / self.library.name, folder)
        super().__init__(build / "bench" / program, *arguments, LD_LIBRARY_PATH=str(folder))
        self.ask(0)  # it has mapped the HAL once it answers

    def run(self, pairs):
        return self.ask(pairs)


class HeapJob(Job):
    def __init__(self, build, *prefix):
        super().__init__(*prefix, build / "bench/heap_loop")
        self.ask(0)

    def run(self, pairs):
        return self.ask(pairs)


def torch_prefix():
    """What scripts/install-memray.sh installs."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("MSLEAKS_CACHE") or user_cache / "msleaks-bpf") / "memray"


class TorchJob(Job):
    NEW = "_ZN3c1025ProfiledCPUMemoryReporter3NewEPvm"
    DELETE = "_ZN3c1025ProfiledCPUMemoryReporter6DeleteEPv"

    def __init__(self):
        python = torch_prefix() / "bin/python"
        if not python.exists():
            raise SystemExit("memray and PyTorch are not installed. Run: make deps bench")
        self.library = torch_prefix() / "lib/libc10.so"
        # Without the last, PyTorch's profiler logs its stages.
        quietly_alike = {"PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1", "KINETO_LOG_LEVEL": "6"}
        super().__init__(python, HERE / "torch_job.py", **quietly_alike)
        self.run(1)  # it has built its model once it answers

    def run(self, steps):
        return self.ask(f"train {steps}")
