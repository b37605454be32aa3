"""The HTML page in headless Chromium: see tests/web/drive.js."""

import json
import os
import shutil

import pytest

from . import build
from .child import poll


def start_script(lab, name, *arguments):
    node = os.environ.get("MSLEAKS_NODE") or shutil.which("node")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not node or not chromium:
        pytest.skip("NOT TESTED: this needs Node.js and Chromium; run `make deps`")
    home = {"HOME": str(lab.path), "TMPDIR": str(lab.path)}
    return lab.start(node, build.TESTS / "web" / name, chromium, *arguments, environment=home)


class Browser:
    """Any command fails if the page has logged an error or made a request."""

    def __init__(self, lab):
        self.child = start_script(lab, "drive.js")

    def close(self):
        self.do("quit")
        self.child.wait()

    def do(self, *command):
        self.child.type(json.dumps(command) + "\n")
        answer = json.loads(self.child.stdout.expect(r"^.*\n"))
        assert answer["problems"] == [], command
        return answer["result"]

    def forget_problems(self):
        """For a test that has caused some on purpose, which can be reported late."""
        self.child.type('["leave"]\n')
        self.child.stdout.expect(r"^.*\n")

    def open(self, path, fragment=""):
        return self.do("open", f"{path.resolve().as_uri()}#{fragment}")

    def fragment_with(self, key):
        """The URL is written a moment after a change."""
        poll(lambda: f"{key}=" in self.do("evaluate", "location.hash"), f"{key} in the URL")
        return self.do("evaluate", "location.hash")[1:]

    def table(self, name):
        """Opens the tab of that name first."""
        self.do("click", f"[data-tab={name}]")
        return self.do("table", name)

    def texts(self, selector):
        return self.do("texts", selector)

    def command(self):
        """The flags of the `report` that the open tab says it equals."""
        (text,) = self.texts("code.command")
        return text.split()[1:]

    def legend(self):
        """The figures of the first chart, by their labels."""
        keys = "#timelines > :first-child .key"
        values = self.do("attributes", f"{keys} b", "data-value")
        return dict(zip(self.texts(f"{keys} span"), map(json.loads, values)))
