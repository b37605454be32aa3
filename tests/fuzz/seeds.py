"""Usage: seeds.py BUILD FOLDER ELF...

Makes FOLDER/NAME/, the inputs that each fuzzer starts from, and NAME.dict, the words that it tries.
"""

import ctypes
import json
import os
import pickle
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "e2e"))

from harness import hotspots, inputs  # noqa: E402

BUILD, FOLDER, *ELF_FILES = map(Path, sys.argv[1:])
MACHINES = {"x86_64": 0, "aarch64": 0x80}


def output_of(*words):
    return subprocess.run(words, check=True, capture_output=True).stdout


def captures():
    return sorted(Path().glob("*.mslk"))


def exports(kind, *flags):
    for capture in captures():
        command = (BUILD / "msleaks-bpf", "export", capture, "--format", kind, "-o", capture.stem)
        for path in output_of(*command, *flags).decode().splitlines():
            yield Path(path).read_bytes()


def assembled(source, machine, *flags):
    link = "-shared -nostdlib -fuse-ld=lld -s -Wl,--eh-frame-hdr,-z,max-page-size=16".split()
    target = f"--target={machine}-linux-gnu"
    output_of(*os.environ["CLANG"].split(), target, *link, *flags, HERE / source, "-o", "made.so")
    return Path("made.so").read_bytes()


def vendor_dump():
    """The rows that our own export never has."""
    dump = inputs.Dump()
    stacks = {"python": "a.py(3): f\n?(0): ?", "c": "/l/a.so(_Z1fv+0x18) [0xf7]\nb(+0x8) [0x9]"}
    dump.add("SYSTEM", "START_TRACE", attr={"total": 9000, "free": 100})
    dump.add("MSTX", "Range_start", "step start").add("MSTX", "Range_start", 'a "b",\nc')
    dump.malloc(4096, 512, attr={"total": 4096, "used": 512, "owner": "PTA@ops"}, **stacks)
    dump.malloc(8192, 64, "HAL", {"MID": 3, "page_type": "huge"}).free(8192, -64, "HAL")
    dump.free(4096, 512, attr={"shadow": "true"}).malloc(64, 8, "HOST", device="host")
    dump.add("KERNEL_LAUNCH", "KERNEL_LAUNCH", "Add<1,2>", attr={"streamId": 2})
    dump.add("MSTX", "Range_end", "Range end from id 1").add("SYSTEM", "STEP")
    dump.add("SNAPSHOT", "SNAPSHOT", "OOM_Snapshot", attr={"total": 9000, "free": 1})
    dump.add("OOM_DETAIL", "OOM_TRIGGER", attr={"req_size": 9, "flag": 1, "func": "halMemAlloc"})
    return dump.add("SYSTEM", "STOP_TRACE")


def capture_seeds():
    commands = ("report input", "export input -o out --format html", "hotspots input")
    for path in captures()[:1] + sorted(Path().glob("*.records")):
        for command in commands:
            yield command.encode() + b"\n" + path.read_bytes()


def csv_seeds():
    text = vendor_dump().text()
    yield text.encode()
    plain = inputs.Dump().malloc(4096, 512).free(4096, 512).text()
    yield ("\ufeffsep=;\n" + plain.replace(",", ";")).replace("\n", "\r").encode()
    for whole in exports("csv"):
        yield b"".join(whole.splitlines(keepends=True)[:40])


def db_seeds():
    for table in ("leaks_dump", "memscope_dump"):
        path = vendor_dump().db(Path(f"{table}.db"), table)
        shrink = "PRAGMA journal_mode=DELETE; PRAGMA page_size=512; VACUUM"
        inputs.sqlite3.connect(path).executescript(shrink)
        yield path.read_bytes()


def snapshot_seeds():
    yield from list(exports("snapshot"))[::2]
    frames = [{"name": "f", "filename": name, "line": 3} for name in ("a.py", "b.cpp", "c.so.1")]
    held = {"size": 512, "state": "active_pending_free", "history": [{"frames": frames}]}
    segment = {"address": 4096, "total_size": 8192, "is_expandable": True, "blocks": [held]}
    steps = [("segment_map", 4096, 4096), ("segment_map", 8192, 8192), ("alloc", 4096, 512)]
    steps += [("segment_unmap", 12288, 4096), ("free_requested", 4096, 512), ("oom", 0, 2**40)]
    trace = [dict(zip(("action", "addr", "size"), step), frames=frames) for step in steps]
    snapshot = {"segments": [segment], "device_traces": [trace], "x": (1.5, -1, None, 2**70)}
    for protocol in (2, 5):
        yield pickle.dumps(snapshot, protocol)


def bin_seeds():
    yield next(exports("hotspots"))
    kinds = {"N": 1, "F": 2, "S": 3, "P": 4, "J": 5, "Stall": 100, "Hidden": 0}
    row = {"N": [1, -1], "F": [0.5], "S": "x", "P": [50], "J": [[1]], "Address": "0x10"}
    row |= {"Stall": {"Percent": 0.5, "Details": {"a": 1}}, "AscendC Inner Code": "a.c:2"}
    line = {**row, "Line": 2, "Address Range": [["0x8", "0x20"]]}
    lines = {"Cores": ["a", "b"], "Files": [{"Source": "a.c", "Lines": [line]}]}
    code = {"Cores": ["a"], "Instructions": [row, {"Address": "0x30"}]}
    blocks = [
        hotspots.pack(hotspots.LINES, {**lines, "Files Dtype": {"Lines": kinds}}),
        hotspots.pack(hotspots.INSTRUCTIONS, code, version=0),
    ]
    yield b"".join(blocks)
    yield b"".join(reversed(blocks))


