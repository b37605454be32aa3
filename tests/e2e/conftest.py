"""Fixtures, and the rule that CI skips nothing but what needs the vendor's files."""

import os
import re
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness.lab import Lab  # noqa: E402

CAP_SYS_ADMIN = 21


def pytest_addoption(parser):
    parser.addoption("--per-file", type=int, help="run only the first few tests of each file")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """The cases of one function count as one test, and only the first of them runs."""
    most, taken, functions = config.getoption("per_file"), Counter(), set()

    def is_wanted(item):
        if (item.path, item.originalname) in functions or taken[item.path] == most:
            return False
        functions.add((item.path, item.originalname))
        taken[item.path] += 1
        return True

    if os.environ.get("MSLEAKS_BACKEND") == "perf":
        items[:] = [item for item in items if not item.get_closest_marker("ring_only")]
    if most:
        items[:] = filter(is_wanted, items)


def is_privileged():
    status = Path("/proc/self/status").read_text()
    capabilities = int(re.search(r"CapEff:\s*(\w+)", status).group(1), 16)
    return os.geteuid() == 0 and capabilities >> CAP_SYS_ADMIN & 1


def privileged_lab():
    if not is_privileged():
        pytest.skip("NOT TESTED: loading BPF programs needs root; run `make test-e2e` with sudo")
    with closing(Lab()) as lab:
        yield lab


@pytest.fixture
def lab():
    yield from privileged_lab()


@pytest.fixture(scope="module")
def shared_lab():
    """For a recording that several tests examine."""
    yield from privileged_lab()


@pytest.fixture
def unprivileged_lab():
    with closing(Lab()) as lab:
        yield lab


@pytest.fixture(scope="module", params=[(), ("--no-return-probes",)], ids=["default", "exits"])
def route(request):
    """The flags for each way of seeing a call's result."""
    return request.param


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    may_skip = item.get_closest_marker("vendor_samples")
    if report.skipped and os.environ.get("CI") == "true" and not may_skip:
        report.outcome = "failed"
        report.longrepr = f"nothing may be skipped in CI: {report.longrepr}"
