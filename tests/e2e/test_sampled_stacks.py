"""--sample-stacks. The draws are the kernel's, so each bound is 7 standard errors or more."""

import gzip
import json
import math
import pickle
import re
import signal
from contextlib import closing
from itertools import accumulate
from types import SimpleNamespace

import pytest

from harness import build, pythons
from harness.browser import Browser
from harness.child import poll
from harness.host import QUIET, heap_job, stop
from harness.job import Job
from harness.pools import assert_pools_equal, pool_job
from harness.results import functions
from harness.steps import report, report_json
from harness.work import Work

KIB, MIB = 1 << 10, 1 << 20
SIZE = 32 * KIB
SAMPLED = ("--sample-stacks", "32K")
# The stand-in pads a request by 32 bytes.
BLOCK, STEPS, KEPT, CHURNED, LARGE = 4 * KIB, 40, 100, 100, 4
HOLD, CHURN = f"hold {KEPT} {BLOCK - 32}", f"churn {CHURNED} {BLOCK - 32}"


def assert_near(estimate, truth, size=SIZE):
    """No stack stands for more than `size` bytes, which bounds the variance."""
    assert truth >= 200 * size, "too few draws for the bound to mean much"
    assert abs(estimate - truth) <= 7 * math.sqrt(truth * size)


def site_in(summary, function, layer="hal"):
    (site,) = [s for s in summary["sites"] if s["layer"] == layer and function in functions(s)]
    return site


def unsampled_site(summary, layer="hal"):
    (site,) = [s for s in summary["sites"] if s["layer"] == layer and s["stack_unsampled"]]
    return site


def leak_for_a_step(job):
    job.do("start-range step start", HOLD, CHURN, "end-range")


@pytest.fixture(scope="module")
def recording(shared_lab):
    tracer, job = shared_lab.launch(flags=SAMPLED)
    job.do(*[f"keep {SIZE}"] * LARGE)
    for _ in range(STEPS):
        leak_for_a_step(job)
    job.exit()
    return SimpleNamespace(lab=shared_lab, results=tracer.finish(), counts=job.counts)


def test_the_books_are_exact_and_no_stack_counts_as_lost(recording):
    results = recording.results

    results.assert_books_equal(recording.counts)
    results.assert_nothing_lost()
    assert results.summary["sample_stacks_bytes"] == SIZE
    assert not any(site["stack_lost"] for site in results.summary["sites"])
    (book,) = results.summary["books"]
    assert sum(site["live_bytes"] for site in results.summary["sites"]) == book["live_bytes"]
    assert [row["retained_bytes"] for row in book["steps"]] == [KEPT * BLOCK] * STEPS


def test_small_blocks_are_estimated_from_few_stacks_and_large_ones_counted(recording):
    summary = recording.results.summary
    leak, churn = site_in(summary, "hold_blocks"), site_in(summary, "churn_blocks")

    assert_near(leak["estimate"]["live_bytes"], STEPS * KEPT * BLOCK)
    assert_near(leak["estimate"]["bytes_at_peak"], STEPS * KEPT * BLOCK)
    assert_near(leak["allocations"] * SIZE, STEPS * KEPT * BLOCK)
    assert_near(churn["estimate"]["allocations"] * BLOCK, STEPS * CHURNED * BLOCK)
    assert (leak["verdict"], churn["verdict"]) == ("leak", "transient")
    large = site_in(summary, "keep_directly")["estimate"]
    assert (large["live_bytes"], large["live_bytes_error"]) == (LARGE * SIZE, 0)
    (finding,) = summary["findings"]
    assert finding["estimated"] and re.search("hold_blocks .* keeps about", finding["text"])


def test_the_peak_gate_is_exact_to_the_byte(recording):
    (book,) = recording.counts["books"]
    for limit, status in (book["peak_bytes"], 0), (book["peak_bytes"] - 1, 3):
        gated = recording.lab.run_program("report", recording.results.folder, "--max-peak", limit)
        assert gated.wait() == status


