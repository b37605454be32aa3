"""The hot-spot map of a capture: its lines, their calls, and the files that --source takes."""

import os
import re
import shutil
import subprocess

import pytest

from harness import build
from harness.hotspots import file_of, json_of, line_marked, record, text_of
from harness.lab import AS_NOBODY, NOBODY
from harness.pythons import SCRIPTS, Python

host_only = pytest.mark.host_only
MIB = 1 << 20
RELATIVE = "tests/workloads/hotspots/hot_lines.c"
SOURCE = build.TESTS.parent / RELATIVE
SCRIPT = SCRIPTS / "named_files.py"
SECRET = "only-root-may-read-this\n" * 5
DENIED = "may not be read by the traced user"
GROUP = 4242

# Allocations, bytes and live bytes, by the workload's loops.
EXPECTED = {
    "inlined": (2, 4 * MIB, 4 * MIB),
    "recursion": (3, 12 * MIB, 0),
    "pointer": (3, 12 * MIB, 0),
    "outer": (3, 12 * MIB, 0),
    "first copy": (1, 2 * MIB, 2 * MIB),
    "second copy": (1, 2 * MIB, 2 * MIB),
    "everything": (6, 22 * MIB, 10 * MIB),
}


def figures(row):
    return row["allocations"], row["bytes"], row["live_bytes"]


def by_number(file):
    return {line["line"]: line for line in file["lines"]}


