"""`make test-page-scale`: the page of 10 million events. It is timed, so CI leaves it out."""

from contextlib import closing

import pytest

from harness.browser import Browser
from harness.pages import assert_equals_report, made_up

EVENTS = 10_000_000
MOST_BYTES = 20_000_000
MOST_MILLISECONDS = 3000


@pytest.mark.parametrize("stacks", [200, 20_000])
def test_ten_million_events(unprivileged_lab, stacks):
    source = made_up(unprivileged_lab, EVENTS, stacks)
    size = source.page.stat().st_size

    with closing(Browser(unprivileged_lab)) as browser:
        milliseconds = browser.open(source.page, "everyProcess=true&book=0")
        (summarised,) = browser.texts("#summarised")
        print(f"\n{stacks} stacks: {size:,} bytes, drawn in {milliseconds:.0f} ms. {summarised}")
        assert browser.legend()["total"] == source.peak
        browser.do("drag", 0.2, 0.7)
        assert_equals_report(unprivileged_lab, browser, source, "libraries")
        for tab in browser.do("attributes", "[role=tab]", "data-tab"):
            browser.do("click", f"[data-tab={tab}]")
    assert "snap to" in summarised
    assert size < MOST_BYTES
    assert milliseconds < MOST_MILLISECONDS
