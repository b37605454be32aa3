"""Each kind of OOM on torch_npu's stand-in, fragmentation, and the holders at an instant."""

import json
import shutil

import pytest

from harness import build
from harness.steps import report

MIB = 1 << 20
GIB = 1 << 30
CAPACITY = 8 * GIB

pytestmark = pytest.mark.host_only


def function_names(results, site_id):
    (site,) = (site for site in results.summary["sites"] if site["id"] == site_id)
    return [frame["function"] for frame in site["native"]]


def record(lab, *commands, before=()):
    shutil.copy(build.STANDINS / "torch_npu/gcc-new/libtorch_npu.so", lab.libraries)
    job = lab.job("pool")
    job.do(f"capacity {CAPACITY}", "device 0", *before)
    tracer = lab.attach(job, flags=["--format", "none"])
    job.do(*commands)
    results = tracer.stop()
    results.assert_nothing_lost()
    return job, results


def only_oom(results, cause):
    (oom,) = results.summary["ooms"]
    finding = results.summary["findings"][0]
    assert (oom["cause"], finding["kind"]) == (cause, "oom")
    return oom, finding


def pin_segments(count, size):
    """Each turn needs a larger segment than any gap, and leaves a small block at its end."""
    for turn in range(count):
        whole = size + turn * 2 * MIB
        yield f"activation {whole - 512}"
        yield f"free {3 * turn + 1}"
        yield f"activation {whole - 2 * MIB - 512}"
        yield f"weight {2 * MIB - 512}"
        yield f"free {3 * turn + 2}"


def test_live_tensors(lab):
    job, results = record(
        lab, f"weight {GIB} 7", f"tensor {MIB}", f"activation {2 * GIB}", "free 1 1"
    )
    oom, finding = only_oom(results, "live")

    assert job.counts["ooms"] == 1
    assert (oom["pid"], oom["device"]) == (job.pid, 0)
    assert 2 * GIB <= oom["size"] <= 2 * GIB + 2 * MIB
    assert oom["capacity_bytes"] == CAPACITY
    assert "make_activation" in function_names(results, oom["site"])
    assert "make_weight" in function_names(results, finding["sites"][0])

    summary = json.loads(report(lab, results, "--at", "oom", "--json"))
    assert summary["books"] == results.summary["books"]
    (pool,) = (book for book in summary["holders"] if book["layer"] == "pta")
    assert pool["time_ns"] == oom["time_ns"]
    assert [site["blocks"] for site in pool["sites"]] == [7, 1]
    assert "make_activation" in report(lab, results, "--view", "oom").split("The cause")[0]

    missing = lab.run_program("report", results.folder, "--at", "oom:2")
    assert missing.wait() == 1
    assert "the capture has 1" in missing.stderr.whole()
    assert missing.stdout.whole() == ""


def test_fragmentation(lab):
    job, results = record(lab, *pin_segments(14, 512 * MIB), f"tensor {2 * GIB}")
    _, finding = only_oom(results, "fragmentation")
    assert "make_weight" in function_names(results, finding["sites"][0])

    (growth,) = (f for f in results.summary["findings"] if f["kind"] == "fragmentation")
    assert growth["sites"] == finding["sites"][:1]
    (pool,) = json.loads(report(lab, results, "--view", "fragmentation", "--json"))["pools"]
    assert pool["live_bytes"] == 14 * 2 * MIB
    assert pool["largest_gap"] == (512 + 13 * 2 - 2) * MIB
    assert pool["segments"] == 14


def test_cached_memory_while_another_library_starves(lab):
    _, results = record(lab, f"activation {GIB} 7", "free 1 1", f"outside {2 * GIB}")
    oom, finding = only_oom(results, "cached")

    assert oom["layer"] == "hal"
    assert "allocate_outside_pool" in function_names(results, oom["site"])
    assert "empty_cache" in finding["advice"]


@pytest.mark.parametrize("older", [f"weight {GIB} 7", f"outside {7 * GIB}"], ids=["pool", "driver"])
def test_memory_that_the_trace_cannot_explain(lab, older):
    _, results = record(lab, f"tensor {8 * MIB} 4", f"activation {2 * GIB}", before=[older])
    oom, finding = only_oom(results, "unexplained")

    assert oom["unexplained_bytes"] >= 7 * GIB
    assert finding["sites"] == [oom["site"]]
    assert "make_tensor" not in json.dumps(finding)


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--at", "soon"], "peak, end, oom"),
        (["--at", "oom:0"], "N from 1"),
        (["--at", "peak", "--view", "steps"], "--at goes with"),
        (["--at", "peak", "--view", "oom"], "only --at oom:N"),
        (["--view", "mark-leaks"], "--mark"),
        (["--idle-threshold", "5"], "--view inefficient"),
    ],
)
def test_wrong_usage(unprivileged_lab, flags, message):
    child = unprivileged_lab.run_program("report", "unread.mslk", *flags)
    assert child.wait() == 2
    assert message in child.stderr.whole()
