"""The man page and the completion keep up with the program's own help."""

import re

import pytest

from harness import build
from harness.child import output_of

CHECKOUT = build.TESTS.parent
pytestmark = pytest.mark.host_only


def commands():
    return re.findall(r"^  msleaks-bpf \[?(\w+)", output_of(build.PROGRAM, "--help"), re.M)


def options_of(command):
    return set(
        re.findall(r"^ +(?:-\w, )?(--[a-z-]+)", output_of(build.PROGRAM, command, "-h"), re.M)
    )


def complete(*words):
    script = """
        source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _msleaks_bpf "$1"; echo "${COMPREPLY[@]}"
    """
    return output_of(
        "bash", "-c", script, CHECKOUT / "scripts/completion.bash", build.PROGRAM, *words
    ).split()


def test_the_man_page_has_every_option_and_no_other():
    page = (CHECKOUT / "docs/msleaks-bpf.1").read_text().replace("\\-", "-")

    assert set(re.findall(r"--[a-z][a-z-]+", page)) == set().union(*map(options_of, commands()))


def test_completion_offers_each_command_and_its_options():
    assert complete("") == commands()
    for command in commands():
        assert set(complete(command, "--")) == options_of(command)
    assert complete("report", "--view", "fr") == ["fragmentation"]
    assert complete("export", "--format", "c") == ["csv"]
    assert complete("report", "--layer", "pta") == ["pta", "pta_workspace"]


def test_the_version_names_the_commit_and_the_capture_format():
    version = output_of(build.PROGRAM, "--version")

    assert re.fullmatch(
        r"msleaks-bpf [\d.]+ \(commit \w+, capture format \d+\)\nback end: .+\n", version
    )
