"""--max-disk, segments and snapshots. Counts are the workload's own."""

import itertools
import json
import re
import signal
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest
from harness.browser import Browser
from harness.child import poll
from harness.pages import assert_equals_report
from harness.results import Results, functions

BUDGET = 256 << 10
TINY = ("--max-disk", "256K")
MIB = 1 << 20
LEAK, STEPS_PER_LEAK = 3072, 5


def segments(folder):
    return sorted(p for p in folder.glob("*.mslk") if re.fullmatch(r"leaks_capture[_\d]+", p.stem))


def number_of(segment):
    return int((segment.stem.split("_") + ["1"])[3])


def report(lab, *inputs):
    child = lab.run_program("report", "--json", *inputs)
    assert child.wait() == 0, child.stderr.text
    results = Results(lab.path, child)
    results.summary = json.loads(child.stdout.whole())
    return results


def churn_until(job, tracer, number, pairs=1500):
    """Makes events until the recording has reached that segment."""

    def has_arrived():
        job.do(f"churn {pairs} 4096")
        return number_of(segments(tracer.folder)[-1]) >= number

    poll(has_arrived, f"segment {number}")


def keep_copies(folder, archive):
    for segment in segments(folder):
        with suppress(FileExistsError, FileNotFoundError):
            (archive / segment.name).hardlink_to(segment)


@pytest.fixture(scope="module")
def run(shared_lab):
    """Weights, then steps of which every fifth leaks, until the first segments are long gone."""
    lab = shared_lab
    tracer, job = lab.launch(flags=TINY)
    archive = lab.folder("archive")
    job.do("init", "device 0", f"hold 3 {8 * MIB}", f"hold-physical 2 {2 * MIB}")
    for step in itertools.count(1):
        job.do("start-range step start", "churn 400 4096", "fail-to-free")
        if step % STEPS_PER_LEAK == 0:
            job.do(f"keep {LEAK}")
        is_last = step >= 100 and number_of(segments(tracer.folder)[0]) > 3
        if is_last:
            churn_until(job, tracer, number_of(segments(tracer.folder)[-1]) + 3)
        job.do("end-range")
        if step % 20 == 0:
            job.run_worker("fork-worker 512")
        keep_copies(tracer.folder, archive)
        if step == 10:
            tracer.child.signal(signal.SIGUSR2)
            snapshot = tracer.child.stderr.expect(r"Saved a snapshot at .*\n").split()[-1]
            early = job.counts
        if is_last:
            break
    job.exit()
    results = tracer.finish()
    keep_copies(tracer.folder, archive)
    return SimpleNamespace(
        lab=lab,
        results=results,
        counts=job.counts,
        steps=step,
        kept=segments(tracer.folder),
        every=segments(archive),
        snapshot=snapshot,
        early=early,
    )


