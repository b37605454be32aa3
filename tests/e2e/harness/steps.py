"""Reading steps and ranges from what a run wrote."""

import json


def allocated_by_step(summary):
    (book,) = summary["books"]
    return {row["step"]: row["allocated_bytes"] for row in book["steps"]}


def ranges_of(results):
    """The message of each mstx range, all of which must have ended."""
    starts = results.events("MSTX", "Range_start")
    assert len(results.events("MSTX", "Range_end")) == len(starts)
    return [None if row["Name"] in ("", "N/A") else row["Name"] for row in starts]


def slices(trace):
    return [event for event in trace if event.get("ph") == "X"]


def report(lab, results, *flags):
    return lab.output("report", results.folder, *flags)


def report_json(lab, results, *flags):
    return json.loads(report(lab, results, "--json", *flags))
