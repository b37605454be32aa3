"""Virtual, shared and pinned memory, and the function that the job called for a block."""

import json

import pytest

from harness.results import assert_calls, attributes, frame_of

MIB = 1 << 20
SLOT, SLOTS, ROUNDS = 2 * MIB, 4, 5
PINNED, MAPPED = 0x10000000, 0x2
OUT_OF_MEMORY = 207001


def block_of_size(results, size):
    (row,) = [row for row in results.events("MALLOC") if attributes(row)["size"] == str(size)]
    return row


def origin(results, size):
    found = attributes(block_of_size(results, size))
    return found.get("api"), found.get("requested")


def life_of(results, size):
    rows = results.events("MALLOC") + results.events("FREE")
    return [row["Event"] for row in rows if attributes(row).get("size") == str(size)]


def device_book(results, pid, layer="hal"):
    (book,) = [book for book in results.books(pid, layer) if book["device"] == 0]
    return book


def report(lab, results, view):
    (capture,) = results.folder.glob("*.mslk")
    return json.loads(lab.run_program("report", "--json", "--view", view, capture).stdout.whole())


def test_sleep_and_wake_rounds_leave_a_residue_with_a_stack(lab):
    tracer, job = lab.launch()
    residue = []
    for _ in range(ROUNDS):
        job.do("start-range step start")
        line = job.do("wake")
        residue.append(job.do("remap", "retain", "sleep 1"))
        job.do("end-range 0")
    job.exit()
    results = tracer.finish()

    results.assert_books_equal(job.counts)
    results.assert_nothing_lost()
    book = device_book(results, job.pid)
    assert book["peak_bytes"] == sum(residue[:-1]) + SLOTS * SLOT
    assert [step["never_freed_bytes"] for step in book["steps"]] == residue

    site = results.site_holding(sum(residue))
    assert (site["api"], site["live_steps"]) == ("aclrtMallocPhysical", ROUNDS)
    assert_calls(site, "halMemCreate", "rtMallocPhysical", "wake_up", "main")
    assert frame_of(site, "wake_up")["line"] == line

    virtual = report(lab, results, "virtual")
    (process,), (handles,) = virtual["processes"], virtual["handles"]
    assert (process["reserved_address_bytes"], process["mapped_bytes"]) == (SLOTS * SLOT, 0)
    assert (handles["site"], handles["unmapped_bytes"]) == (site["id"], sum(residue))
    assert handles["unmapped_at"].startswith("go_to_sleep ")


@pytest.fixture(
    scope="module",
    params=[("plain",), ("950", "--no-return-probes")],
    ids=["default", "exits-950"],
)
def variety(shared_lab, request):
    """A recording in which each kind of block has its own size."""
    hal, *flags = request.param
    tracer, job = shared_lab.launch(flags=flags, libraries=shared_lab.install("9.2", hal))
    job.do("wake", "remap", "retain", "fail-every-virtual-call")
    job.do(f"hold-physical 0 {6 * MIB}", f"hold-physical 2 {10 * MIB}")
    job.do(f"hold-physical 1 {12 * MIB}")
    left = {"imported_handles": job.do(f"import-handles {14 * MIB}")}
    left["ipc_mappings"] = job.do("open-ipc")
    job.do(f"register {PINNED} 5000", "unregister")
    job.do(f"register {MAPPED} 6000", "unregister")
    job.do(f"register {PINNED | MAPPED} 7000", "fail-to-unregister", "unregister")
    job.do(f"register {PINNED | MAPPED} 8000", "register-twice 9000", "register-blocks 10240")
    job.do("ask-host-with-config 11000", "ask-pool 12000", "churn-pool 3 13000")
    job.exit()
    return tracer.finish(), job.counts, left


