"""Each export, as an independent reader sees it."""

import json
import pickle
import pickletools
import re
import xml.etree.ElementTree as xml
from types import SimpleNamespace

import pytest

from harness import pythons
from harness.browser import start_script
from harness.child import output_of
from harness.inputs import report
from harness.pools import own_pool, pool_job
from harness.results import Results

pytestmark = pytest.mark.host_only

MIB = 1 << 20
STEPS, LEAK = 20, 4 * MIB
FORMATS = "csv,db,leakdiag,snapshot,pprof,folded,trace"


@pytest.fixture(scope="module")
def train(shared_lab):
    tracer = shared_lab.tracer(
        *("--format", FORMATS, "--", shared_lab.workload("train")),
        libraries=shared_lab.libraries,
        environment={"STANDIN_PRINT_COUNTS": "1"},
    )
    results = tracer.finish()
    counts = json.loads(tracer.child.stdout.whole().splitlines()[-1])
    return SimpleNamespace(
        results=results,
        pid=counts["pid"],
        books=counts["books"],
        device=next(book for book in counts["books"] if book["device"] == 0),
        total=lambda figure: sum(book[figure] for book in counts["books"]),
    )


def export(lab, results, name, *flags):
    child = lab.run_program("export", results.folder, "-o", lab.path / name, *flags)
    assert child.wait() == 0, child.stderr.text
    return Results(lab.path / name, child)


def pprof_top(profile, index, *flags):
    """The total, and each function's cumulative figure."""
    unit = "-unit=B" if "space" in index else "-unit=count"
    flags = ("-top", "-nodefraction=0", f"-sample_index={index}", unit, *flags)
    text = output_of("go", "tool", "pprof", *flags, profile)
    rows = re.findall(r"^ *\S+ +\S+% +\S+% +(\d+)\w* +\S+% +(\S+)", text, re.MULTILINE)
    return int(re.search(r"of (\d+)\w* total", text).group(1)), {n: int(v) for v, n in rows}


def test_pprof_has_the_jobs_own_counts(train):
    profile = train.results.latest / "profile.pb.gz"
    total, functions = pprof_top(profile, "inuse_space")
    assert total == train.total("live_bytes")
    assert functions["record_loss"] == STEPS * LEAK
    assert pprof_top(profile, "inuse_objects")[0] == train.total("live_blocks")
    assert pprof_top(profile, "alloc_objects")[0] == train.total("allocations")
    assert pprof_top(profile, "alloc_space")[1]["record_loss"] == STEPS * LEAK


def test_folded_stacks_run_from_the_root_and_add_up(train):
    def stacks(name):
        lines = (train.results.latest / name).read_text().splitlines()
        return [(line.rpartition(" ")[0].split(";"), int(line.split()[-1])) for line in lines]

    live = stacks("hal_live.folded")
    assert sum(size for _, size in live) == train.total("live_bytes")
    assert sum(size for _, size in stacks("hal_peak.folded")) == train.total("peak_bytes")
    (frames,) = [frames for frames, size in live if size == STEPS * LEAK]
    names = [frame.split()[0] for frame in frames]
    assert names.index("main") < names.index("record_loss") < names.index("halMemAlloc")


def test_speedscope_opens_the_trace_and_the_folded_stacks(shared_lab, train):
    files = [train.results.latest / name for name in ("npu0_trace.json", "hal_live.folded")]
    child = start_script(shared_lab, "speedscope.js", *files)
    assert child.wait() == 0, child.stderr.text
    trace, folded = map(json.loads, child.stdout.whole().splitlines())

    names = {frame["name"].partition(" {")[0] for frame in trace["shared"]["frames"]}
    assert {name for name in names if name.startswith("step ")} == {
        f"step {number + 1}" for number in range(STEPS)
    }
    (profile,) = folded["profiles"]
    assert profile["endValue"] == train.total("live_bytes")


def leakdiag_stacks(path):
    stacks = xml.parse(path).getroot().findall("LEAKS/STACK")
    return {stack.findtext("STACKID"): stack for stack in stacks}


def test_leakdiag_log_has_the_live_blocks_by_stack_size_and_device(train):
    (log,) = (train.results.folder / "leakdiag").iterdir()
    assert re.fullmatch(rf"train_{train.pid}_hal_LDlog_sess_1_\d{{14}}\.xml", log.name)
    output_of("xmllint", "--noout", log)
    stacks = leakdiag_stacks(log).values()
    assert sum(int(stack.get("totalsize")) for stack in stacks) == train.total("live_bytes")
    (leak,) = [s for s in stacks if s.find("FRAME[@function='record_loss']") is not None]
    assert leak.attrib == {
        "numallocs": f"0{STEPS}",
        "size": f"0{LEAK}",
        "totalsize": f"0{STEPS * LEAK}",
    }
    assert [stat.attrib for stat in leak.find("STACKSTATS")] == [
        {"size": f"0{LEAK}", "numallocs": f"0{STEPS}"},
        {"handle": "0", "numallocs": f"0{STEPS}"},
    ]
    assert leak.find("FRAME[@num='0']").get("dll") == "libascend_hal.so"


