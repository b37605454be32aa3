"""Allocations from other threads and processes."""

import ctypes
import json
import os
import threading

import device
from device import allocate, new_size
from shapes import Callback, extension


def _on_thread(function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.start()
    return thread


def _wait_then_allocate():
    _woken.wait()
    allocate(new_size())


_woken = threading.Event()
_old_thread = threading.Thread(target=_wait_then_allocate, daemon=True)
_old_thread.start()


def old_thread():
    _woken.set()
    _old_thread.join()


def new_threads():
    """Each is likely to get the stack and the thread state of the one before."""

    def first():
        allocate(new_size())

    def second():
        device.allocate_with_gil(new_size())

    _on_thread(first).join()
    _on_thread(second).join()


def another_thread_has_the_gil():
    def waiter():
        keep(new_size())

    keep = device.noting(extension.keep_while_other_stands_by)
    keep.argtypes = [ctypes.c_size_t]
    thread = _on_thread(waiter)
    extension.meet()
    ctypes.PyDLL("libextension.so").stand_by()
    thread.join()


def racing_to_new_code():
    """The walk of the deep stack starts first, and finds the code sent by that of the other."""
    cpus = sorted(os.sched_getaffinity(0))
    barrier, work = threading.Barrier(2), []
    for n in range(40):
        namespace = {}
        exec(f"def new_{n}(then, *arguments): then(*arguments)", namespace)
        work.append((namespace[f"new_{n}"], new_size(), new_size()))

    def descend(depth, size, gate):
        if depth:
            descend(depth - 1, size, gate)
        else:
            gate()
            allocate(size)

    def deep():
        os.sched_setaffinity(0, cpus[:1])
        for function, size, _ in work:
            function(descend, 450, size, barrier.wait)

    def shallow():
        os.sched_setaffinity(0, cpus[-1:])
        for function, _, size in work:
            function(descend, 0, size, barrier.wait)

    for thread in [_on_thread(deep), _on_thread(shallow)]:
        thread.join()


def _keep_on_native_thread(callback):
    size = new_size()
    assert extension.keep_on_native_thread(ctypes.c_size_t(size), callback) == 0
    device.note(size, [])


def native_thread():
    _keep_on_native_thread(None)


def native_thread_that_visits_python():
    def visit():
        allocate(new_size())

    _keep_on_native_thread(Callback(visit))


def _fork(work):
    readable, writable = os.pipe()
    child = os.fork()
    if child == 0:
        work()
        os.write(writable, json.dumps(device.take_notes()).encode())
        os._exit(0)
    os.close(writable)
    with open(readable) as stream:
        device.noted.update({new_size(): entry for entry in json.load(stream)})
    os.waitpid(child, 0)


def _work_in_child():
    allocate(new_size())


def forked_child():
    _fork(_work_in_child)


def forked_grandchild():
    _fork(lambda: _fork(_work_in_child))


def forked_from_a_thread():
    _on_thread(_fork, _work_in_child).join()
