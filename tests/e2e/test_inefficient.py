"""`--view inefficient` on accesses that were inferred while recording."""

import json

import pytest

from harness.work import Work

pytestmark = pytest.mark.host_only

TORCH_NPU = "torch_npu/gcc-new/libtorch_npu.so"


def view(lab, work, *flags):
    return lab.output("report", work.results.folder, "--view", "inefficient", *flags)


def test_early_and_late_tensors_are_named(lab):
    work = Work(lab, "wasteful", TORCH_NPU).launch(flags=["--accesses"])
    (expected,) = work.do("waste")
    blocks = json.loads(view(lab, work.finish(), "--json"))["blocks"]
    assert len(blocks) == len(expected)
    for block in blocks:
        assert block["size"] == pytest.approx(expected[block["inefficient_type"]], abs=512)


def test_accesses_to_the_drivers_blocks_do_not_ask_for_the_flag_again(lab):
    work = Work(lab, "launches", "frameworks/libnnopbase.so", TORCH_NPU)
    work.launch(flags=["--accesses"]).do("use-blocks")
    text = " ".join(view(lab, work.finish()).split())
    assert f"all {len(work.noted('access'))} accesses are to other layers" in text
    assert "Record with" not in text
