"""The HTML page, driven in Chromium. Its numbers are judged by `report` and by the workloads."""

import json
import os
import re
import shutil
from contextlib import closing
from types import SimpleNamespace

import pytest

from harness import build
from harness.browser import Browser
from harness.child import poll
from harness.host import heap_job
from harness.pages import COMPARED, assert_equals_report, made_up
from harness.pools import pool_libraries
from harness.work import Work

pytestmark = pytest.mark.host_only

MIB = 1 << 20
HOSTILE = b"<b id=injected>\"'&amp;<!--<script>alert(1)\xff"
HOSTILE_MARK = b"</script>" + HOSTILE


@pytest.fixture(scope="module")
def browser(shared_lab):
    with closing(Browser(shared_lab)) as browser:
        yield browser


def recorded(results):
    return SimpleNamespace(
        page=results.latest / "report.html", capture=results.folder, summary=results.summary
    )


@pytest.fixture(scope="module")
def demo(shared_lab):
    train = shared_lab.workload("train")
    tracer = shared_lab.tracer("--source", "--", train, libraries=shared_lab.libraries)
    return recorded(tracer.finish())


def leaking_line():
    lines = (build.TESTS / "workloads/train.c").read_text().splitlines()
    return next((n, line.strip()) for n, line in enumerate(lines, start=1) if "(&loss," in line)


def test_a_dragged_range_and_its_markers_give_the_reports_numbers(shared_lab, browser, demo):
    steps = max((book["steps"] for book in demo.summary["books"]), key=len)
    browser.open(
        demo.page, f"everyProcess=true&zoom={steps[0]['start_ns']},{steps[-1]['start_ns']}"
    )
    browser.do("drag", 0.02, 0.98)
    for share in (0.3, 0.5, 0.7, 0.5):
        browser.do("double-click-chart", share)

    for view in COMPARED:
        assert_equals_report(shared_lab, browser, demo, view)
        assert "--from" in browser.command()
    browser.do("click", "[data-tab=ranges]")
    assert len(browser.command()[-1].split(",")) == 2, "the second double click removes a marker"


def test_a_finding_leads_to_its_site_stack_and_source(browser, demo):
    number, text = leaking_line()
    browser.open(demo.page, "tab=details")
    assert browser.texts(".finding summary") == [f["text"] for f in demo.summary["findings"]]
    browser.do("click", ".finding .link")

    leak, *others = browser.do("table", "sites")
    assert (leak["line"], leak["verdict"]) == (f"record_loss train.c:{number}", "leak")
    assert (leak["live"], leak["growth"]) == (80 * MIB, 4 * MIB)
    assert browser.texts(".inspector .lines b")[0].strip() == text
    assert browser.legend()["total"] == 172 * MIB

    browser.do("click", "table[data-name=sites] tbody tr:nth-child(2)")
    assert browser.texts(".inspector h3") == [others[0]["line"]]
    assert {"load_model", "main"} <= set(browser.texts(".inspector .function"))
    browser.do("fill", "input[name=filter]", "record_LOSS")
    assert browser.do("table", "sites") == [leak]
    assert not {"Segments", "Ranks", "Unreachable", "API calls"} & set(browser.texts("[role=tab]"))


def test_the_keyboard_selects_a_step_and_the_url_keeps_it(browser, demo):
    def flame():
        return int(*browser.do("attributes", ".flame", "data-value"))

    browser.open(demo.page, "tab=flame")
    assert flame() == 172 * MIB
    browser.do("fill", "input[name=search]", "record_loss")
    assert f"{100 * 80 / 172:.1f}%" in browser.texts(".status")[0]
    browser.do("click", "h1")
    for key in "]]]z":
        browser.do("press", key)
    assert flame() == 4 * MIB

    browser.open(demo.page, browser.fragment_with("zoom"))
    assert flame() == 4 * MIB
    browser.do("press", "Escape")
    browser.do("press", "p")
    assert browser.texts("[aria-label=Moment] [aria-pressed=true]") == ["At the cursor"]
    assert flame() == 172 * MIB
    browser.do("click", "[data-value=end]")
    assert flame() == 80 * MIB
    browser.do("click", ".flame g[name^=record_loss]")
    assert any(label.startswith("record_loss") for label in browser.texts(".flame div"))
    browser.open(demo.page, "range=9,x&zoom=5,5&site=999&book=-1&markers=1e99&tab=no&frames=no")
    assert browser.legend()["total"] == 172 * MIB


