"""A process that a test starts, talks to and waits for."""

import contextlib
import os
import re
import signal
import subprocess
import threading
import time

# Only a failing test waits this long. An emulated machine needs much of it.
TIMEOUT = float(os.environ.get("MSLEAKS_TEST_TIMEOUT", 300))


def poll(condition, what):
    """For the few states that nothing announces. Returns the condition's first true value."""
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.05)
    return value


def output_of(*command, **options):
    """For a tool that needs no lab."""
    return subprocess.check_output(command, text=True, **options)


class Output:
    """Collects a stream as it comes, so that its writer never blocks."""

    def __init__(self, stream):
        self._bytes = bytearray()
        self._ended = False
        self._consumed = 0
        self._changed = threading.Condition()
        threading.Thread(target=self._collect, args=(stream,), daemon=True).start()

    def _collect(self, stream):
        with stream, contextlib.suppress(OSError):  # a terminal ends with EIO
            while chunk := os.read(stream.fileno(), 65536):
                with self._changed:
                    self._bytes += chunk
                    self._changed.notify_all()
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    @property
    def text(self):
        return self._bytes.decode(errors="replace")

    def expect(self, pattern):
        """Wait for text after the last that was expected, and return it."""
        search = re.compile(pattern, re.MULTILINE).search
        with self._changed:
            self._changed.wait_for(
                lambda: self._ended or search(self.text, self._consumed), TIMEOUT
            )
            match = search(self.text, self._consumed)
        assert match, f"{pattern!r} did not come; the output ends with {self.text[-2000:]!r}"
        self._consumed = match.end()
        return match.group()

    def whole(self):
        with self._changed:
            assert self._changed.wait_for(lambda: self._ended, TIMEOUT), "the output never ended"
        return self.text


class Child:
    """It leads its own session, so that a signal to its group reaches nothing else."""

    def __init__(self, command, terminal=None, **options):
        """A `terminal` becomes its controlling one, and takes all three standard streams."""
        self.command = [str(word) for word in command]
        stream = terminal.slave if terminal else subprocess.PIPE
        self._process = subprocess.Popen(
            ["setsid", "-c", *self.command] if terminal else self.command,
            stdin=stream,
            stdout=stream,
            stderr=stream,
            bufsize=0,
            start_new_session=not terminal,
            **options,
        )
        self.pid = self._process.pid
        if terminal:
            terminal.slave.close()
            self._stdin = terminal.master
            self.stdout = self.stderr = Output(open(os.dup(terminal.master.fileno()), "rb", 0))
        else:
            self._stdin = self._process.stdin
            self.stdout = Output(self._process.stdout)
            self.stderr = Output(self._process.stderr)

    def type(self, text):
        self._stdin.write(text.encode())

    def is_running(self):
        return self._process.poll() is None

    def signal(self, number):
        self._process.send_signal(number)

    @contextlib.contextmanager
    def paused(self):
        self.signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED)
        try:
            yield
        finally:
            self.signal(signal.SIGCONT)

    def wait(self):
        """Return the exit status, or minus the signal that killed it."""
        return self._process.wait(TIMEOUT)

    def close(self):
        """Workloads that have left the group end when their input does."""
        if self.is_running():
            os.killpg(self.pid, signal.SIGKILL)
        self._stdin.close()
        self.wait()
