"""visualize_data.bin: what MindStudio Insight needs of ours, and reading msProf's."""

import json
import os
import re
import shutil

import pytest

from harness import inputs
from harness.hotspots import INSTRUCTIONS, LINES, SOURCE, json_of, pack, record, text_of, unpack
from harness.pythons import SCRIPTS, Python

pytestmark = pytest.mark.host_only
NAME = "visualize_data.bin"
LONG_FILE = "".join(f"line {n}\n" for n in range(1, 20_002))
# Python files that Insight would not take as they are.
ODD_NAMES = ["a:b$c.py", "a;b!c.py", "<odd>", "d/" * 300 + "é.py"]
ORDER = (
    "import __main__ as main; "
    "exec(compile('\\n' * 10004 + 'main.allocate()', 'long.py', 'exec')); "
    "assert main.acl.aclrtMallocAlign32(main.ctypes.byref(main.block), "
    "main.ctypes.c_size_t(3 << 30), 0) == 0"
)


class Written:
    def __init__(self, lab):
        (lab.path / "long.py").write_text(LONG_FILE)
        script = shutil.copy(SCRIPTS / "named_files.py", lab.path)
        child = lab.start(*Python(lab).words, script, *ODD_NAMES, libraries=lab.libraries)
        self.folder = record(lab, child, "--source", order=ORDER).folder
        self.path = self.folder / NAME
        self.blocks = unpack(self.path.read_bytes())
        self.texts = {b.path.decode(): b.payload.decode() for b in self.blocks if b.type == SOURCE}
        (self.lines,) = (json.loads(b.payload) for b in self.blocks if b.type == LINES)
        (self.calls,) = (json.loads(b.payload) for b in self.blocks if b.type == INSTRUCTIONS)

    def tables(self):
        rows = [line for file in self.lines["Files"] for line in file["Lines"]]
        yield self.lines["Files Dtype"]["Lines"], rows
        yield self.calls["Instructions Dtype"]["Instructions"], self.calls["Instructions"]


@pytest.fixture(scope="module")
def written(shared_lab):
    return Written(shared_lab)


def test_the_file_is_its_owners_and_starts_with_a_marked_block(written):
    status = written.path.lstat()
    assert not written.path.is_symlink() and status.st_uid == os.getuid()
    assert status.st_mode & 0o202 == 0o200 and written.folder.stat().st_mode & 0o202 == 0o200
    data = written.path.read_bytes()
    assert data[:8] != bytes(8) and data[10:12] == b"ZZ"


def test_no_block_is_empty_or_too_large(written):
    assert all(0 < len(block.payload) <= 100 << 20 for block in written.blocks)


def test_the_menus_have_files_and_a_core(written):
    paths = [file["Source"] for file in written.lines["Files"]]
    assert [b.path for b in written.blocks if b.type == SOURCE] == [p.encode() for p in paths]
    assert len(set(paths)) == len(paths) > len(ODD_NAMES)
    assert written.calls["Cores"] == written.lines["Cores"] == ["ALL"]


def test_paths_are_short_and_plain(written):
    for path in written.texts:
        assert 1 <= len(path.encode()) <= 500 and not re.search(r"""[|;&$><`\\!"':]""", path)
    assert {"a_b_c.py", "a_b_c.py.2", "_odd_"} <= set(written.texts)


def test_every_key_is_declared(written):
    assert written.lines["Files Dtype"]["Lines"]["Line"] == 1
    for dtypes, rows in written.tables():
        assert rows and all(row.keys() == dtypes.keys() for row in rows)


def test_integers_fit_and_floats_have_a_point(written):
    for dtypes, rows in written.tables():
        for key, value in (item for row in rows for item in row.items()):
            value = value[0] if dtypes[key] and isinstance(value, list) else value
            assert type(value) is {0: list, 1: int, 2: float, 3: str}[dtypes[key]]
            assert dtypes[key] != 1 or -(2**31) <= value < 2**31
        assert max(row["Allocated KiB"][0] for row in rows) >= 3 << 20


