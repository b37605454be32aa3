"""The manual's commands work, print what it shows, and its links lead somewhere."""

import re
import shlex
import shutil

import pytest

from harness import build, manual

pytestmark = pytest.mark.host_only

WALKTHROUGH_JOB = build.TESTS / "workloads/walkthrough/train.py"


def line_of(source, text):
    (number,) = [n for n, line in enumerate(source.read_text().splitlines(), 1) if text in line]
    return f"{source.name}:{number}"


@pytest.fixture
def readers_lab(lab):
    shutil.copytree(build.BUILD / "walkthrough", lab.path, dirs_exist_ok=True)
    return lab


def test_the_walkthrough_leads_to_the_line_at_fault(readers_lab):
    outputs = manual.follow(readers_lab, "docs/walkthrough.md")

    leaks = set(re.findall(r"LEAK: (\S+)", "".join(outputs)))
    assert leaks == {line_of(WALKTHROUGH_JOB, "scores = ")}


def test_the_checklist_holds_on_the_stand_ins(readers_lab):
    (set_up, _), *_ = manual.transcript("docs/walkthrough.md")
    outputs = manual.follow(readers_lab, "docs/first-npu.md", set_up)

    leaks = set(re.findall(r"LEAK: (\S+)", "".join(outputs)))
    assert leaks == {line_of(manual.CHECKOUT / "examples/npu_check.py", "# the leak")}

    sent = readers_lab.folder("sent")
    shutil.unpack_archive(readers_lab.path / "first-npu.tar.gz", sent)
    for run in "books", "attached", "oom":
        assert "LEAK: npu_check.py" in readers_lab.output(
            "report", sent / run / "latest/capture.mslk"
        )


@pytest.mark.parametrize("page", ["README.md", "docs/diagnosis.md"])
def test_the_demo_prints_the_finding_that_is_shown(lab, page):
    shown = re.search(r"^    Findings\n(    .*\n|\n)+", (manual.CHECKOUT / page).read_text(), re.M)
    tracer = lab.tracer("--", lab.workload("train"), libraries=lab.libraries)
    tracer.finish()

    manual.assert_shows(tracer.child.stderr.whole(), f"... {shown[0]} ...")
    assert line_of(build.TESTS / "workloads/train.c", "Align32(&loss") in shown[0]


def commands_in(page):
    """The words of each command that a page gives, up to a pipe."""
    pattern = r"(?:^ {4,}|^\$ |`|^(?=sudo|\S+ (?:report|compare)))(?:sudo )?msleaks-bpf ([^`\n]*)"
    for line in re.findall(pattern, page.read_text(), re.M):
        line = re.sub(r"\bPID\b|\$job", "1", re.split(r" (?:\||2?>) | \[", line)[0])
        yield shlex.split(line, comments=True)


def test_every_command_that_is_shown_parses(unprivileged_lab):
    commands = {tuple(words) for page in manual.PAGES for words in commands_in(page)}

    assert len(commands) > 50
    for words in commands:
        # With --help, every option and value is checked and nothing is done.
        at = 0 if words[0].startswith("-") else 1
        unprivileged_lab.output(*words[:at], "--help", *words[at:])


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere_and_some_link_to_every_page():
    broken, listed = [], set()
    for page in manual.PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or anchor and anchor not in anchors_of(target):
                broken.append(f"{page.name}: {path}#{anchor}")
            if target != page:
                listed.add(target)

    assert broken == []
    assert [page.name for page in manual.PAGES[1:] if page not in listed] == []
