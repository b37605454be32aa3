"""MindSpore's pool."""

import pytest

from harness.results import assert_calls, attributes
from harness.work import Work

pytestmark = pytest.mark.host_only

LIBRARIES = ("frameworks/libmindspore_memory_pool.so", "frameworks/libmindspore_core.so")


def live_blocks(results):
    live = {}
    for row in results.rows:
        if (row["Event"], row["Event Type"]) == ("MALLOC", "MINDSPORE"):
            live[int(row["Ptr"], 16)] = int(attributes(row)["size"])
        elif (row["Event"], row["Event Type"]) == ("FREE", "MINDSPORE"):
            del live[int(row["Ptr"], 16)]
    return live


@pytest.fixture(scope="module")
def work(shared_lab):
    work = Work(shared_lab, "mindspore", *LIBRARIES).launch()
    work.do("churn", "throw", "hold", "too-much", "continuous", "pieces", "churn", "blocks")
    return work.finish()


def test_the_live_blocks_are_the_pools_own(work):
    theirs = {note["block"]: note["size"] for note in work.noted("block")}
    assert work.noted("caught") and live_blocks(work.results) == theirs
    (book,) = work.results.books(work.job.pid, "mindspore")
    assert (book["device"], book["unmatched_frees"], book["failed"]) == (1, 0, 1)
    assert (book["live_blocks"], book["live_bytes"]) == (len(theirs), sum(theirs.values()))
    work.results.assert_nothing_lost()


def test_parts_and_pieces_keep_the_stack_of_their_block(work):
    assert_calls(work.results.site_holding(700 + 5120), "keep_continuous_parts")
    for size in (1536, 2560):
        assert_calls(work.results.site_holding(size), "keep_pieces")


def test_null_is_one_oom(work):
    (oom,) = work.results.summary["ooms"]
    assert (oom["device"], oom["size"]) == (1, work.noted("refused")[0]["refused"])
    (finding,) = work.results.summary["findings"]
    assert "ask_too_much" in finding["text"], "the pool's caller is named, and not the pool"


def test_each_null_is_one_oom_whatever_follows_it(lab):
    work = Work(lab, "mindspore", *LIBRARIES).launch()
    work.do("hold", "too-much", "too-much", "throw", "release", "too-much", "churn")
    ooms = work.finish().results.summary["ooms"]

    assert [(oom["layer"], oom["device"], oom["size"]) for oom in ooms] == [
        ("mindspore", 1, note["refused"]) for note in work.noted("refused")
    ]


def test_libraries_without_the_pool_make_no_noise(work, shared_lab):
    assert work.results.summary["notices"] == []
    doctor = shared_lab.run_program("doctor", libraries=work.libraries).stdout.whole()
    assert "libmindspore_memory_pool.so" in doctor and "libmindspore_core.so" not in doctor


def test_older_blocks_are_unmatched_once_each_and_offcuts_never(lab):
    work = Work(lab, "mindspore", *LIBRARIES).attach_after("hold")
    work.do("pieces", "release", "blocks")
    books = work.finish().results.books(work.job.pid, "mindspore")
    assert sum(book["unmatched_frees"] for book in books) == work.noted("released")[0]["released"]
    assert sum(book["live_bytes"] for book in books) == sum(n["size"] for n in work.noted("block"))


def test_a_pool_that_allocates_by_another_path_gets_a_notice(lab):
    work = Work(lab, "mindspore", *LIBRARIES).launch()
    work.do("bypass")
    results = work.finish().results
    assert "was not seen to allocate" in results.summary["notices"][0]
    assert results.books(work.job.pid, "mindspore") == []
    assert results.summary["complete"] is False
