"""A library is the file that is mapped, whenever and from wherever that happens."""

import json
import os
import shutil

import pytest

from harness.lab import after_mount
from harness.results import assert_calls


def test_a_library_on_the_search_path_is_probed_before_it_is_loaded(lab):
    tracer, loader = lab.launch("late_loader")
    # A tracer that waits for the mapping would miss the allocations that follow at once.
    with tracer.child.paused():
        loader.do("load libascendcl.so", "keep 4096")
    loader.exit()
    results = tracer.finish()

    results.assert_books_equal(loader.counts)
    assert results.summary["gaps"] == []
    assert_calls(results.site_holding(4096), "halMemAlloc", "rtMalloc", "keep_late", "main")


def test_an_unforeseen_library_is_probed_late_and_the_gap_is_recorded(lab):
    tracer, loader = lab.launch("late_loader", libraries=None)
    loader.do(f"load {lab.libraries / 'libascendcl.so'}")
    tracer.until_captured(lambda summary: summary["books"], nudge=lambda: loader.do("keep 32"))
    loader.do(f"keep {1 << 30}")
    loader.exit()
    results = tracer.finish()

    (site,) = [site for site in results.summary["sites"] if site["live_bytes"] >= 1 << 30]
    assert_calls(site, "halMemAlloc", "rtMalloc", "keep_late", "main")
    gaps = [gap for gap in results.summary["gaps"] if "libascend_hal.so" in json.dumps(gap)]
    assert [gap["pid"] for gap in gaps] == [loader.pid]
    assert results.summary["complete"] is False
    assert "LD_LIBRARY_PATH" in results.child.stderr.whole()


def test_a_library_that_is_written_to_loses_its_probes_and_that_is_said(lab):
    job = lab.job()
    tracer = lab.attach(job)
    (lab.libraries / "libascend_hal.so").touch()
    tracer.child.stderr.expect("was written to")
    job.do("hold 3 1000")

    assert tracer.stop().summary["complete"] is False


def test_probes_bound_to_a_process_fire_once_after_it_calls_exec(lab):
    tracer, job = lab.launch(flags=["--step-on", "symbol:libruntime.so:rtMalloc"])
    for _ in range(4):  # the removal of their probes is still under way at the exec
        job.run_worker("fork-worker 4096")
    job.do("exec", "hold 25 1000")
    job.exit()

    newest = [each for each in tracer.finish().summary["processes"] if each["pid"] == job.pid][-1]
    assert newest["steps"] == 25


def test_deleted_files_are_probed_and_named_and_their_replacements_ignored(lab):
    job = lab.job()
    job.do("device 0")
    stub = (lab.libraries / "devlib/libascend_hal.so").read_bytes()
    hal = (lab.libraries / "libascend_hal.so").resolve()
    hal.unlink()
    hal.write_bytes(stub)
    shutil.rmtree(lab.libraries)
    lab.workload("job").unlink()
    tracer = lab.attach(job)
    job.do("churn 3 1000", "keep 4096")
    results = tracer.stop()

    results.assert_books_equal(job.counts)
    site = results.site_holding(4096)
    assert_calls(site, "halMemAlloc", "rtMalloc", "keep_directly", "main")
    assert site["native"][0]["module"] == "libascend_hal.so"


def test_a_library_is_recognised_by_its_soname(lab):
    link = lab.libraries / "libascend_hal.so"
    renamed = link.resolve().rename(lab.path / "driver-build-7.so")
    link.unlink()
    link.symlink_to(renamed)
    job = lab.job()
    tracer = lab.attach(job)
    job.do("hold 3 1000")

    tracer.stop().assert_books_equal(job.counts)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_on_the_search_path_does_not_make_a_library_another(lab, link):
    links = lab.folder("links")
    link((lab.libraries / "libascend_hal.so").resolve(), links / "libatb.so")
    tracer, job = lab.launch(libraries=f"{links}:{lab.libraries}")
    job.do("hold 3 1000")
    job.exit()

    tracer.finish().assert_books_equal(job.counts)


def test_two_overlay_mounts_of_one_library_count_each_call_once(lab, route):
    """Two containers from one image. The mount point is empty as the tracer sees it."""
    layers = f"lowerdir={lab.libraries.parent}:{lab.folder('empty')}"
    mount_point = lab.folder("container")
    in_container = after_mount("-t", "overlay", "-o", layers, "overlay", mount_point)
    jobs = [lab.job(libraries=mount_point / "lib64", prefix=in_container) for _ in range(2)]
    tracer = lab.attach(*jobs, flags=route)
    for count, job in enumerate(jobs, start=3):
        job.do(f"hold {count} 1000", "release 1", "mark once", "keep 4096")
    results = tracer.stop()

    results.assert_nothing_lost()
    for job in jobs:
        results.assert_books_equal(job.counts)
        site = results.site_holding(4096, job.pid)
        assert_calls(site, "halMemAlloc", "rtMalloc", "keep_directly", "main")
    assert [int(row["Process Id"]) for row in results.events("MSTX")] == [job.pid for job in jobs]
