"""Running `hotspots`, and visualize_data.bin as bytes, without the code under test."""

import io
import json
import struct
from collections import namedtuple

SOURCE, LINES, INSTRUCTIONS = 1, 3, 4
HEADER = struct.Struct("<QBBBB")
PATH_SIZE = 4096

Block = namedtuple("Block", "type version reserved path payload")


def text_of(lab, *arguments):
    return lab.output("hotspots", *arguments)


def json_of(lab, *arguments):
    return json.loads(text_of(lab, "--json", *arguments))


def file_of(document, ending):
    (file,) = (file for file in document["files"] if file["path"].endswith(ending))
    return file


def line_marked(path, comment):
    lines = enumerate(path.read_text().splitlines(), 1)
    (number,) = (n for n, text in lines if text.endswith((f"/* {comment} */", f"# {comment}")))
    return number


def record(lab, child, *flags, order="", ends_unseen=False):
    """Trace a workload from `ready` to `done`, or let it exit while the tracer is stopped."""
    child.stdout.expect("ready")
    tracer = lab.tracer("-p", child.pid, "--format", "hotspots", *flags).until_tracing()
    if not ends_unseen:
        child.type(order + "\n")
        child.stdout.expect("done")
        return tracer.stop()
    with tracer.child.paused():
        child.type(order + "\n\n")
        assert child.wait() == 0
    return tracer.finish()


def pack(kind, payload, path=None, version=0x5A):
    payload = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    padding = -len(payload) % 4
    field = path.encode().ljust(PATH_SIZE, b"\0") if path else b""
    header = HEADER.pack(len(payload) + padding, kind, padding, version, 0x5A)
    return header + field + payload + bytes(padding)


def unpack(data):
    blocks, stream = [], io.BytesIO(data)
    while header := stream.read(HEADER.size):
        length, kind, padding, version, reserved = HEADER.unpack(header)
        path = stream.read(PATH_SIZE).rstrip(b"\0") if kind == SOURCE else None
        payload = stream.read(length - padding)
        assert length % 4 == 0 and len(payload) == length - padding
        assert stream.read(padding) == bytes(padding)
        blocks.append(Block(kind, version, reserved, path, payload))
    return blocks