def test_a_stack_keeps_its_id_from_one_leakdiag_log_to_the_next(shared_lab, train):
    flags = ("--format", "leakdiag", "--leakdiag-every", "step")
    folder = export(shared_lab, train.results, "by-step", *flags).folder / "leakdiag"
    logs = sorted(folder.iterdir(), key=lambda log: int(log.name.split("_")[-2]))
    assert len(logs) == STEPS + 1
    last = leakdiag_stacks(logs[-1])
    (leak,) = [key for key in last if int(last[key].get("totalsize")) == STEPS * LEAK]
    assert re.fullmatch("[0-9A-F]{8}", leak)
    held = [int(leakdiag_stacks(log)[leak].get("numallocs")) for log in logs]
    assert held == [*range(1, STEPS + 1), STEPS]


def test_snapshot_uses_only_plain_data_and_covers_each_segment(train):
    data = (train.results.latest / f"snapshot_{train.pid}.pickle").read_bytes()
    assert not {op.name for op, _, _ in pickletools.genops(data)} & {"GLOBAL", "REDUCE", "POP"}
    snapshot = pickle.loads(data)
    for segment in snapshot["segments"]:
        assert sum(block["size"] for block in segment["blocks"]) == segment["total_size"]
    assert sum(s["allocated_size"] for s in snapshot["segments"]) == train.device["live_bytes"]
    actions = [entry["action"] for entry in snapshot["device_traces"][0]]
    assert actions.count("alloc") == train.device["allocations"]
    assert actions.count("free_completed") == train.device["frees"]


def test_a_pools_snapshot_has_its_segments_and_reads_back(lab):
    job = pool_job(lab)
    tracer = lab.attach(job, flags=("--format", "snapshot,pprof"))
    job.do("churn 300 1", "empty-cache", "churn 100 2", "synchronize")
    latest, pool = tracer.stop().latest, own_pool(job)
    path = latest / f"snapshot_{job.pid}.pickle"
    snapshot = pickle.loads(path.read_bytes())

    assert sum(segment["total_size"] for segment in snapshot["segments"]) == pool["reserved"]
    signs = {"segment_alloc": 1, "segment_free": -1}
    history = snapshot["device_traces"][0]
    assert sum(signs.get(step["action"], 0) * step["size"] for step in history) == pool["reserved"]
    (book,) = report(lab, path)["books"]
    assert (book["live_bytes"], book["reserved_bytes"]) == (pool["live_bytes"], pool["reserved"])
    assert pprof_top(latest / "profile.pb.gz", "inuse_space")[0] == pool["live_bytes"]


VIEWER = """
import io, pickle, runpy, sys, sysconfig
viewer = runpy.run_path(sysconfig.get_path("purelib") + "/torch/cuda/_memory_viz.py")
snapshot = pickle.load(open(sys.argv[1], "rb"))
assert "add_local_files" in viewer["trace_plot"](snapshot)
print(viewer["segsum"](snapshot), viewer["trace"](snapshot))
print(viewer["memory"](snapshot, format_flamegraph=str))
"""


def test_pytorchs_viewer_opens_the_snapshot(train):
    snapshot = train.results.latest / f"snapshot_{train.pid}.pickle"
    text = output_of(pythons.torch(), "-c", VIEWER, snapshot)
    assert f"segments: {train.device['live_blocks']}\n" in text
    held = re.findall(r"record_loss.* (\d+)$", text, re.MULTILINE)
    assert len(held) == STEPS and all(LEAK - 64 <= int(size) <= LEAK for size in held)


@pytest.mark.parametrize(
    "flags, events",
    [
        (["--events=alloc"], {"MALLOC", "FREE"}),
        (["--events=launch", "--level=1"], {"KERNEL_LAUNCH"}),
        (["--events=free\uff0claunch", "--level=op"], {"MALLOC", "FREE"}),
        (["--events=none"], set()),
    ],
)
def test_the_vendors_events_and_level_choose_rows(shared_lab, train, flags, events):
    name = "rows" + re.sub(r"\W", "", "".join(flags))
    folder = export(shared_lab, train.results, name, "--data-format=csv", *flags).folder
    (dump,) = (folder / "dump").iterdir()
    found = {line.split(",")[1] for line in dump.read_text().splitlines()[1:]}
    assert found - {"MSTX", "SYSTEM", "SNAPSHOT"} == events


def test_a_vendors_command_line_records(shared_lab):
    child = shared_lab.run_program(
        *("--output=vendor", "--data-format=db", "--steps=2,3", "--device=npu:0"),
        *("--analysis=leaks,decompose", "--log-level=warn", "--collect-mode=immediate"),
        *("--", shared_lab.workload("train")),
        libraries=shared_lab.libraries,
    )
    assert child.wait() == 0, child.stderr.text
    results = Results(shared_lab.path / "vendor", child)
    assert (results.latest / "leaks_dump.db").exists()
    assert [(b["device"], b["live_bytes"]) for b in results.summary["books"]] == [(0, 2 * LEAK)]
    assert "APP" in child.stderr.whole()


@pytest.mark.parametrize(
    "flag, reason",
    [
        ("--watch=a,b", "runs no code there"),
        ("--collect-mode=deferred", "attach with -p"),
        ("--analysis=everything", "expected leaks, decompose"),
        ("--input=a,b", "goes with --compare"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(unprivileged_lab, flag, reason):
    child = unprivileged_lab.run_program(flag, "--", "true")
    assert child.wait() == 2
    assert reason in child.stderr.whole()