def summary_seeds():
    for capture in captures()[::3]:
        summary = json.loads(output_of(BUILD / "msleaks-bpf", "report", "--json", capture))
        kept = {key: summary[key] for key in ("complete", "processes", "books", "sites")}
        yield json.dumps(kept, separators=(",", ":")).encode()


def unwind_seeds():
    yield from (path.read_bytes() for path in ELF_FILES if path.name.startswith("code-"))
    breg_sp, deref, call_frame_cfa, plus_uconst = 0x77, 0x06, 0x9C, 0x23
    rule = [2, 2, breg_sp, 16, 0, 3, breg_sp, 8, 0, 4, call_frame_cfa, 0, 0, plus_uconst, 8, 0]
    yield bytes(rule + [4, breg_sp, 0, 0, deref, 0, 0]) + struct.pack("<16Q", *range(16))


def instructions_seeds():
    yield from (path.read_bytes() for path in ELF_FILES if "source-" not in path.name)
    yield next(path for path in ELF_FILES if "source-clang5" in path.name).read_bytes()
    for machine, bit in MACHINES.items():
        yield assembled("pool_anchor.S", machine)
        library = next(path for path in ELF_FILES if path.name == f"code-{machine}.so")
        output_of("llvm-objcopy", "--dump-section", ".text=code", library, "made.so")
        code = Path("code").read_bytes()
        for start in range(0, len(code), 64):
            yield bytes([bit | 1]) + code[start : start + 96]


def python_seeds():
    for minor, size in ((8, 176), (11, 184), (13, 200)):
        yield assembled("interpreter.S", "x86_64", f"-DMINOR={minor}", f"-DCODE_SIZE={size}")
    code = vendor_dump.__code__
    parts = [(0, "step"), (1, "é\udc80.py"), (1, "训\U0001f600"), (2, code.co_linetable)]
    for version in range(7):
        for part, value in parts:
            head = struct.pack("<BBII", version, part, code.co_firstlineno, 40)
            yield head + ctypes.string_at(id(value), sys.getsizeof(value))


def options_seeds():
    rules = "\ufeff# a\r\nt.py:2 in step\nop::keep # b\nkeep op.c:12\n0x0123456789abcdef\n./*.so\n"
    for line in (
        "-p 1,2 --probe l.so:get(_,size,out)=status:put(_,address)=status --api=acl*,rt*",
        "record --step-on symbol:l.so:f --max-disk 1G --sample-every 1s --min-size 4K -- job a",
        "-p 1 --sample-stacks 512K --backend perf --buffer 1M",
        "top --container docker://0a --interval 2s --metrics m --run-id r --device npu:1,host",
        "doctor -p 1 --torch-npu-offset 0x10 --json",
        "--all-npus --events alloc，launch --level 0 --analysis leaks,oom:3 --log-level info",
        "report a --suppress f --fail-on leak --max-peak pta=1.5G --capacity 64G --top 3",
        "report a --view ranges --marker 1s,2s --from mark:phase:1 --to 1s --step-on every:50ms",
        "report a --steps 2-3,5- --rank 0 --layer pta --pid 101 --at oom:1 --csv",
        "report a --block 0x40400000 --step-on python:step --json",
        "report a --mark phase --mark-index 1 --step-on mstx:phase",
        "export a --format leakdiag,csv --leakdiag-every 500ms --call-stack c:3,python",
        "--compare --input a,b --level op --vendor-rule --max-growth 1% --format none",
        "hotspots a --file *.py",
    ):
        yield (line.replace(" ", "\n") + "\0" + rules).encode()


def texts_in(*patterns):
    """The short string literals of a parser's sources."""
    for pattern in patterns:
        for path in (HERE.parents[1] / "user").glob(pattern):
            yield from re.findall(r'"([\w ,:=@/.()%-]{2,24})"(?<!\.h")', path.read_text())


def options_words():
    words = list(texts_in("cli/options*.c", "probe/custom_probe.c", "output/view.c"))
    return words + [f"\n--{word}\n" for word in words] + list(texts_in("output/export.c"))


FUZZERS = {
    "capture": (capture_seeds, [*texts_in("capture/facts.h", "ledger/step*.[ch]"), "\x1b", "<"]),
    "csv": (csv_seeds, texts_in("import/dump_*.c")),
    "db": (db_seeds, [*texts_in("import/dump_*.c"), "VIEW", " AS (", "VIRTUAL ", "DEFAULT "]),
    "snapshot": (snapshot_seeds, texts_in("import/snapshot_parse.c")),
    "bin": (bin_seeds, [*texts_in("*/visualize_*.[ch]"), "null", "1e999", "[]", "{}"]),
    "summary": (summary_seeds, [*texts_in("compare/stored_summary.c"), "null", "1e999", "[]"]),
    "unwind": (unwind_seeds, ["zRS", "zPLR"]),
    "instructions": (instructions_seeds, texts_in("probe/calls_*.c", "probe/catalogue.c")),
    "python": (python_seeds, texts_in("python/interpreter.c")),
    "options": (options_seeds, options_words()),
}


def main():
    output_of(BUILD / "harness/captures")
    for name, (seeds, words) in FUZZERS.items():
        (FOLDER / name).mkdir(parents=True)
        for number, seed in enumerate(seeds()):
            (FOLDER / name / str(number)).write_bytes(seed)
        spelt = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in sorted({*words}))
        (FOLDER / f"{name}.dict").write_text("".join(f'"{word}"\n' for word in spelt))


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    main()
