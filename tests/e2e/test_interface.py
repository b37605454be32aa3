"""What was released stays: see tests/interface. `make pin-interface` adds what is new."""

import json
import re
from types import SimpleNamespace

import pytest

from harness import build, interface
from harness.child import poll
from harness.host import QUIET, heap_job, stop
from harness.inputs import Dump, export
from harness.job import Job
from harness.pools import pool_job
from harness.pythons import Python
from harness.work import Work

pytestmark = pytest.mark.host_only

MIB = 1 << 20
TORCH_NPU = "torch_npu/gcc-new/libtorch_npu.so"


def views_of(lab):
    text = lab.output("report", "--help").partition("\nViews:\n")[2].partition("\n\n")[0]
    return re.findall(r"^  ([a-z-]+)", text, re.M)


def formats_of(lab):
    return re.search(r"^Formats.*\n(.*)", lab.output("--help"), re.M)[1].replace("*", "").split()


def option_items(lab, command):
    listed = r"^ +(?:(-\w), )?(--[a-z-]+)(\[=| [A-Z\[])?"
    for letter, name, value in re.findall(listed, lab.output(command, "--help"), re.M):
        usage = {"": "", "[=": "[=VALUE]"}.get(value, " VALUE")
        yield from (f"option {command} {each}{usage}" for each in (letter, name) if each)


def vendor_option_items(lab, command):
    """The help leaves msLeaks's spellings out."""
    page = (build.TESTS.parent / "docs/from-msleaks.md").read_text()
    unlisted = set(re.findall(r"--[a-z-]+", page))
    for name in unlisted - set(re.findall(r"--[a-z-]+", lab.output(command, "--help"))):
        if "needs a value" in lab.run_program(command, name).stderr.whole():
            yield f"option {command} {name} VALUE"


def test_commands_and_options(unprivileged_lab):
    lab = unprivileged_lab
    commands = re.findall(r"^  msleaks-bpf \[?(\w+)", lab.output("--help"), re.M)
    layers = re.search(r"only these layers: (.*)", lab.output("report", "--help"))[1].split(", ")
    items = {f"command {name}" for name in commands}
    for kind, names in ("view", views_of(lab)), ("format", formats_of(lab)), ("layer", layers):
        items.update(f"{kind} {name}" for name in names)
    for command in commands:
        items.update(option_items(lab, command), vendor_option_items(lab, command))

    dump = Dump().malloc(0x1000, 512).csv(lab.path / "dump.csv")
    for case, arguments in {
        "fine": [dump],
        "failed": ["missing.mslk"],
        "usage": [],
        "gate": [dump, "--max-peak", 1],
    }.items():
        items.add(f"status {case} = {lab.run_program('report', *arguments).wait()}")
    interface.assert_keeps("command-line.txt", items)


def test_the_header_and_the_library(tmp_path):
    items = interface.header_items(tmp_path)
    interface.assert_keeps(
        "c.txt", items | interface.library_items(build.BUILD / "libmsleaks.so.1")
    )


def record_devices(lab):
    """Steps with a leak and a late release, an OOM, handles, marks and timed calls."""
    pool, job = pool_job(lab, RANK="0"), lab.job()
    api = Work(lab, "api_calls", "api/libhccl.so")
    calls = lab.job("api_calls", api.libraries)
    flags = ("--api", "--source", "--run-id", "run", "--metrics", "m.prom", "--interval", "100ms")
    pids = f"{pool.pid},{job.pid},{calls.pid}"
    tracer = lab.tracer("-p", pids, *flags, *QUIET).until_tracing()
    calls.do("step", "rare", "copy-step")
    pool.do(f"capacity {400 * MIB}", f"activation {19 * MIB}", f"weight {MIB + 512}", "free 1")
    for step in range(1, 41):
        pool.do("step-start", "tensor 4096", "churn 4 1", "step-end")
        job.do("start-range step start", "mark here", "hold 1 4064")
        job.do(*["release 8"] * (step % 8 == 0), "end-range")
    pool.do(f"tensor {500 * MIB}", "launch 1")
    job.do("wake", "sleep 1", "wake")
    metrics = lab.path / "m.prom"

    def once_it_grows():
        pool.do("tensor 4096")
        text = metrics.read_text()
        return "\nmsleaks_line_growth" in text and "\nmsleaks_device_capacity" in text and text

    text = poll(once_it_grows, "metrics of a line that grows")
    return stop(tracer).folder, text, pool


