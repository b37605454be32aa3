"""Sleeps and spins in known functions. `run` replies with what the clock said around each call.

Each call has the range of times in which its span may start, and that in which it may end. A range
lasts until the thread next runs once the resolution has passed, however loaded the machine is.
"""

import threading
import time

import conversation
from device import allocate

MS = 1000_000
RESOLUTION = 5 * MS
TIMER_SLACK = 1 * MS

calls = []


def spin_past(start, duration=RESOLUTION + TIMER_SLACK):
    while (now := time.time_ns()) < start + duration:
        pass
    return now


def measure(function, *arguments):
    before = time.time_ns()
    entered_by, leaving = function(*arguments)
    calls.append(
        {
            "function": function.__name__,
            "line": function.__code__.co_firstlineno,
            "thread": threading.get_native_id(),
            "starts": [before, entered_by],
            "ends": [leaving, spin_past(time.time_ns())],
        }
    )


def sleep(duration):
    entered = time.time_ns()
    time.sleep(duration / 1e9)
    return entered + RESOLUTION + TIMER_SLACK, time.time_ns()


def spin(duration):
    entered = time.time_ns()
    return spin_past(entered), spin_past(entered, duration)


def outer():
    entered_by = spin_past(time.time_ns())
    measure(sleep, 30 * MS)
    measure(spin, 40 * MS)
    return entered_by, time.time_ns()


def brief():
    """Far shorter than the timer's period: only its allocation shows it."""
    entered = time.time_ns()
    allocate(4096)
    return time.time_ns(), entered


def run():
    for duration in 20 * MS, 150 * MS, 60 * MS:
        measure(sleep, duration)
        measure(spin, duration)
    measure(outer)
    measure(brief)
    thread = threading.Thread(target=measure, args=(outer,))
    thread.start()
    thread.join()
    return calls


if __name__ == "__main__":
    conversation.serve({"run": run})
