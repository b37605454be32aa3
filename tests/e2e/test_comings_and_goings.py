"""What the recorder keeps of workers that have gone is bounded. The tests count it."""

import shutil

import pytest

from harness.child import poll
from harness.containers import cgroups_of, descriptors_of, in_cgroup, map_entries_of, on_overlay
from harness.results import assert_calls

pytestmark = pytest.mark.host_only

IDLE_PROBED_FILES = 32  # as docs/containers.md says


def run_workers(lab, tracer, group, toolkits, prefix=()):
    """Return their counts. Each keeps 4096 bytes once it is traced, and they end in order."""
    jobs = [lab.job(libraries=each, prefix=(*in_cgroup(group), *prefix)) for each in toolkits]
    tracer.until_captured(
        lambda summary: {job.pid for job in jobs} <= {book["pid"] for book in summary["books"]},
        nudge=lambda: [job.do("churn 1 512") for job in jobs],
    )
    for job in jobs:
        job.do("keep 4096")
        job.exit()
        assert job.child.wait() == 0
    return [job.counts for job in jobs]


def open_libraries(tracer, below):
    return {path for path in descriptors_of(tracer.child.pid) if path.startswith(f"{below}/ascend")}


def test_deleted_copies_leave_no_descriptor_and_no_map_entry(lab):
    with cgroups_of(lab) as cgroups:
        group = cgroups.group("job")
        tracer = lab.tracer("--cgroup", group).until_tracing()

        def come_and_go(count):
            copies = [lab.install() for _ in range(count)]
            workers = run_workers(lab, tracer, group, copies)
            for libraries in copies:
                shutil.rmtree(libraries.parent)
            poll(lambda: not open_libraries(tracer, lab.path), "the copies to be closed")
            return workers

        def holdings():
            return len(descriptors_of(tracer.child.pid)), map_entries_of(tracer.child.pid)

        workers = come_and_go(1)
        descriptors, entries = holdings()
        workers += come_and_go(5)
        # Fewer than one for each: the shell that starts a worker is not always seen in time.
        poll(lambda: holdings()[0] < descriptors + 5, "the descriptors to be as they were")
        poll(lambda: holdings()[1] == entries, "the maps to be as they were")
        results = tracer.stop()

    assert "specs" in entries
    for worker in workers:
        site = results.site_holding(4096, worker["pid"])
        assert_calls(site, "halMemAlloc", "rtMalloc", "keep_directly", "main")


def test_recent_copies_stay_probed_and_older_ones_are_probed_anew(lab):
    with cgroups_of(lab) as cgroups:
        group = cgroups.group("job")
        tracer = lab.tracer("--cgroup", group).until_tracing()
        copies = [lab.install() for _ in range(14)]
        for batch in (copies[:1], copies[1:-1], copies[-1:]):
            run_workers(lab, tracer, group, batch)

        def hals():
            paths = open_libraries(tracer, lab.path)
            return {path for path in paths if path.endswith("/libascend_hal.so")}

        oldest, newest = (str((each / "libascend_hal.so").resolve()) for each in copies[::13])
        poll(lambda: oldest not in hals(), "the oldest copy to be closed")
        assert newest in hals()
        # Each copy has three probed files or more.
        poll(lambda: len(hals()) <= IDLE_PROBED_FILES // 3 + 1, "the older copies to be closed")
        with tracer.child.paused():
            prompt = lab.job(libraries=copies[-1], prefix=in_cgroup(group))
            prompt.do("hold 3 1000", "release 1")
        (returning,) = run_workers(lab, tracer, group, copies[:1])
        results = tracer.stop()

    results.assert_books_equal(prompt.counts)
    assert results.site_holding(4096, returning["pid"])["live_blocks"] == 1


def test_containers_of_one_image_need_no_further_probe_and_have_no_gap(lab):
    with cgroups_of(lab) as cgroups:
        group = cgroups.group("job")
        tracer = lab.tracer("--cgroup", group).until_tracing()

        prefix, root = on_overlay(lab, "pioneer", lab.libraries.parent)
        run_workers(lab, tracer, group, [root / "lib64"], prefix)
        entries = map_entries_of(tracer.child.pid)["specs"]
        jobs = []
        for number in range(3):
            prefix, _ = on_overlay(lab, f"follower{number}", lab.libraries.parent)
            with tracer.child.paused():
                jobs.append(lab.job(libraries=root / "lib64", prefix=(*in_cgroup(group), *prefix)))
                jobs[-1].do("hold 3 1000", "release 1")
        tracer.until_captured(lambda summary: len(summary["books"]) == 4)
        hals = [path for path in descriptors_of(tracer.child.pid) if "libascend_hal" in path]
        assert (len(hals), map_entries_of(tracer.child.pid)["specs"]) == (1, entries)
        results = tracer.stop()

    for job in jobs:
        results.assert_books_equal(job.counts)
    assert not {gap["pid"] for gap in results.summary["gaps"]} & {job.pid for job in jobs}
