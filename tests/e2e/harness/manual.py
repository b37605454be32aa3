"""The commands in the manual's pages, and the output that they show."""

import re

from . import build

CHECKOUT = build.TESTS.parent
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
END_OF_OUTPUT = "\x1e"

# What differs from run to run.
VARYING = (r"(?<=pid )\d+", r"\b[0-9a-f]{16}\b", r"\b\d+\.\d (?:ms|s)\b")


def transcript(page):
    """Each command of the page's console blocks, with the text under it."""
    blocks = re.findall(r"^```console\n(.*?)^```", (CHECKOUT / page).read_text(), re.M | re.S)
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks), re.M)


def plain(text):
    for pattern in VARYING:
        text = re.sub(pattern, "#", text)
    return " ".join(text.split())


def assert_shows(output, shown):
    """`shown` is all of the output, but for cuts at each `...`, spacing and what varies."""
    pieces = [piece.strip() for piece in plain(shown).split("...")]
    pattern = ".*".join(map(re.escape, pieces))
    assert re.fullmatch(pattern, plain(output)), f"the page shows\n{shown}\nbut it is\n{output}"


def follow(lab, page, set_up=""):
    """Run the page's commands in one shell, in the lab, and return what each printed."""
    commands = transcript(page)
    assert commands
    # The tests are root already, and the real sudo would not find the program.
    script = ["exec 2>&1", 'sudo() { "$@"; }', f'PATH="{build.PROGRAM.parent}:$PATH"', set_up]
    for command, _ in commands:
        script += [command, f"status=$?; printf '{END_OF_OUTPUT}'; (exit $status)"]
    *outputs, _ = lab.start("bash", "-c", "\n".join(script)).stdout.whole().split(END_OF_OUTPUT)
    for (_, shown), output in zip(commands, outputs, strict=True):
        assert_shows(output, shown)
    return outputs