def test_source_lines_and_instructions_are_linked(browser, demo):
    number, text = leaking_line()
    browser.open(demo.page)
    (line,) = [row for row in browser.table("hotspots") if row["number"] == number]
    assert (line["text"].strip(), line["allocations"], line["live_bytes"]) == (text, 20, 80 * MIB)
    browser.do("click", f"table[data-name=hotspots] td[data-key=number][data-value='{number}']")
    picked = "table[data-name=instructions] .picked [data-key=bytes]"
    assert browser.do("attributes", picked, "data-value") == [str(80 * MIB)]


def test_a_small_capture_is_exact_at_any_time(shared_lab, browser):
    """It has partly unmapped mappings, events on the ends of the range, and 64-bit addresses."""
    source = made_up(shared_lab, 4000)
    browser.open(source.page, "everyProcess=true&range=9000000,13000000&markers=9010000,11000001")
    assert browser.texts("#summarised") == []
    for view in COMPARED:
        assert_equals_report(shared_lab, browser, source, view)
    assert browser.command()[2:] == ["--from", "0.009s", "--to", "0.013s"]
    assert [row["rank"] for row in browser.table("ranks")] == [0, 1, 2, 3]


def test_a_large_capture_is_summarised_and_stays_exact(shared_lab, browser):
    source = made_up(shared_lab, 900_000)
    browser.open(source.page, "everyProcess=true&book=0")
    assert re.search(r"snap to [\d,]+ instants.*Only 50,000 blocks", *browser.texts("#summarised"))
    assert browser.legend()["total"] == source.peak
    browser.do("drag", 0.2, 0.7)
    browser.do("double-click-chart", 0.5)
    for view in ("details", "libraries", "ranges"):
        assert_equals_report(shared_lab, browser, source, view)


def test_libraries_follow_their_charts_and_leaks_are_listed(shared_lab, browser):
    job = heap_job(shared_lab)
    tracer = shared_lab.attach(job, flags=["--reachability"])
    job.do("operators", "lose 5000", "lose 600000")
    source = recorded(tracer.stop())
    browser.open(source.page, "everyProcess=true")

    assert {5000, 600000} <= {row["size"] for row in browser.table("leaks")}
    assert_equals_report(shared_lab, browser, source, "persistent", more_keys=["leak"])
    first = browser.table("persistent")[0]
    browser.do("double-click", "table[data-name=persistent] tbody tr")
    assert f"markers={first['time_ns']}&" in browser.fragment_with("markers")

    browser.table("libraries")
    orders = []
    for _ in range(2):
        browser.do("click", "table[data-name=libraries] th[data-key=library] button")
        orders.append([row["library"] for row in browser.do("table", "libraries")])
        assert browser.do("attributes", ".library-charts .chart", "data-library") == orders[-1]
    assert orders[0] == orders[1][::-1] != orders[1]
    browser.do("click", "table[data-name=libraries] tbody tr:last-child")
    assert browser.do("attributes", ".chart.picked", "data-library") == orders[1][-1:]
    browser.do("click", ".library-charts h3")
    picked = browser.do("attributes", "tr.picked [data-key=library]", "title")
    assert picked == orders[1][:1]
    assert os.readlink(f"/proc/{job.pid}/exe") in [row["name"] for row in browser.table("maps")]


def test_the_segment_map_shows_what_pins_a_pool(shared_lab, browser):
    """Each 20 MiB segment is left with small tensors only."""
    commands = ["activation 9000000", "tensor 1500000"] * 8 + ["free 1 2", "weight 41943040"]
    libraries = pool_libraries(shared_lab)
    tracer = shared_lab.tracer("--", shared_lab.workload("pool"), *commands, libraries=libraries)
    source = recorded(tracer.finish())
    browser.open(source.page, "tab=segments")
    view = json.loads(
        shared_lab.output("report", source.capture, "--view", "fragmentation", "--json")
    )

    pins = [(pin["pinned_bytes"], pin["blocks"]) for pin in view["pins"]]
    assert pins and [(pin["pinned"], pin["blocks"]) for pin in browser.do("table", "pins")] == pins
    assert len(browser.texts(".segments figure")) == len(view["segments"])
    browser.do("click", ".segments .pin")
    assert "make_tensor" in browser.texts(".inspector .function")