def record_host(lab):
    """Lost blocks and samples."""
    job = heap_job(lab)
    tracer = lab.attach(job, flags=("--reachability", *QUIET))
    job.do("lose")
    return stop(tracer).folder


def record_python(lab):
    tracer, job = Python(lab).record("timed.py", "attached", ("--python-trace",))
    job.do("run")
    return stop(tracer).folder


def record_accesses(lab):
    work = Work(lab, "wasteful", TORCH_NPU).launch(flags=("--accesses", *QUIET))
    work.do("waste")
    return work.finish().results.folder


def record_sampled(lab):
    job = lab.job()
    tracer = lab.attach(job, flags=("--sample-stacks", "16K", *QUIET))
    job.do("hold 500 4096")
    return stop(tracer).folder


def record_with_holes(lab):
    """Events that were dropped from the disk, a library that was probed late, and lost events."""
    job, loader = lab.job(), Job(lab.start(lab.workload("late_loader")))
    flags = ("--max-disk", "256K", "--buffer", "64K", *QUIET)
    tracer = lab.tracer("-p", f"{job.pid},{loader.pid}", *flags).until_tracing()
    (first,) = tracer.folder.glob("*.mslk")
    poll(lambda: job.do("churn 20000 4096") is None or not first.exists(), "a segment to go")
    with tracer.child.paused():
        job.do("churn 2000 1000")
        loader.do(f"load {lab.install() / 'libascendcl.so'}")
    tracer.until_captured(lambda summary: summary["gaps"])
    return stop(tracer).folder


@pytest.fixture(scope="module")
def recorded(shared_lab):
    """Between them, these put something into every list of every document."""
    lab = shared_lab
    devices, metrics, pool = record_devices(lab)
    others = (record_host, record_python, record_accesses, record_sampled, record_with_holes)
    host, python, accesses, sampled, holes = (record(lab) for record in others)
    return SimpleNamespace(**locals())


def documents(lab, recorded):
    """Names and command lines."""
    devices = recorded.devices
    (lab.path / "rules").write_text("make_tensor\nnothing\n")
    gates = ("--fail-on", "leak", "--max-peak", "hal=1", "--steps", "2-")
    for folder in devices, recorded.host, recorded.python, recorded.sampled, recorded.holes:
        yield "summary", ("report", folder)
    yield "summary", ("report", devices, "--at", "peak", "--suppress", "rules", *gates)

    inputs = {
        "inefficient": [recorded.accesses],
        "leaks": [recorded.host],
        "maps": [recorded.host],
        "mark-leaks": [devices, "--mark", "here"],
        "stack": [devices, "--block", 1],
    }
    for view in views_of(lab)[1:]:
        yield view, ("report", "--view", view, *inputs.get(view, [devices]))
    yield "api", ("report", devices, "--api-by", "thread")
    yield "api", ("report", devices, "--api-by", "step")
    yield "compare", ("compare", devices, devices, "--max-growth", "1%", *QUIET)
    yield "compare", ("compare", devices, devices, "--level", "kernel", *QUIET)
    yield "hotspots", ("hotspots", devices)
    yield "doctor", ("doctor", "-p", recorded.pool.pid)


def test_json_fields(shared_lab, recorded):
    fields = interface.Fields()
    for name, arguments in documents(shared_lab, recorded):
        child = shared_lab.run_program(*arguments, "--json")
        assert child.stdout.whole(), child.stderr.whole()
        fields.add(name, json.loads(child.stdout.whole()))
    for folder in recorded.devices, recorded.holes:
        events = shared_lab.output("export", folder, "--format", "jsonl", "-o", "-")
        for line in map(json.loads, events.splitlines()):
            fields.add(f"jsonl({line['kind']})", line)
    interface.assert_keeps("json.txt", fields)


def test_metrics_and_file_names(shared_lab, recorded):
    items = set()
    for name, labels in re.findall(r"^(\w+)\{(.*)\} ", recorded.metrics, re.M):
        items.update(f"metric {name} {label}" for label in re.findall(r'(?:^|",)(\w+)="', labels))
    files = export(shared_lab, ",".join(formats_of(shared_lab)), recorded.python)
    names = [re.sub(r".*/export\d+/", "", str(path)) for path in files]
    names += [path.relative_to(recorded.python) for path in recorded.python.rglob("*.*")]
    items.update("file " + re.sub(r"\d+", "N", str(name)) for name in names)
    interface.assert_keeps("files.txt", items)
