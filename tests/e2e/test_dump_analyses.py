"""msLeaks's rules on a dump in its own format."""

import pytest

from harness.inputs import Dump, report

pytestmark = pytest.mark.host_only

MIB = 1 << 20


@pytest.fixture
def dump(unprivileged_lab):
    """Each of four steps keeps a HAL block and a weight, and has a temporary that it frees late."""
    dump, used = Dump(), 0

    def pool(event, address, size, **attr):
        nonlocal used
        used += size if event == "MALLOC" else -size
        dump.block(event, address, size, attr={"total": 64 * MIB, "used": used, **attr})

    for step in range(1, 5):
        dump.add("MSTX", "Range_start", "step start").add("MSTX", "Mark", "turn")
        dump.malloc(step << 32, step * MIB, kind="HAL")
        pool("MALLOC", 32 * MIB, 4096)
        dump.add("OP_LAUNCH", "ATEN_START", "aten.mm")
        dump.block("ACCESS", 32 * MIB, 4096, kind="WRITE", attr={"type": "PTA"})
        dump.add("OP_LAUNCH", "ATEN_END", "aten.mm")
        pool("MALLOC", step * MIB, 1024, owner="PTA@model@weight")
        pool("FREE", 32 * MIB, 4096)
        dump.add("MSTX", "Range_end", f"Range end from id {step}")
    return dump.csv(unprivileged_lab.path / "dump.csv")


def test_each_view_reads_the_dumps_rows(unprivileged_lab, dump):
    def rows(table, keys, *flags):
        found = report(unprivileged_lab, dump, *flags)[table]
        return [tuple(row[key] for key in keys.split()) for row in found]

    assert rows("blocks", "step size", "--view", "step-leaks") == [(2, 1024), (3, 1024)]
    assert rows("gaps", "gap step least_bytes most_bytes", "--view", "fluctuation") == [
        ("MinGap", 2, 2048, 2048 + 4096),
        ("MaxGap", 4, 4096, 4096 + 4096),
    ]
    assert rows("blocks", "size", "--mark", "turn", "--mark-index", "1") == [(2 * MIB,)]
    assert rows("blocks", "size inefficient_type", "--view", "inefficient") == 4 * [
        (4096, "late_deallocation")
    ]
    assert rows("owners", "owner bytes", "--view", "owners", "--at", "peak", "--layer", "pta") == [
        ("PTA@model@weight", 4096),
        ("other", 4096),
    ]
