"""ATB's operators, tensors and blocks."""

import pytest

from harness.results import attributes
from harness.work import Work

pytestmark = pytest.mark.host_only

DTYPES = {1: "ACL_FLOAT16", 27: "ACL_BF16"}
FORMATS = {2: "ACL_FORMAT_ND", 29: "ACL_FORMAT_FRACTAL_NZ"}


@pytest.fixture(scope="module", params=[0, 1], ids=["old-strings", "new-strings"])
def work(request, shared_lab):
    abi = request.param
    work = Work(shared_lab, f"atb_abi_{abi}", f"frameworks/cxx_abi_{abi}/libatb.so").launch()
    work.do("allocate", "run", "run", "other-layout", "throw", "throw")
    return work.finish()


def test_operators_nest_and_end_even_if_they_throw(work):
    assert work.noted("caught")
    rows = [(row["Event Type"], row["Name"]) for row in work.results.events("OP_LAUNCH")]
    assert rows == [(note["edge"], note["operator"]) for note in work.noted("operator")]


def test_kernels_take_their_operators_names(work):
    names = [row["Name"] for row in work.results.events("KERNEL_LAUNCH")]
    assert names == [note["launch"] for note in work.noted("launch")]


def test_each_tensor_of_an_inline_or_a_heap_list_is_an_access(work):
    rows = work.results.events("ACCESS")
    assert len(rows) == len(work.noted("access"))
    for row, note in zip(rows, work.noted("access")):
        found = attributes(row)
        assert (row["Event Type"], row["Name"]) == (note["kind"], note["by"])
        assert (int(found["addr"], 16), int(found["size"])) == (note["access"], note["size"])
        assert (found["dtype"], found["format"]) == (DTYPES[note["dtype"]], FORMATS[note["format"]])
        assert f"shape:[{note['rows']},256,]" in row["Attr"]


def test_workspaces_and_their_tensors_are_blocks_that_never_overlap_or_stay(work):
    live, made = {}, []
    for row in work.results.rows:
        if row["Event Type"] != "ATB":
            continue
        start, size = int(row["Ptr"], 16), int(attributes(row)["size"])
        if row["Event"] == "FREE":
            del live[start]
            continue
        assert all(start + size <= other or end <= start for other, end in live.items())
        live[start] = start + size
        made.append((start, size))
    assert made == [(note["block"], note["size"]) for note in work.noted("block")]
    (book,) = work.results.books(work.job.pid, "atb")
    assert (book["device"], book["live_bytes"], book["unmatched_frees"]) == (1, 0, 0)
    assert book["peak_bytes"] == max(size for _, size in made)


def test_a_list_that_makes_no_sense_is_left_out_with_a_notice(work):
    (notice,) = work.results.summary["notices"]
    assert "ATB's tensors" in notice