def test_addresses_are_distinct_and_lead_to_their_lines(written):
    calls = written.calls["Instructions"]
    addresses = [int(call["Address"], 16) for call in calls]
    assert len({call["Module"].split("+0x")[0] for call in calls}) > 1
    assert addresses == sorted(set(addresses)) and addresses[-1] < 2**53
    ranges = {
        f"{file['Source']}:{line['Line']}": line["Address Range"]
        for file in written.lines["Files"]
        for line in file["Lines"]
    }
    for call in calls:
        assert call["Address"].startswith("0x")
        assert [call["Address"]] * 2 in ranges[call["AscendC Inner Code"]]
    assert written.blocks[-1][:2] == (INSTRUCTIONS, 0)


def test_a_long_file_is_split_to_what_insight_shows(written):
    for file in written.lines["Files"]:
        text = written.texts[file["Source"]]
        assert len(text) <= 1_000_000 and text.count("\n") <= 10_000
        assert all(line["Line"] <= text.count("\n") for line in file["Lines"])
    name = "long.py.after-line-10000"
    (file,) = (file for file in written.lines["Files"] if file["Source"] == name)
    assert written.texts[name].splitlines()[file["Lines"][0]["Line"] - 1] == "line 10005"


def test_our_file_reads_back_equal(shared_lab, written):
    def ours(row):
        return row["allocations"], row["bytes"], row["live_bytes"], row["launches"]

    def read(row):
        values = row["values"]
        sizes = values["Allocated KiB"] * 1024, values["Live KiB"] * 1024
        return values["Allocations"], *sizes, values["Launches"]

    before = json_of(shared_lab, written.folder)["files"]
    after = json_of(shared_lab, written.path)["files"]
    assert len(before) == len(after)
    for file, copy in zip(before, after):
        assert list(map(ours, file["lines"])) == list(map(read, copy["lines"]))
        if file["path"] == copy["path"]:
            assert [row["line"] for row in file["lines"]] == [row["line"] for row in copy["lines"]]
        if file["has_text"]:
            assert [row["text"] for row in file["lines"]] == [row["text"] for row in copy["lines"]]
        assert {
            (f"{os.path.basename(call['module'])}+{call['address']}", call["text"], ours(call))
            for line in file["lines"]
            for call in line["instructions"]
        } == {
            (call["values"]["Module"], call["values"]["Source"].split(" <")[0], read(call))
            for call in copy["instructions"]
        }


def test_no_run_loses_its_file_and_an_empty_map_is_valid(shared_lab, written):
    folder = shared_lab.folder("twice")
    (folder / NAME).write_bytes(b"from msProf")
    for flags in ((), ("--layer", "heap")):
        arguments = written.folder, "--format", "hotspots", "-o", folder, *flags
        assert shared_lab.run_program("export", *arguments).wait() == 0
    first, second = (path.read_bytes() for path in sorted(folder.glob("hotspots/*.bin")))

    assert first == written.path.read_bytes() != second == (folder / NAME).read_bytes()
    assert [path.read_bytes() for path in folder.glob("*earlier*")] == [b"from msProf"]
    assert [block.type for block in unpack(second)] == [SOURCE, LINES, INSTRUCTIONS]
    assert (written.folder / "latest" / NAME).resolve().parent == written.folder / "hotspots"


CORES = ["core0.veccore0", "core0.veccore1"]
DTYPES = {"Cycles": 1, "Share": 2, "Hit": 4, "Bytes": 1, "GPR": 5, "Stalls": 100, "Hidden": 0}
VALUES = {
    "Cycles": [700, 900],
    "Share": [0.25],
    "Hit": [87.5, 12.5],
    "Bytes": [-1, 64],
    "GPR": [{"name": "x3"}],
    "Stalls": {"Percent": 0.5, "Details": {"MTE": 3}},
    "Hidden": 31337,
    "Undeclared": 31337,
}