@pytest.mark.parametrize(
    "view", "overview holders owners step-leaks libraries ranges persistent ranks".split()
)
def test_each_view_says_so(recording, view):
    text = " ".join(report(recording.lab, recording.results, "--view", view).split())
    assert re.search("[Ss]tacks were sampled", text)
    assert report_json(recording.lab, recording.results, "--view", view)


def test_a_books_total_stays_exact_beside_its_libraries(recording):
    document = report_json(recording.lab, recording.results, "--view", "libraries")
    (book,) = recording.counts["books"]

    assert document["estimated"] is True
    (total,) = [row for row in document["libraries"] if row["library"] == "Total"]
    assert (total["allocations"], total["persistent_bytes"]) == (
        book["allocations"],
        book["live_bytes"],
    )


def test_hotspots_and_compare_use_the_estimates_and_say_so(recording):
    lab, folder = recording.lab, recording.results.folder
    stored = folder / "latest/summary.json"

    assert "Stacks were sampled" in lab.output("hotspots", folder)
    assert "Stacks were sampled" in lab.output("compare", folder, folder, *QUIET)
    direct, from_stored = (
        json.loads(lab.output("compare", base, folder, "--json", *QUIET))
        for base in (folder, stored)
    )
    assert direct["estimated"] is True and direct["sites"] == from_stored["sites"]


@pytest.mark.host_only
def test_each_export_of_sites_says_so(recording):
    lab = recording.lab
    formats = "pprof,folded,leakdiag,snapshot,hotspots"
    folder = lab.path / "exports"
    child = lab.run_program("export", recording.results.folder, "--format", formats, "-o", folder)

    def content(pattern):
        return next(folder.rglob(pattern)).read_bytes()

    assert child.wait() == 0 and "are estimates" in child.stderr.whole()
    assert b"the values are estimates" in gzip.decompress(content("*.pb.gz"))
    assert b'stacks="sampled"' in content("*.xml")
    assert b"Live KiB (estimate)" in content("visualize_data.bin")
    assert pickle.loads(content("*.pickle"))["sample_stacks_bytes"] == SIZE
    held = re.search(rb"\(estimated\);.*hold_blocks.* (\d+)\n", content("hal_live*.folded"))
    assert_near(int(held.group(1)), STEPS * KEPT * BLOCK)


@pytest.mark.host_only
def test_the_page_says_so(recording):
    with closing(Browser(recording.lab)) as browser:
        browser.open(next(recording.results.folder.glob("report_*.html")))
        assert_near(max(row["live"] for row in browser.table("sites")), STEPS * KEPT * BLOCK)
        (text,) = browser.texts("body")
    assert "Stacks were sampled" in text and "Live at end (estimate)" in text


@pytest.mark.host_only
def test_top_says_so(lab):
    job = lab.job()
    top = lab.start(build.PROGRAM, "top", "-p", job.pid, "--interval", "100ms", *SAMPLED)
    top.stderr.expect("Tracing")
    job.do(f"hold {STEPS * KEPT} {BLOCK - 32}", "run-out-of-memory")
    poll(lambda: "1 OOM" in top.stdout.text, "the last call")
    top.signal(signal.SIGTERM)

    assert top.wait() == 0
    last = top.stdout.whole().rpartition("At ")[2]
    assert "sites are estimates" in last and " 0 lost" in last
    held = re.search(r"([\d.]+) MiB +[\d,]+ .*hold_blocks", last)
    assert_near(float(held.group(1)) * MIB, STEPS * KEPT * BLOCK)


@pytest.mark.host_only
def test_the_metrics_label_a_growing_line(lab):
    job, metrics = lab.job(), lab.path / "job.prom"
    tracer = lab.attach(job, flags=(*SAMPLED, "--metrics", metrics, "--interval", "100ms", *QUIET))

    def has_line():
        job.do(f"keep {SIZE}")
        return metrics.exists() and re.search(
            r'keep_directly.*",estimated="true"', metrics.read_text()
        )

    poll(has_line, "the line in the metrics")
    tracer.stop()


