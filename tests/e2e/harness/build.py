"""Where the things under test are."""

import os
from pathlib import Path

TESTS = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MSLEAKS_BUILD") or TESTS.parent / "build").resolve()
PROGRAM = Path(os.environ.get("MSLEAKS_PROGRAM") or BUILD / "msleaks-bpf").resolve()
STANDINS = BUILD / "standin"
WORKLOADS = BUILD / "workloads"


def torch_python():
    """The interpreter that scripts/install-torch.sh installs."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("MSLEAKS_CACHE") or user_cache / "msleaks-bpf") / "torch/bin/python"
