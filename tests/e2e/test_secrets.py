"""What a job keeps to itself is in no file, and nothing is asked of a network."""

import ctypes
import gzip
import re
import secrets
import socket
import struct

import pytest

from harness.job import Job
from harness.results import assert_calls

FORMATS = "csv,trace,html,db,leakdiag,snapshot,pprof,folded,hotspots,jsonl"


def unpacked(capture):
    """By the framing in docs/capture-format.md."""
    zstd, room = ctypes.CDLL("libzstd.so.1"), ctypes.create_string_buffer(1 << 24)
    zstd.ZSTD_decompress.restype = ctypes.c_ssize_t
    records, at = b"", 12
    while at < len(capture):
        (size,) = struct.unpack_from("<I", capture, at)
        chunk = capture[at + 16 : at + 16 + size]
        length = zstd.ZSTD_decompress(
            room, ctypes.c_size_t(len(room)), chunk, ctypes.c_size_t(size)
        )
        assert length > 0
        records, at = records + room[:length], at + 16 + size
    return records


def as_varint(number):
    groups = [number >> shift & 0x7F for shift in range(0, number.bit_length(), 7)]
    return bytes([group | 0x80 for group in groups[:-1]] + groups[-1:])


def spellings(secret):
    """Any eight bytes of it as they are, and as a word that was taken for a number."""
    for start in range(len(secret) - 7):
        piece = secret[start : start + 8].encode()
        word = int.from_bytes(piece, "little")
        yield from (piece, as_varint(word), b"%x" % word, b"%d" % word)


def test_the_stack_the_environment_and_the_arguments_are_in_no_file(lab):
    secret = secrets.token_urlsafe(18)
    job = Job(
        lab.start(lab.workload("job"), libraries=lab.libraries, environment={"TOKEN": secret})
    )
    tracer = lab.attach(job, flags=("--format", FORMATS, "--call-stack=c", "--source", "--stream"))
    job.do(f"keep-beside-secret {secret}")
    job.run_worker(f"exec-worker keep-beside-secret {secret}")
    results = tracer.stop()

    # The unwinder went through the frame that holds it.
    assert_calls(results.site_holding(4096, job.pid), "keep_beside_secret", "main")
    decoders = {".mslk": unpacked, ".gz": gzip.decompress}
    files = {
        path.name: decoders.get(path.suffix, bytes)(path.read_bytes())
        for path in tracer.folder.rglob("*")
        if path.is_file()
    }
    files["streams"] = (tracer.child.stdout.whole() + tracer.child.stderr.whole()).encode()
    assert b"keep_beside_secret" in files["capture.mslk"]
    found = re.compile(b"|".join(map(re.escape, spellings(secret)))).search
    assert [name for name, contents in files.items() if found(contents)] == []


@pytest.mark.host_only
def test_no_debuginfod_server_is_asked(lab):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        host, port = listener.getsockname()
        asking = {
            "libraries": lab.libraries,
            "environment": {
                "DEBUGINFOD_URLS": f"http://{host}:{port}",
                "DEBUGINFOD_TIMEOUT": "1",
                "DEBUGINFOD_CACHE_PATH": str(lab.path / "cache"),
            },
        }
        command = ("--source", "--format", FORMATS, "--", lab.workload("stripped_job"), "keep 4096")
        results = lab.tracer(*command, **asking).finish()
        for arguments in (("report", results.folder), ("hotspots", results.folder), ("doctor",)):
            assert lab.run_program(*arguments, **asking).wait() == 0

        assert None in (frame["function"] for frame in results.site_holding(4096)["native"])
        # The first connection in the queue is the test's own.
        with socket.create_connection((host, port)) as own:
            first, address = listener.accept()
            first.close()
            assert address == own.getsockname()
