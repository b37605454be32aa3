"""`compare`, on recordings, stored summaries and the vendor's samples."""

import csv
import hashlib
import json
import os

import pytest

from harness.inputs import Dump, sample
from harness.pythons import Python

pytestmark = pytest.mark.host_only

MIB = 1 << 20
RERUNS = int(os.environ.get("MSLEAKS_RERUNS", 1))


def compare(lab, *arguments, status=0):
    child = lab.run_program("compare", *arguments)
    assert child.wait() == status, child.stderr.whole()
    return child


def compared(lab, *arguments, status=0):
    return json.loads(compare(lab, "--json", *arguments, status=status).stdout.whole())


def written(lab):
    return sorted((lab.path / "leaksDumpResults/compare").glob("memory_compare_*.csv"))


@pytest.mark.vendor_samples
def test_the_vendors_rule_gives_the_vendors_file(unprivileged_lab):
    base, new = sample("compare/baseline.csv"), sample("compare/leaks.csv")
    compare(unprivileged_lab, base, new, "--level", "op", "--vendor-rule")
    (path,) = written(unprivileged_lab)
    digest = "d9ac5c3b484a43f2f443495b3f08085dd5cae6655c5d61f609541ff99ba0ef15"
    assert hashlib.sha256(path.read_bytes()).hexdigest() == digest


@pytest.mark.vendor_samples
def test_true_changes_add_up_to_what_was_leaked(unprivileged_lab):
    inputs = f"--input={sample('compare/baseline.csv')},{sample('compare/leaks.csv')}"
    assert unprivileged_lab.run_program("--compare", inputs).wait() == 0
    (path,) = written(unprivileged_lab)
    rows = list(csv.reader(path.read_text().splitlines()))[2:]
    assert len(rows) == 44 and sum(int(row[5]) for row in rows) == 8000512


def dump_with_operator(lab, file_name, name, size):
    dump = Dump().add("OP_LAUNCH", "ATEN_START", name).malloc(0x1000, size).malloc(0x9000, 512)
    dump.free(0x9000, 512).add("OP_LAUNCH", "ATEN_END", name).malloc(0x20000, 7168)
    return dump.csv(lab.path / file_name)


def test_an_operator_gets_its_own_change_and_its_name_stays_text(unprivileged_lab):
    lab = unprivileged_lab
    paths = [dump_with_operator(lab, f"{size}.csv", "=add", size) for size in (1024, 3072)]
    for flags in ([], ["--vendor-rule"]):
        compare(lab, *paths, "--level", "op", *flags)
    assert [path.read_text().splitlines()[2:] for path in written(lab)] == [
        ['OP_LAUNCH,"\'=add",0,1024,3072,2048'],
        ['OP_LAUNCH,"\'=add",0,7168,7168,0'],
    ]
    assert (
        "no kernel launches" in compare(lab, *paths, "--level", "kernel", status=1).stderr.whole()
    )


@pytest.mark.parametrize("formats", ["csv", "html", "csv,html"])
def test_the_formats_choose_the_files(unprivileged_lab, formats):
    dump = dump_with_operator(unprivileged_lab, "run.csv", "add", 512)
    compare(unprivileged_lab, dump, dump, "--format", formats)
    files = (unprivileged_lab.path / "leaksDumpResults/compare").iterdir()
    assert sorted(path.suffix[1:] for path in files) == formats.split(",")


def test_two_steps_of_one_run(lab):
    tracer, job = lab.launch(flags=("--format", "none"))
    for count in (1, 3):
        job.do("start-range step start", f"hold {count} {MIB - 32}", "end-range")
    job.exit()
    folder = tracer.finish().folder
    (site,) = compared(lab, f"{folder}@1", f"{folder}@2")["sites"]
    assert (site["match"], site["base_live_bytes"], site["live_change"]) == ("same", MIB, 2 * MIB)
    assert "matched" in compare(lab, f"{folder}@1", f"{folder}@9", status=1).stderr.whole()


@pytest.fixture(scope="module")
def train(shared_lab):
    python = Python(shared_lab, "torch")
    return lambda width: python.tracer("sized_model.py", width).finish()


@pytest.fixture(scope="module")
def base_summary(train):
    return train(5000).latest / "summary.json"


def test_tensors_that_grew_by_two_percent_trip_the_gate(shared_lab, train, base_summary):
    flags = ("--max-growth", "1%")
    result = compared(shared_lab, base_summary, train(5100).folder, *flags, status=3)
    assert [gate["result"] for gate in result["gates"]] == ["tripped"]
    assert {site["match"] for site in result["sites"]} == {"same"}
    assert 100 * 64 * 4 in [site["peak_change"] for site in result["sites"]]


@pytest.mark.parametrize("rerun", range(RERUNS))
def test_an_unchanged_rerun_passes(shared_lab, train, base_summary, rerun):
    child = compare(shared_lab, base_summary, train(5000).folder, "--max-growth", "1%")
    assert "Gate max-growth passed" in child.stderr.whole()


@pytest.mark.parametrize(
    "text, cause", [('{"books": [', "not valid JSON"), ('{"a": 1}', "is not a summary")]
)
def test_a_base_that_is_no_summary_is_refused(unprivileged_lab, text, cause):
    (unprivileged_lab.path / "base.json").write_text(text)
    new = dump_with_operator(unprivileged_lab, "new.csv", "add", 512)
    assert cause in compare(unprivileged_lab, "base.json", new, status=1).stderr.whole()