def test_a_leak_without_any_stack_trips_the_gate_until_it_is_accepted(lab):
    tracer, job = lab.launch(flags=("--sample-stacks", "1G", "--fail-on", "leak", *QUIET))
    for _ in range(10):
        job.do("start-range step start", "keep 32", "end-range")
    job.exit()
    results = tracer.finish(status=3)
    site, accepted = unsampled_site(results.summary), lab.path / "accepted.txt"
    accepted.write_text(site["id"])

    assert (site["verdict"], site["bytes_per_step"]) == ("leak", 32)
    assert "No findings" in report(lab, results, "--fail-on", "leak", "--suppress", accepted)


def test_estimates_and_verdicts_outlive_dropped_segments(lab):
    tracer, job = lab.launch(flags=(*SAMPLED, "--max-disk", "512K", *QUIET))
    (first,) = tracer.folder.glob("*.mslk")
    for _ in range(STEPS - 1):
        leak_for_a_step(job)
    job.do("start-range step start", HOLD)
    poll(lambda: job.do(f"churn 2000 {BLOCK - 32}") or not first.exists(), "a dropped segment")
    job.do("end-range")
    job.exit()
    results = tracer.finish()

    results.assert_books_equal(job.counts)
    assert results.summary["dropped"] and results.summary["sample_stacks_bytes"] == SIZE
    leak = site_in(results.summary, "hold_blocks")
    assert_near(leak["estimate"]["live_bytes"], STEPS * KEPT * BLOCK)
    assert_near(leak["estimate"]["allocations"] * BLOCK, STEPS * KEPT * BLOCK)
    assert [finding["sites"] for finding in results.summary["findings"]] == [[leak["id"]]]


def test_a_pools_tensors_are_sampled_and_its_segments_and_failures_are_not(lab):
    job = pool_job(lab)
    tracer = lab.attach(job, flags=("--sample-stacks", "4M", *QUIET))
    job.do(f"weight {MIB - 512} 1000", f"tensor {1 << 40}")
    results = tracer.stop()

    assert_pools_equal(results, job)
    results.assert_books_equal(job.counts)
    weights = site_in(results.summary, "make_weight", "pta")
    assert_near(weights["estimate"]["live_bytes"], 1000 * MIB, 4 * MIB)
    assert weights["allocations"] < 500
    assert site_in(results.summary, "make_weight")["estimate"] is None
    assert "new_tensor pool.cpp" in results.summary["findings"][0]["text"]


@pytest.mark.host_only
def test_the_heap_is_sampled(lab):
    job = heap_job(lab)
    job.do("churn 10")
    tracer = lab.attach(job, flags=("--host-heap", *SAMPLED, *QUIET))
    job.do("forms", "operators", "churn 1000")
    results = stop(tracer)

    results.assert_nothing_lost()
    (book,) = results.books(job.pid, "heap")
    for key in "allocations", "frees", "failed", "live_bytes":
        assert book[key] == job.counts[key]
    assert unsampled_site(results.summary, "heap")["allocations"] > book["allocations"] / 2
    assert all(site["native"] for site in results.summary["sites"] if site["failed"])


@pytest.mark.host_only
def test_a_lost_block_is_found_without_its_stack(lab):
    job = heap_job(lab)
    tracer = lab.attach(job, flags=("--reachability", "--sample-stacks", "1G", *QUIET))
    job.do("lose 1000")
    sites = stop(tracer).summary["sites"]

    assert sum(site["unreachable_bytes"] for site in sites) == 1000


