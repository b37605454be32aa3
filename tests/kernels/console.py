"""Telling the guest's status line and panics from the rest of its console output."""

import re
import secrets

PANIC = re.compile(rb"\] Kernel panic - not syncing: ([^\r\n]*)")


class Console:
    """Copies output to `sinks` until the status line, which only the harness needs."""

    def __init__(self, sinks):
        # Random, so that nothing the command prints can pass for it.
        self.marker = f"@status-{secrets.token_hex(8)}"
        self._sinks = sinks
        self._received = bytearray()
        self._copied = 0

    def feed(self, data):
        self._received += data
        marker = self.marker.encode()
        end = self._received.find(marker, self._copied)
        if end < 0:
            # Hold back only what may be the marker's start, so progress dots show at once.
            held = max(n for n in range(len(marker)) if self._received.endswith(marker[:n]))
            end = len(self._received) - held
        self._copy(self._received[self._copied : end])  # noqa: E203
        self._copied = end

    def finish(self):
        """Copy what was held back, unless it is the end of an orderly shutdown."""
        if self._copied and self._received[self._copied - 1] != ord("\n"):
            self._copy(b"\n")
        if self.status() is None or self.panic():
            self._copy(self._received[self._copied :])  # noqa: E203

    def status(self):
        match = re.search(self.marker.encode() + rb" (\d+)\r?\n", self._received)
        return int(match[1]) if match else None

    def panic(self):
        match = PANIC.search(self._received)
        return match[1].decode(errors="replace") if match else None

    def _copy(self, data):
        for sink in self._sinks:
            sink.write(data)
            sink.flush()
