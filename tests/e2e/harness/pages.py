"""Made-up captures for the page, and the comparison of its tables with `report`."""

import json
from types import SimpleNamespace

from . import build

COUNTS = ("allocations", "freed", "persistent", "total_bytes", "persistent_bytes")
TALLY = ("pid", "layer", "library", *COUNTS)
COMPARED = {
    "details": (
        "scope",
        "pid",
        "layer",
        "library",
        "measure",
        "start",
        "end",
        "delta",
        "min",
        "max",
    ),
    "libraries": TALLY,
    "ranges": ("range", "from_ns", "to_ns", *TALLY),
    "persistent": ("time_ns", "pid", "tid", "layer", "address", "size", "library", "function"),
}


def made_up(lab, events, sites=30):
    """See tests/web/make_capture.c."""
    capture = lab.path / f"made{events}-{sites}.mslk"
    peak = lab.start(build.BUILD / "web-tests/make_capture", capture, events, sites).stdout.whole()
    page = lab.output("export", capture, "--format", "html", "-o", lab.path / "pages").strip()
    return SimpleNamespace(page=lab.path / page, capture=capture, peak=int(peak))


def reported(lab, source, *flags):
    document = json.loads(lab.output("report", source.capture, "--json", *flags))
    return document.get(flags[1]) or document.get("blocks", [])


def assert_equals_report(lab, browser, source, view, more_keys=()):
    """Rows that are all zeroes are of what began after the range, or of a range with no call."""

    def figures(rows):
        rows = (row for row in rows if row.get("max", 1) and row.get("allocations", 1))
        return sorted(
            (tuple(row[key] for key in (*COMPARED[view], *more_keys)) for row in rows), key=str
        )

    shown = figures(browser.table(view))
    assert shown, view
    assert shown == figures(reported(lab, source, *browser.command()))