@pytest.mark.host_only
class TestVariety:
    def test_books_equal_the_drivers(self, variety):
        results, counts, _ = variety
        # The driver never hears of the range that was only pinned.
        books = [
            dict(book, allocations=book["allocations"] + 1, frees=book["frees"] + 1)
            if book["device"] == "host"
            else book
            for book in counts["books"]
        ]
        results.assert_books_equal(dict(counts, books=books))
        results.assert_nothing_lost()
        assert results.events("OOM_DETAIL") == []

    def test_only_successful_mappings_are_recorded_in_their_true_order(self, variety):
        results, _, _ = variety
        calls = [row["Event Type"] for row in results.events("SYSTEM")]
        expected = ["MEM_RESERVE"] + ["MEM_MAP"] * SLOTS + ["MEM_UNMAP", "MEM_MAP"] * 2
        assert [call for call in calls if call.startswith("MEM_")] == expected

    def test_shared_memory_is_seen_once_in_every_form(self, shared_lab, variety):
        results, _, left = variety
        (process,) = report(shared_lab, results, "virtual")["processes"]
        assert {key: process[key] for key in left} == left

    def test_a_handle_has_the_side_module_and_pages_of_its_properties(self, variety):
        results, _, _ = variety
        rows = [block_of_size(results, size * MIB) for size in (6, 10, 12)]
        assert [row["Device Id"] for row in rows] == ["cpu", "cpu", "5"]
        assert {attributes(row)["owner"] for row in rows} == {"CANN@HCCL"}
        assert attributes(rows[2])["page_type"] == "huge"

    @pytest.mark.parametrize("size", [5000, 6000, 7000, 9000])
    def test_registered_memory_is_one_block(self, variety, size):
        results, _, _ = variety
        assert life_of(results, size) == ["MALLOC", "FREE"]
        assert block_of_size(results, size)["Event Type"] == "HOST_PINNED"

    def test_registered_memory_has_a_stack(self, variety):
        site = variety[0].site_holding(8000)
        assert (site["device"], site["api"]) == ("host", "aclrtHostRegisterV2")
        assert_calls(site, "halHostRegister", "register_with_acl", "main")

    def test_the_runtimes_pool_has_a_book_of_its_own(self, variety):
        results, counts, _ = variety
        book = device_book(results, counts["pid"], "rt_pool")
        figures = [book[key] for key in ("allocations", "frees", "failed", "live_bytes")]
        assert figures == [4, 3, 3, 12000]
        assert_calls(results.site_holding(12000), "rtMemPoolMallocAsync", "ask_pool")
        assert origin(results, 12000) == ("aclrtMemPoolMallocAsync", "12000")
        assert origin(results, 16 * MIB) == (None, None)

    def test_host_memory_from_a_configuration_is_named(self, variety):
        assert origin(variety[0], 11000) == ("aclrtMallocHostWithCfg", "11000")


@pytest.mark.host_only
@pytest.mark.parametrize("layout, hal", [("8.1", "protected"), ("8.5", "plain"), ("9.2", "950")])
def test_blocks_name_the_outermost_function_that_was_called(lab, layout, hal):
    tracer, job = lab.launch(libraries=lab.install(layout, hal))
    job.do("device 0", "hold 1 1000", "hold-pinned 2000", f"hold-without-huge-pages {3 * MIB - 1}")
    job.do("ask-rt 3072", "hold-for-collective 4096", f"ask-physical {4 * MIB}")
    # After a request that fails, the next block is of the very size that it asked the driver for.
    for layer, size in (("rt", 5120), ("hal", 6144)):
        assert job.do("capacity 0", f"ask-acl {size - 32}") == OUT_OF_MEMORY
        assert job.do(f"capacity {64 * MIB}", f"ask-{layer} {size}") == 0
    job.exit()
    results = tracer.finish()

    results.assert_books_equal(job.counts)
    expected = {
        1056: ("aclrtMalloc", "1000"),
        2016: ("aclrtMallocHost", "2000"),
        3 * MIB: ("aclrtMallocAlign32", str(3 * MIB - 1)),
        4 * MIB: ("aclrtMallocPhysical", str(4 * MIB)),
        3072: ("rtMalloc", None),
        4096: (None, None),
        5120: ("rtMalloc", None),
        6144: (None, None),
    }
    assert {size: origin(results, size) for size in expected} == expected
    runtimes = [attributes(row) for row in results.events("MALLOC") if "RUNTIME" in row["Attr"]]
    assert runtimes and not any("api" in block for block in runtimes)
    assert results.summary["notices"] == [], "what an older release lacks is no problem"


@pytest.mark.host_only
def test_acl_functions_are_named_without_stacks(lab):
    job = lab.job()
    tracer = lab.attach(job, flags=["--no-stacks"])
    job.do("ask-acl 1000", "ask-rt 1024", f"hold-without-huge-pages {3 * MIB}")
    job.exit()
    results = tracer.finish()

    assert origin(results, 1056) == ("aclrtMalloc", "1000")
    assert origin(results, 1024) == (None, None)
    assert origin(results, 3 * MIB) == ("aclrtMallocAlign32", str(3 * MIB))