def assert_judged_over_the_whole_run(results, run):
    results.assert_books_equal(run.counts)
    assert results.summary["steps"]["count"] == run.steps
    leak = results.site_holding(run.steps // STEPS_PER_LEAK * LEAK)
    assert leak["verdict"] == "leak"
    assert leak["bytes_per_step"] == pytest.approx(LEAK / STEPS_PER_LEAK, rel=0.1)
    assert "keep_directly" in functions(leak)
    (weights,) = [site for site in results.summary["sites"] if "hold_blocks" in functions(site)]
    assert weights["verdict"] == "startup"


pytestmark = pytest.mark.host_only


def test_the_captures_stay_within_the_budget_and_the_report_says_what_went(run):
    assert sum(p.stat().st_size for p in run.results.folder.glob("*.mslk")) <= BUDGET
    assert not list(run.results.folder.glob(".*"))
    assert (run.results.latest / "capture.mslk").resolve() == run.kept[-1]
    assert run.results.summary["dropped"]["events"] > 0
    assert "were dropped" in run.results.child.stderr.whole()
    run.results.assert_nothing_lost()
    assert_judged_over_the_whole_run(run.results, run)


def test_the_last_segment_alone_finds_a_leak_that_its_own_steps_could_not_show(run):
    results = report(run.lab, run.kept[-1])

    assert_judged_over_the_whole_run(results, run)
    assert not any(
        book["steps"] for book in results.books(run.counts["pid"])
    ), "it has a whole step"


def test_all_segments_in_any_order_are_the_whole_run_once(run):
    results = report(run.lab, *reversed(run.every), run.snapshot, *run.kept)

    assert results.summary["dropped"] is None
    assert len(results.summary["processes"]) == 1 + run.steps // 20
    assert_judged_over_the_whole_run(results, run)


@pytest.mark.parametrize("place", [".", "latest"])
def test_a_folder_is_read_as_the_recording_itself_read_it(run, place):
    summary = report(run.lab, run.results.folder / place).summary

    assert summary["dropped"] == run.results.summary["dropped"]
    assert summary["books"] == run.results.summary["books"]


def test_a_segment_that_is_missing_or_cut_short_is_named(run):
    hole = run.every[-3]
    others = [segment for segment in run.every if segment != hole]
    results = report(run.lab, *others)
    assert f"Segment {number_of(hole)} is missing" in " ".join(results.summary["notices"])
    assert_judged_over_the_whole_run(results, run)

    short = run.lab.path / hole.name
    short.write_bytes(hole.read_bytes()[:4000])
    results = report(run.lab, short, *others)
    assert f"{short} ends before" in " ".join(results.summary["notices"])
    assert_judged_over_the_whole_run(results, run)


def test_carried_blocks_are_no_rows_and_no_allocations_of_a_chosen_time(run):
    before, after = (report(run.lab, segment).summary for segment in run.every[3:5])
    begin, end = before["dropped"]["until_ns"], after["dropped"]["until_ns"]
    between = ("--from", f"{begin // 10**6 + 1}ms", "--to", f"{end // 10**6}ms")

    def allocations(results):
        return sum(book["allocations"] for book in results.summary["books"])

    expected = allocations(report(run.lab, *between, *run.every))
    assert allocations(report(run.lab, *between, run.every[3])) == expected > 0
    sizes = {row["Attr"] for row in run.results.events("MALLOC")}
    assert sizes and not any(f"size:{8 * MIB}" in attributes for attributes in sizes)


def device_level(run, rows):
    """The job's own. A worker can be in the same segment."""
    wanted = "process", "device", run.counts["pid"]
    (level,) = (row for row in rows if (row["scope"], row["measure"], row["pid"]) == wanted)
    return level


def bytes_on_devices(run):
    return sum(book["live_bytes"] for book in run.counts["books"] if book["device"] == 0)


def test_levels_start_with_the_carried_blocks(run):
    view = json.loads(run.lab.output("report", "--json", "--view", "details", run.kept[-1]))
    level = device_level(run, view["details"])

    assert level["end"] == bytes_on_devices(run)
    assert level["start"] >= level["min"] > 3 * 8 * MIB
    assert any("were dropped" in note for note in view["notes"])


def test_a_step_that_was_dropped_is_not_compared_as_an_empty_one(run):
    child = run.lab.run_program("compare", f"{run.snapshot}@1", f"{run.kept[-1]}@1")

    assert child.wait() == 1
    assert "were dropped" in child.stderr.whole()


def test_a_stream_without_its_oldest_events_is_not_complete(run):
    lines = run.lab.output("export", "--format", "jsonl", "-o", "-", run.kept[-1]).splitlines()

    assert json.loads(lines[-1])["complete"] is False


def test_the_page_counts_carried_blocks_and_says_what_went(run):
    page = run.lab.output("export", "--format", "html", "-o", "page", run.kept[-1]).strip()
    with closing(Browser(run.lab)) as browser:
        browser.open(run.lab.path / page, "everyProcess=true")

        assert device_level(run, browser.table("details"))["end"] == bytes_on_devices(run)
        assert "shaded yellow" in browser.texts("#unseen")[0]
        assert browser.texts("code.command") == []
        for view in ("libraries", "persistent"):
            assert_equals_report(run.lab, browser, SimpleNamespace(capture=run.kept[-1]), view)


def test_no_view_or_format_crashes_on_a_last_segment(run):
    refusal = run.lab.run_program("report", "--view", "?", run.kept[-1]).stderr.whole()
    views = re.search(r"one of (.*) \(", refusal).group(1).split(", ")
    assert "holders" in views
    for view in views:
        assert run.lab.run_program("report", "--view", view, run.kept[-1]).wait() in (0, 1, 2)
    formats = "csv,trace,db,snapshot,pprof"
    child = run.lab.run_program("export", "--format", formats, "-o", "exported", run.kept[-1])
    assert child.wait() == 0, child.stderr.text


def test_a_snapshot_holds_its_moment_and_outlives_its_segment(run):
    results = report(run.lab, run.snapshot)

    results.assert_books_equal(run.early)
    results.assert_nothing_lost()
    assert "keep_directly" in functions(results.site_holding(2 * LEAK))


def test_an_oom_is_still_examined_and_gated_once_its_segment_is_gone(lab):
    tracer, job = lab.launch(flags=(*TINY, "--fail-on", "oom"))
    job.do("init", "device 0", f"capacity {64 * MIB}", f"hold 6 {8 * MIB}")
    churn_until(job, tracer, 2)
    job.do(f"ask-acl {32 * MIB}", "release 6")
    snapshot = tracer.child.stderr.expect(r"Saved a snapshot of the OOM.*\n").split()[-1]
    poll(lambda: job.do("churn 3000 4096") or number_of(segments(tracer.folder)[0]) > 5, "a roll")
    job.exit()
    results = tracer.finish(3)

    assert results.summary["dropped"]["ooms"] == 1
    assert results.summary["findings"][0]["kind"] == "oom"
    (oom,) = report(lab, snapshot).summary["ooms"]
    assert oom["size"] == 32 * MIB
    assert "hold_blocks" in lab.run_program("report", "--view", "oom", snapshot).stdout.whole()
    assert "snapshot" in lab.run_program("report", "--view", "oom", tracer.folder).stderr.whole()


def test_a_short_run_ends_with_one_capture_whatever_its_ooms(lab):
    tracer, job = lab.launch()
    job.do("init", "device 0", f"capacity {MIB}", *[f"ask-acl {n * MIB}" for n in range(2, 30)])
    tracer.child.stderr.expect("Saved a snapshot of the OOM")
    job.exit()
    tracer.finish()

    assert tracer.child.stderr.text.count("Saved a snapshot") == 1
    (capture,) = tracer.folder.glob("*.mslk")
    assert number_of(capture) == 1


def test_snapshots_stop_at_half_of_the_budget(lab):
    tracer, job = lab.launch(flags=TINY)
    job.do("init", "device 0", "churn 3000 4096")
    for _ in range(17):
        tracer.child.signal(signal.SIGUSR2)
        if "No snapshot" in tracer.child.stderr.expect(r"(Saved a|No) snapshot.*\n"):
            break
    job.exit()
    tracer.finish().assert_books_equal(job.counts)

    assert "No snapshot was saved" in tracer.child.stderr.whole()
    assert sum(p.stat().st_size for p in tracer.folder.glob("*_snapshot*")) <= BUDGET // 2 + 4096


def test_a_folder_reads_while_it_rolls_and_after_a_kill(lab):
    job = lab.job()
    tracer = lab.attach(job, flags=TINY)
    job.do("init", "device 0", f"keep {5 * MIB}")
    churn_until(job, tracer, 2)
    job.child.type("churn 100000000 4096\n")

    def has_rolled_while_being_read():
        assert report(lab, tracer.folder).site_holding(5 * MIB)["live_blocks"] == 1
        return number_of(segments(tracer.folder)[-1]) >= 12

    poll(has_rolled_while_being_read, "the oldest segments to go")
    tracer.child.signal(signal.SIGKILL)
    tracer.child.wait()
    for segment in (*segments(tracer.folder), tracer.folder):
        assert report(lab, segment).site_holding(5 * MIB)["live_blocks"] == 1