@pytest.mark.host_only
def test_allocators_of_every_shape_are_sampled(lab):
    lab.workload("libplug.so")
    job = Job(lab.start(lab.workload("plugged")))
    arena = "libplug.so:arena_get(_,out,size)=status:arena_put(_,address)=status"
    probes = ("--probe", arena, "--probe", "libplug:strict_new(_, size):strict_delete")
    tracer = lab.attach(job, flags=(*probes, "--sample-stacks", "2K", *QUIET))
    job.do(*["arena 1024", "strict 1024"] * 400)
    summary = tracer.stop().summary

    assert summary["books"][0]["live_bytes"] == job.counts["live_bytes"]
    sites = [site for site in summary["sites"] if not site["stack_unsampled"]]
    assert sorted(site["api"] for site in sites) == ["arena_get", "strict_new"]
    for site in sites:
        assert_near(site["estimate"]["live_bytes"], 400 * KIB, 2 * KIB)
        assert site["allocations"] < 400


@pytest.mark.host_only
def test_mindspores_parts_share_their_blocks_draw(lab):
    libraries = ("frameworks/libmindspore_memory_pool.so", "frameworks/libmindspore_core.so")
    work = Work(lab, "mindspore", *libraries).launch(("--sample-stacks", "1G"))
    work.do("churn", "hold", "continuous", "pieces", "blocks")
    results = work.finish().results

    results.assert_nothing_lost()
    (book,) = results.books(work.job.pid, "mindspore")
    assert book["live_bytes"] == sum(note["size"] for note in work.noted("block"))
    sites = [site for site in results.summary["sites"] if site["layer"] == "mindspore"]
    assert any(site["stack_unsampled"] for site in sites)
    assert all(site["native"] or site["stack_unsampled"] for site in sites)


@pytest.mark.host_only
def test_a_drawn_block_has_its_python_stack(lab):
    tracer, job = pythons.Python(lab).record(
        "stacks.py", "attached", ("--sample-stacks", "16K", *QUIET)
    )
    (note,) = job.do("run shapes hot_constructor")
    results = tracer.stop()

    results.assert_nothing_lost()
    drawn = [site for site in results.summary["sites"] if not site["stack_unsampled"]]
    assert all(site["python"] == note["stack"] for site in drawn)
    assert 50 <= sum(site["allocations"] for site in drawn) <= 150 < note["calls"] == 200
    assert unsampled_site(results.summary)["python"] is None


@pytest.mark.host_only
def test_pytorchs_books_and_steps_are_exact_and_its_estimates_add_up(lab):
    job = Job(lab.start(pythons.torch(), build.TESTS / "workloads/torch_train.py"))
    job.do("train 2")
    tracer = lab.tracer("-p", job.pid, "--sample-stacks", "256K", *QUIET).until_tracing()
    changes = job.do("profile 12")
    results = tracer.stop()

    (book,) = results.books(job.pid, "torch_cpu")
    assert book["allocations"] == sum(change > 0 for change in changes)
    assert book["peak_bytes"] == max(accumulate(changes))
    assert results.summary["steps"] == {"source": "optimizer", "count": 12}
    assert results.summary["findings"] == []
    assert unsampled_site(results.summary, "torch_cpu")["allocations"] > book["allocations"] / 2
    rows = report_json(lab, results, "--view", "libraries")["libraries"]
    estimate = sum(row["total_bytes"] for row in rows if row["library"] != "Total")
    assert_near(estimate, sum(change for change in changes if change > 0), 256 * KIB)


@pytest.mark.parametrize(
    "flags, complaint",
    [
        (("--sample-stacks", "100"), "from 1K to 1G"),
        (("--sample-stacks", "2G"), "from 1K to 1G"),
        ((*SAMPLED, "--no-stacks"), "leave out --no-stacks"),
        ((*SAMPLED, "--step-on", "python:step"), "needs every stack"),
    ],
)
def test_what_cannot_work_is_refused(unprivileged_lab, flags, complaint):
    child = unprivileged_lab.run_program(*flags, "--", "true")
    assert child.wait() == 2 and complaint in child.stderr.whole()


def test_steps_by_a_python_function_are_refused_afterwards_too(recording):
    child = recording.lab.run_program("report", recording.results.folder, "--step-on", "python:f")
    assert child.wait() == 1 and "needs every stack" in child.stderr.whole()
