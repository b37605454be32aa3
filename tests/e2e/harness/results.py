"""What a run wrote, and the comparison with a workload's own counts."""

import csv
import json
import re
from functools import cached_property

FIGURES = ("device", "allocations", "frees", "failed", "live_blocks", "live_bytes", "peak_bytes")


def attributes(row):
    """The Attr column as a dictionary of strings."""
    return dict(re.findall(r"(\w+):([^,}]*)", row["Attr"]))


def functions(site):
    return [frame["function"] for frame in site["native"]]


def frame_of(site, function):
    assert function in functions(site)
    return site["native"][functions(site).index(function)]


def assert_calls(site, *names):
    """The stack has these functions in this order, innermost first, perhaps among others."""
    assert [name for name in functions(site) if name in names] == list(names), functions(site)


class Results:
    def __init__(self, folder, child):
        self.folder = folder
        self.latest = folder / "latest"
        self.child = child

    @cached_property
    def summary(self):
        return json.loads((self.latest / "summary.json").read_bytes())

    @cached_property
    def rows(self):
        with open(self.latest / "leaks_dump.csv", newline="", encoding="utf-8") as stream:
            return list(csv.DictReader(stream, strict=True))

    def events(self, event, event_type=None):
        return [
            row
            for row in self.rows
            if row["Event"] == event and event_type in (None, row["Event Type"])
        ]

    def trace(self, name):
        return json.loads((self.latest / f"{name}_trace.json").read_bytes())

    def books(self, pid, layer="hal"):
        return [b for b in self.summary["books"] if (b["pid"], b["layer"]) == (pid, layer)]

    def site_holding(self, live_bytes, pid=None):
        """Tests tell sites apart by giving each its own size."""
        sites = [s for s in self.summary["sites"] if pid in (None, s["pid"])]
        found = [site for site in sites if site["live_bytes"] == live_bytes]
        assert len(found) == 1, f"{live_bytes} among {[site['live_bytes'] for site in sites]}"
        return found[0]

    def assert_nothing_lost(self):
        assert self.summary["lost"] == {"events": 0, "stacks": 0}
        assert self.summary["complete"] is True

    def assert_books_equal(self, counts):
        """`counts` is a workload's reply. A tracer cannot know an unmatched free's device."""
        assert counts["books"], "the workload did nothing"
        ours = self.books(counts["pid"])
        theirs = [
            dict(book, failed=book["failed_allocations"] + book["failed_frees"])
            for book in counts["books"]
        ]

        def table(books):
            rows = [{key: book[key] for key in FIGURES} for book in books]
            used = (row for row in rows if row["allocations"] or row["failed"])
            return sorted(used, key=lambda row: str(row["device"]))

        def unmatched(books):
            return sum(book["unmatched_frees"] for book in books)

        assert table(ours) == table(theirs)
        assert unmatched(ours) == unmatched(theirs)