def test_timed_calls_have_a_table(shared_lab, browser):
    work = Work(shared_lab, "api_calls", "api/libhccl.so").attach_after(flags=["--api"])
    work.do("step", "step")
    source = recorded(work.finish().results)
    browser.open(source.page)
    keys = ("name", "calls", "total_ns", "p99_ns")
    shown = [[row[key] for key in keys] for row in browser.table("api")]
    assert shown and sorted(shown) == sorted([r[k] for k in keys] for r in source.summary["api"])


def test_hostile_marks_paths_and_symbols_show_as_text(shared_lab, browser):
    folder = shared_lab.folder("<") / "script>"
    folder.mkdir()
    program = folder / HOSTILE.decode(errors="surrogateescape")
    rename = "keep_directly=" + HOSTILE_MARK.decode(errors="surrogateescape")
    objcopy = shared_lab.start(
        "objcopy", "-g", "--redefine-sym", rename, shared_lab.workload("job"), program
    )
    assert objcopy.wait() == 0, objcopy.stderr.whole()
    tracer = shared_lab.tracer("--", program, libraries=shared_lab.libraries)
    job = tracer.launched_job()
    job.do(f"mark-bytes {HOSTILE_MARK.hex()}", f"keep {64 * MIB}")
    job.exit()
    source = recorded(tracer.finish())
    name, mark = (text.decode(errors="replace") for text in (HOSTILE, HOSTILE_MARK))
    browser.open(source.page)

    assert mark in browser.texts(".inspector .function")
    assert f"{folder}/{name}" in browser.do("attributes", ".inspector .binary", "title")
    browser.do("click", "[data-tab=ranges]")
    assert browser.texts("table[data-name=marks] td[data-key=text]") == [mark]
    browser.do("click", "[data-tab=flame]")
    browser.do("hover", ".flame g[name*=injected] rect")
    assert "<b id=injected>" in browser.texts(".status")[0]
    assert any("<b id=injected>" in title for title in browser.texts(".flame title"))
    for tab in browser.do("attributes", "[role=tab]", "data-tab"):
        browser.do("click", f"[data-tab={tab}]")
        assert browser.texts("#injected") == []


def test_no_tab_is_wider_than_a_laptop(browser, demo):
    browser.open(demo.page)
    browser.do("resize", 1180, 700)
    poll(lambda: browser.do("evaluate", "document.body.scrollWidth <= 1180"), "the charts to fit")
    for tab in browser.do("attributes", "[role=tab]", "data-tab"):
        browser.do("click", f"[data-tab={tab}]")
        assert browser.do("evaluate", "document.body.scrollWidth") <= 1180, tab


def test_the_policy_refuses_requests_and_html(browser, demo):
    browser.open(demo.page)
    for attempt in ("fetch('data:,')", "document.body.insertAdjacentHTML('beforeend', '<i>')"):
        with pytest.raises(AssertionError, match="Content Security Policy|TrustedHTML"):
            browser.do("evaluate", attempt)
    browser.forget_problems()


def test_a_page_that_is_cut_short_says_so(shared_lab, browser, demo):
    cut = shared_lab.path / "cut.html"
    cut.write_bytes(demo.page.read_bytes()[:-500] + b"</script>")
    browser.open(cut)
    assert "could not be read" in browser.texts(".notice")[0]


def test_a_comparison_has_a_differential_flame_graph(shared_lab, browser, demo):
    """Each step keeps 4 MiB."""
    base = shutil.copy(demo.capture / "latest/capture.mslk", shared_lab.path / "base.mslk")
    folder = shared_lab.path / "compared"
    shared_lab.output("compare", f"{base}@1-2", f"{demo.capture}@1-5", "-o", folder)
    (page,) = folder.glob("compare/memory_compare_*.html")
    browser.open(page, "flame=end")

    (site,) = browser.do("table", "sites")
    assert (site["line"], site["live_change"]) == (
        f"record_loss train.c:{leaking_line()[0]}",
        12 * MIB,
    )
    assert browser.do("attributes", ".flame", "data-change") == [str(12 * MIB)]
    assert "record_loss" in browser.texts(".inspector .function")
