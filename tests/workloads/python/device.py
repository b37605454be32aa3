"""Allocation through the stand-in libraries, noting the Python stack of each call.

The functions are ctypes', so the innermost Python frame is the caller's own. ctypes runs `errcheck`
before that frame moves on, so what it sees from there is what a probe saw.
"""

import ctypes
import os
import sys

import oracle

NORMAL_PAGES = 2
IN, OUT = 1, 2

acl = ctypes.CDLL("libascendcl.so")
noted = {}
last_size = 4096


def new_size():
    """Tests find a site by its size."""
    global last_size
    last_size += 32
    return last_size


def note(size, stack):
    entry = noted.setdefault(size, {"pid": os.getpid(), "bytes": 0, "calls": 0, "stack": stack})
    entry["bytes"] += size
    entry["calls"] += 1


def take_notes():
    notes = list(noted.values())
    noted.clear()
    return notes


def noting(function, size_index=0):
    def check(status, _function, arguments):
        assert status == 0, status
        size = arguments[size_index]
        note(size, None if size in noted else oracle.stack_from(sys._getframe(1)))
        return arguments

    function.errcheck = check
    return function


def allocator(kind):
    """Return a function from a size to an address."""
    prototype = kind(ctypes.c_int, ctypes.POINTER(ctypes.c_void_p), ctypes.c_size_t, ctypes.c_int)
    parameters = (OUT, "address"), (IN, "size"), (IN, "policy", NORMAL_PAGES)
    return noting(prototype(("aclrtMallocAlign32", acl), parameters), size_index=1)


allocate = allocator(ctypes.CFUNCTYPE)
allocate_with_gil = allocator(ctypes.PYFUNCTYPE)


def free(address):
    assert acl.aclrtFree(ctypes.c_void_p(address)) == 0