def device_file(lab, declared=True):
    values = VALUES if declared else {"Cycles": [700, 900]}
    lines = [
        {"Line": 2, "Address Range": [["0x10", "0x14"]], **values},
        {"Line": 1, "Address Range": [["0x14", "0x18"]], **values},
    ]
    calls = [
        {"Address": address, "Source": "VADD", "AscendC Inner Code": place, **values}
        for address, place in (("0x18", "/k.cpp:3"), ("0x10", "/x.h:9"), ("0x14", ""), ("0x40", ""))
    ]
    first = {"Cores": CORES, "Files": [{"Source": "/k.cpp", "Lines": lines}]}
    second = {"Cores": CORES, "Instructions": calls}
    if declared:
        first["Files Dtype"] = {"Lines": {"Line": 1, "Address Range": 0, **DTYPES}}
        second["Instructions Dtype"] = {"Instructions": {"Address": 3, "Source": 3, **DTYPES}}
    path = lab.path / NAME
    path.write_bytes(
        pack(SOURCE, b"one\n\ttwo\x1b[2J\nthree\n", "/k.cpp")
        + pack(0x77, b"not JSON")
        + pack(LINES, first)
        + pack(INSTRUCTIONS, second, version=0 if declared else 0x5A)
    )
    return path


def test_declared_columns_of_every_type_by_core(unprivileged_lab):
    path = device_file(unprivileged_lab)
    first, rest, second, _ = json_of(unprivileged_lab, path)["files"]
    shared = {"Share": 0.25, "GPR": VALUES["GPR"], "Stalls": VALUES["Stalls"]}

    assert [first["core"], second["core"]] == CORES
    assert first["lines"][0]["values"] == {"Cycles": 700, "Hit": 87.5, "Bytes": None, **shared}
    assert second["lines"][0]["values"] == {"Cycles": 900, "Hit": 12.5, "Bytes": 64, **shared}
    assert [call["line"] for call in first["instructions"]] == [2, 1, 3]
    assert (rest["path"], rest["instructions"][0]["values"]["Address"]) == (None, "0x40")
    text = text_of(unprivileged_lab, path)
    assert re.search(r'1 +700 +0.25 +87.5% +NA +\[{"name":"x3"}\] +50% MTE=3 +one\n', text)
    assert "cannot measure device counters" in " ".join(text.split())
    assert "900" not in text and "31337" not in text and "\x1b" not in text
    assert " 900 " in text_of(unprivileged_lab, path, "--core", CORES[1], "--file", "k.cpp")


def test_the_older_layout_has_no_declarations(unprivileged_lab):
    path = device_file(unprivileged_lab, declared=False)
    file = json_of(unprivileged_lab, path, "--core", CORES[1])["files"][0]

    assert [(row["line"], row["values"]) for row in file["lines"]] == [
        (number, {"Cycles": 900}) for number in (1, 2)
    ]
    assert [call["line"] for call in file["instructions"]] == [2, 1, 1]
    assert file["instructions"][0]["values"]["Source"] == "VADD"


@pytest.mark.parametrize(
    "data, words",
    [
        (b"", "it is empty"),
        (b"plain text, and no container", "no block starts at offset 0"),
        (pack(5, {}) + b"abc", "ends inside the header at offset 16"),
        (pack(SOURCE, b"text", "a")[:-1], "ends inside the block at offset 0"),
        (pack(LINES, b"{"), "is not a JSON object"),
        (pack(LINES, {"Files": [{}]}), 'no list of "Cores"'),
        (pack(LINES, {"Files": [], "Cores": ["c"] * 1025}), "at most 1024 names"),
    ],
    ids=range(7),
)
def test_a_damaged_file_gets_its_cause(unprivileged_lab, data, words):
    (unprivileged_lab.path / NAME).write_bytes(data)
    child = unprivileged_lab.run_program("hotspots", NAME)
    assert (child.wait(), child.stdout.whole()) == (1, "") and words in child.stderr.whole()


@pytest.mark.vendor_samples
def test_the_real_sample_has_no_hot_spot_data(unprivileged_lab):
    path = inputs.sample("visualize/" + NAME)
    blocks = json_of(unprivileged_lab, path)["blocks"]

    assert [(b["offset"], int(b["type"], 16), b["length"], b["padding"]) for b in blocks] == [
        (0, 0x05, 472, 2),
        (484, 0x06, 1300, 1),
        (1796, 0x07, 6132, 3),
        (7940, 0x08, 4688, 3),
        (12640, 0x09, 12016, 3),
        (24668, 0x0C, 920, 1),
    ]
    text = text_of(unprivileged_lab, path)
    assert "no hot-spot data" in text and "operator summary" in text