def write(path, text, mode=0o644, group=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.chown(path, 0, group)
    path.chmod(mode)
    return path


def record_native(lab, *flags, name="hot_lines"):
    write(lab.path / RELATIVE, SOURCE.read_text())
    write(lab.path / "secret.c", SECRET, 0o600)
    return record(lab, lab.start(*AS_NOBODY, lab.workload(name), libraries=lab.libraries), *flags)


def stored_texts(results):
    """The capture is compressed, but this file has each source text that it holds."""
    return (results.folder / "visualize_data.bin").read_bytes()


@pytest.fixture(scope="module")
def native(shared_lab):
    return record_native(shared_lab, "--source")


def test_each_line_counts_an_event_once_and_has_its_calls(shared_lab, native):
    document = json_of(shared_lab, native.folder)
    lines = by_number(file_of(document, RELATIVE))
    marked = {mark: lines[line_marked(SOURCE, mark)] for mark in EXPECTED}

    assert {mark: figures(line) for mark, line in marked.items()} == EXPECTED
    assert figures(document["total"]) == EXPECTED["everything"]
    assert all(line["text"].endswith(f"/* {mark} */") for mark, line in marked.items())
    calls = {
        mark: [(call["callee"], call["allocations"]) for call in line["instructions"]]
        for mark, line in marked.items()
    }
    assert calls["inlined"] == [("aclrtMallocAlign32", 1)] * 2
    assert calls["first copy"] == [("aclrtMallocAlign32", 1)]
    assert calls["recursion"] == calls["outer"] == [("recurse", 3)]
    assert calls["pointer"] == [(None, 3)]


def test_a_root_only_file_in_debug_data_stays_out(shared_lab, native):
    secret = file_of(json_of(shared_lab, native.folder), "secret.c")

    assert (secret["has_text"], secret["refusal"]) == (False, DENIED)
    assert figures(secret) == (1, 6 * MIB, 6 * MIB)
    assert b"only-root" not in stored_texts(native)
    assert f"--source left out 1 file: it {DENIED}" in str(native.summary["notices"])


def tool(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def plain(instruction):
    """Without what the two disassemblers spell differently."""
    instruction = re.sub(r"\s+(# .*|<.*)$", "", instruction)
    return re.sub(r"\s+|#|0x", "", instruction).replace("callq", "call")


@host_only
def test_lines_and_instructions_agree_with_addr2line_and_objdump(shared_lab, native):
    program = str(shared_lab.workload("hot_lines"))
    listing = tool("objdump", "-d", "--no-show-raw-insn", program)
    disassembly = dict(re.findall(r"^ *([0-9a-f]+):\t(.*)$", listing, re.M))
    places = {}

    for file in json_of(shared_lab, native.folder)["files"]:
        for line in file["lines"]:
            for call in (call for call in line["instructions"] if call["module"] == program):
                theirs = disassembly[call["address"][2:]]
                assert plain(call["text"]) == plain(theirs)
                named = re.search(r"<(\w+)(@.*)?>", theirs)
                assert call["callee"] == (named[1] if named and "pointer" not in theirs else None)
                if line["line"]:
                    place = os.path.basename(file["path"]), str(line["line"])
                    places.setdefault(call["address"], set()).add(place)
    assert len(places) == 8
    for address, ours in places.items():
        theirs = tool("addr2line", "-i", "-s", "-e", program, address)
        assert ours == set(re.findall(r"^(\S+):(\d+)", theirs, re.M))


@host_only
def test_the_text_is_annotated_source_and_says_what_is_unknown(shared_lab, native):
    text = text_of(shared_lab, native.folder)
    number = line_marked(SOURCE, "outer")

    assert re.search(
        rf"\n +3 +12.0 MiB +0 B +{number} +recurse\(5\);.*\n +3 .*\| hot_lines\+0x.*<recurse>\n",
        text,
    )
    assert "unknown: record with --api" in text and f"No text: the file {DENIED}" in text
    assert "#include" not in text and "-g" not in text.replace("linux-gnu", "")
    whole = text_of(shared_lab, native.folder, "--file", "hot_*.c")
    assert "#include <stdio.h>" in whole and "\n./secret.c" not in whole
    total = json_of(shared_lab, native.folder)["total"]
    assert [total[key] for key in ("launches", "copied_bytes", "api_ns")] == [None] * 3


@host_only
def test_filters_apply_and_wrong_choices_are_refused(shared_lab, native):
    other = json_of(shared_lab, native.folder, "--layer", "heap")
    assert (other["layer"], other["files"], other["total"]["bytes"]) == ("heap", [], 0)
    for status, words, arguments in (
        (1, "matches 'ot_lines.c'", [native.folder, "--file", "ot_lines.c"]),
        (2, "has cores", [native.folder, "--core", "0"]),
        (2, "no events to filter", [native.folder / "visualize_data.bin", "--pid", "1"]),
    ):
        child = shared_lab.run_program("hotspots", *arguments)
        assert child.wait() == status and words in child.stderr.whole()


@host_only
def test_without_the_flag_there_are_figures_and_no_text(lab):
    results = record_native(lab)
    file = file_of(json_of(lab, results.folder), RELATIVE)

    assert not file["has_text"] and b"failures" not in stored_texts(results)
    assert figures(by_number(file)[line_marked(SOURCE, "outer")]) == EXPECTED["outer"]
    assert "record with --source" in text_of(lab, results.folder)


@host_only
def test_without_debug_data_there_are_functions(lab):
    results = record_native(lab, name="hot_lines_without_g")
    file = json_of(lab, results.folder)["files"][0]
    functions = {line["function"]: figures(line) for line in file["lines"]}

    assert (file["kind"], functions["recurse"]) == ("binary", EXPECTED["recursion"])
    assert functions["work"] == EXPECTED["everything"]
    assert "build it with -g" in " ".join(text_of(lab, results.folder).split())


def record_python(lab, names, prefix=(), **how):
    python = Python(lab)
    script = shutil.copy(SCRIPT, lab.path)
    child = lab.start(*prefix, *python.words, script, *names, libraries=lab.libraries)
    results = record(lab, child, "--source", **how)
    files = {file["path"]: file for file in json_of(lab, results.folder)["files"]}
    return results, files, {n: files[n]["refusal"] or files[n]["lines"][0]["text"] for n in names}


@host_only
def test_python_lines_and_the_files_that_code_objects_may_name(lab):
    write(lab.path / "open.py", "anyone\n")
    write(lab.path / "group.py", "the group\n", 0o640, GROUP)
    write(lab.path / "root.py", SECRET, 0o640)
    write(lab.folder("closed", mode=0o700) / "inside.py", SECRET)
    write(lab.path / "limit.py", "fits\n".ljust(1_000_000, "\n"))
    write(lab.path / "large.py", "\n" * 1_000_001)
    write(lab.path / "binary.py", "a\0b")
    os.symlink("root.py", lab.path / "link.py")
    os.mkfifo(lab.path / "fifo.py")
    expected = {
        "open.py": "anyone",
        "group.py": "the group",
        "limit.py": "fits",
        str(lab.path / "root.py"): DENIED,
        "link.py": DENIED,
        "closed/inside.py": DENIED,
        "large.py": "is over 1,000,000 bytes",
        "binary.py": "is not text",
        "fifo.py": "is not a regular file",
        "/dev/zero": "is not a regular file",
        "/proc/self/environ": "is not a regular file",
        "absent.py": "was not found in the process's root",
    }
    prefix = (*AS_NOBODY[:-1], f"--groups={GROUP}")
    results, files, found = record_python(lab, list(expected), prefix)

    assert found == expected
    assert b"only-root" not in stored_texts(results)
    assert f"left out 3 files: each {DENIED}" in str(results.summary["notices"])
    lines = by_number(files[str(lab.path / SCRIPT.name)])
    for mark in ("recursion", "loop"):
        line = lines[line_marked(SCRIPT, mark)]
        assert figures(line) == (3, 6 * MIB, 6 * MIB) and line["text"].endswith(mark)


@host_only
def test_paths_and_links_stay_inside_the_root_of_the_process(lab):
    jail = lab.folder("jail")
    outside = write(lab.path / "outside.py", SECRET)
    write(jail / "work/here.py", "in the jail\n")
    os.symlink(outside, jail / "work/link.py")
    names = ["here.py", "/work/here.py", "link.py", "../../outside.py", str(outside)]
    order = f"os.chroot('{jail}'); os.chdir('/work')"
    _, _, found = record_python(lab, names, order=order)

    assert list(found.values()) == ["in the jail"] * 2 + ["was not found in the process's root"] * 3


@host_only
@pytest.mark.parametrize("has_ended", [False, True])
def test_a_process_that_gave_up_root_gets_no_root_only_file(lab, has_ended):
    write(lab.path / "root.py", SECRET, 0o600)
    write(lab.path / "open.py", "anyone\n")
    order = f"os.setuid({NOBODY})"
    _, _, found = record_python(lab, ["root.py", "open.py"], order=order, ends_unseen=has_ended)

    assert found == {"root.py": DENIED, "open.py": "anyone"}


API_SCRIPT = """\
for _ in range(5):
    acl.aclrtMemcpy(block, size, block, size, 1)
for _ in range(7):
    assert acl.aclrtLaunchKernel(ctypes.create_string_buffer(4096), 1, None, 0, None) == 0
assert acl.aclrtLaunchKernel(None, 1, None, 0, None) != 0
"""


@host_only
def test_with_api_lines_have_launches_copies_and_time(lab):
    write(lab.path / "calls.py", API_SCRIPT)
    order = (
        "import __main__ as main; main.allocate(); main.size = main.ctypes.c_size_t(4096); "
        "exec(compile(open('calls.py').read(), 'calls.py', 'exec'), vars(main))"
    )
    child = lab.start(*Python(lab).words, SCRIPT, libraries=lab.libraries)
    results = record(lab, child, "--api", order=order)
    file = file_of(json_of(lab, results.folder), "calls.py")

    found = {line["line"]: (line["launches"], line["copied_bytes"]) for line in file["lines"]}
    assert found == {2: (0, 5 * 4096), 4: (7, 0), 5: (0, 0)}
    assert 0 < min(line["api_ns"] for line in file["lines"])
    assert sum(line["api_ns"] for line in file["lines"]) == file["api_ns"]
    assert re.search(r"Launches +Copied +API time", text_of(lab, results.folder))


@host_only
def test_a_source_file_keeps_its_line_numbers_before_a_binary(unprivileged_lab):
    child = unprivileged_lab.run_program("hotspots", build.TESTS / "captures/format-1.mslk")
    _, source, binary, *_ = child.stdout.whole().split("\n\n")

    assert source.startswith("tests/workloads/train.c") and "_start" in binary
    assert re.search(r" 41 +in load_model", source)
