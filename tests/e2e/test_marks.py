"""Marks, ranges, steps and kernel launches."""

import pytest

HOSTILE = {
    "quotes": b'a "quoted", comma\'d \\ backslash',
    "lines": b"one\ntwo\r\nthree",
    "escapes": b"\x1b[2J\x1b]0;title\x07 %s%n",
    "formula": b"=1+2",
    "unicode": "\u8bad\u7ec3 \U0001f680".encode(),
    "invalid": b"bad \xff\xfe\xc3",
    "long": b"x" * 5000,
}


def names(results, event_type):
    return [row["Name"] for row in results.events("MSTX", event_type)]


@pytest.mark.parametrize("call, event_type", [("mark", "Mark"), ("start-range", "Range_start")])
def test_the_first_call_is_counted_once_and_a_repeat_again(lab, route, call, event_type):
    """The library's set-up enters the first function twice."""
    tracer, job = lab.launch(flags=route)
    job.do(f"{call} same", f"{call} same")
    job.exit()

    assert [row["Event Type"] for row in tracer.finish().events("MSTX")] == [event_type] * 2


@pytest.fixture(scope="module")
def messages(shared_lab):
    """The results, and each message as the CSV and the trace have it."""
    tracer, job = shared_lab.launch()
    job.do("device 0", "mark-untouched-constant")
    job.do(*(f"mark-bytes {message.hex()}" for message in HOSTILE.values()), "mark-null")
    job.exit()
    results = tracer.finish()
    keys = ["constant", *HOSTILE, "null"]
    in_csv = names(results, "Mark")
    marks = [event for event in results.trace("npu0") if event.get("name") == "mstx_mark"]
    in_trace = [event.get("args", {}).get("message") for event in marks]
    assert len(in_csv) == len(in_trace) == len(keys)
    return results, dict(zip(keys, in_csv)), dict(zip(keys, in_trace))


def test_a_constant_message_on_an_untouched_page_is_read_from_the_file(messages):
    _, in_csv, in_trace = messages
    assert in_csv["constant"] == in_trace["constant"] == "a constant that nobody has read"


@pytest.mark.parametrize("key", ["quotes", "unicode"])
def test_awkward_text_survives(messages, key):
    _, in_csv, in_trace = messages
    assert in_csv[key] == in_trace[key] == HOSTILE[key].decode()


def test_line_breaks_and_invalid_or_long_text_spoil_only_themselves(messages):
    _, in_csv, in_trace = messages
    for texts in (in_csv, in_trace):
        assert texts["lines"].startswith("one") and texts["lines"].endswith("three")
        assert texts["invalid"].startswith("bad ")
        assert texts["long"].startswith("x" * 200)


def test_text_cannot_command_a_spreadsheet_or_a_terminal(messages):
    results, in_csv, in_trace = messages
    assert in_trace["formula"] == "=1+2"
    assert not in_csv["formula"].startswith("=")
    assert "\x1b" not in results.child.stderr.whole()


@pytest.fixture(scope="module")
def steps(shared_lab):
    tracer, job = shared_lab.launch()
    job.do("device 0", "mark step start")
    job.do("start-range step start", "start-range forward", "end-range", "end-range")
    job.do("start-range step start, or is it", "end-range")
    launches = job.do("start-range step start", "launch-in-every-way")
    job.do("start-range step start", "end-range")
    job.exit()
    return tracer.finish(), launches


def test_only_a_range_with_the_exact_message_is_a_step(steps):
    results, _ = steps
    assert results.summary["steps"] == {"source": "mstx", "count": 3}


def test_ends_pair_with_starts_although_every_id_is_zero(steps):
    results, _ = steps
    assert names(results, "Range_end") == [f"Range end from id {n}" for n in (2, 1, 3, 5)]


def test_a_new_step_closes_one_left_open(steps):
    results, _ = steps
    bars = [e for e in results.trace("npu0") if e.get("ph") == "X" and e["name"].startswith("step")]
    assert [bar["name"] for bar in bars] == ["step 1", "step 2", "step 3"]
    assert bars[1]["ts"] + bars[1]["dur"] == pytest.approx(bars[2]["ts"], abs=1)


def test_each_launch_is_counted_once(steps):
    """rtKernelLaunchEx calls rtKernelLaunchFwk."""
    results, launches = steps
    rows = results.events("KERNEL_LAUNCH")
    assert len(rows) == launches
    assert "Gather" in [row["Name"] for row in rows]
