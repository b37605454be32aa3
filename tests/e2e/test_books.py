"""The books equal the HAL's own counts."""

import pytest

from harness.results import attributes, functions

MIB = 1 << 20
THREADS, ROUNDS = 16, 60


@pytest.mark.parametrize("layout, hal", [("8.1", "plain"), ("8.5", "protected"), ("9.2", "950")])
def test_every_layout_and_hal(lab, layout, hal, route):
    libraries = lab.install(layout, hal)
    tracer, job = lab.launch(flags=route, libraries=f"{libraries}:{libraries / 'devlib'}")
    job.do("init", "device 0", "hold 5 1000", "release 2", "churn 10 4096", "hold-pinned 1000")
    job.do("run-out-of-memory", "fail-to-free", "keep 12288")
    launches = job.do("launch-in-every-way")
    job.do("finalize")
    job.exit()
    results = tracer.finish()

    results.assert_books_equal(job.counts)
    results.assert_nothing_lost()
    system = [row["Event Type"] for row in results.events("SYSTEM")]
    assert [kind for kind in system if kind.startswith("ACL_")] == ["ACL_INIT", "ACL_FINI"]
    assert len(results.events("KERNEL_LAUNCH")) == launches

    # In 8.5 and later the public acl function is a jump, and leaves no frame.
    acl_function, acl_library = {
        "8.1": ("aclrtMallocAlign32", "libascendcl.so"),
        "8.5": ("aclrtMallocAlign32Impl", "libacl_rt_impl.so"),
        "9.2": ("aclrtMallocAlign32Impl", "libruntime.so"),
    }[layout]
    frames = [(f["function"], f["module"]) for f in results.site_holding(12288)["native"]]
    assert [frame for frame in frames if frame[0]][:4] == [
        ("halMemAlloc", "libascend_hal.so"),
        ("rtMalloc", "libruntime.so"),
        (acl_function, acl_library),
        ("keep_directly", "job"),
    ]


def test_threads_that_free_each_others_blocks_leak_nothing(lab, route):
    tracer, job = lab.launch(flags=route)
    job.do(f"swap {THREADS} {ROUNDS}")
    # A probe sees a free early and an allocation late, so only a quiet peak can be exact.
    job.do(f"churn 1 {MIB}")
    job.exit()
    results = tracer.finish()

    results.assert_books_equal(job.counts)
    assert results.summary["complete"] is True
    assert [site for site in results.summary["sites"] if site["live_blocks"]] == []

    allocator = {attributes(r)["allocation_id"]: r["Thread Id"] for r in results.events("MALLOC")}
    frees = results.events("FREE")
    assert len(set(allocator.values())) == THREADS + 1
    assert any(allocator[attributes(r)["allocation_id"]] != r["Thread Id"] for r in frees)
    assert len({row["Ptr"] for row in frees}) < len(frees) / 10, "addresses were not reused"


@pytest.mark.host_only
def test_threads_at_full_speed(lab):
    tracer, job = lab.launch(flags=["--format", "none"])
    job.do(f"swap {THREADS} 3000", f"churn 1 {MIB}")
    job.exit()
    results = tracer.finish()

    results.assert_books_equal(job.counts)
    assert results.summary["complete"] is True


@pytest.fixture(scope="module")
def variety(shared_lab):
    """A recording with one block of each kind, each of its own size."""
    tracer, job = shared_lab.launch()
    job.do("visible-devices 4,6", "device 1", "hold 1 1000", f"hold 1 {4 * MIB}")
    job.do("hold-pinned 2048", "hold-pinned-uva 3072", "hold-for-collective 5120")
    job.do(f"hold-giant-pages {1024 * MIB}", f"hold-without-huge-pages {3 * MIB}")
    job.do("run-out-of-memory", f"cycle-physical {2 * MIB}")
    job.do("hold 1 6112", "fail-to-free", "hold 1 7136", "fail-to-free", "release 1")
    job.exit()
    return tracer.finish(), job.counts


def rows_of_size(results, size):
    rows = (row for row in results.rows if row["Event"] in ("MALLOC", "FREE"))
    return [row for row in rows if attributes(row).get("size") == str(size)]


def test_every_kind_of_block_is_counted(variety):
    results, counts = variety
    results.assert_books_equal(counts)
    results.assert_nothing_lost()


def test_devices_have_the_drivers_ids_and_sizes_include_padding(variety):
    results, _ = variety
    assert [row["Device Id"] for row in rows_of_size(results, 1056)] == ["6"]


@pytest.mark.parametrize("size", [2048, 3072], ids=["host", "host-uva"])
def test_pinned_memory_is_on_the_host(variety, size):
    results, _ = variety
    assert results.site_holding(size)["device"] == "host"
    assert [row["Device Id"] for row in rows_of_size(results, size)] == ["cpu"]


@pytest.mark.parametrize(
    "size, page_type",
    [(1056, "normal"), (4 * MIB + 32, "huge"), (1024 * MIB, "giant"), (3 * MIB, "normal")],
    ids=["normal", "huge", "giant", "retried-without-huge-pages"],
)
def test_page_type(variety, size, page_type):
    results, _ = variety
    assert [attributes(row)["page_type"] for row in rows_of_size(results, size)] == [page_type]


@pytest.mark.parametrize("size, owner", [(3 * MIB, "APP"), (5120, "HCCL"), (2 * MIB, "RUNTIME")])
def test_sites_name_the_module_that_they_allocate_for(variety, size, owner):
    results, _ = variety
    assert results.site_holding(size)["owner"] == owner


def test_a_block_from_below_acl_has_no_acl_frame(variety):
    results, _ = variety
    named = [name for name in functions(results.site_holding(5120)) if name]
    assert named[:3] == ["halMemAlloc", "rtMalloc", "hold_for_collective"]


def test_a_failed_allocation_makes_no_block(variety):
    results, counts = variety
    assert len(results.events("MALLOC")) == sum(book["allocations"] for book in counts["books"])
    assert not [row for row in results.rows if "dead00" in row["Ptr"]]


def test_a_failed_free_keeps_its_block(variety):
    results, _ = variety
    assert [row["Event"] for row in rows_of_size(results, 6144)] == ["MALLOC"]
    assert [row["Event"] for row in rows_of_size(results, 7168)] == ["MALLOC", "FREE"]


@pytest.mark.parametrize("choice, devices", [("1", [1]), ("0,host", [0, "host"])])
def test_device_option(lab, choice, devices):
    tracer, job = lab.launch(flags=["--device", choice])
    job.do("device 0", "hold 3 1000", "device 1", "hold 4 2000", "hold-pinned 4096")
    job.do("hold-pinned 4096", "release 7")
    job.exit()
    results = tracer.finish()

    chosen = [book for book in job.counts["books"] if book["device"] in devices]
    results.assert_books_equal(dict(job.counts, books=chosen))
    assert {site["device"] for site in results.summary["sites"]} == set(devices)
    in_csv = {row["Device Id"] for row in results.events("MALLOC") + results.events("FREE")}
    assert in_csv == {str(device).replace("host", "cpu") for device in devices}
