"""Allocates from code objects that claim to come from the files that its arguments name."""

import ctypes
import os
import sys

acl = ctypes.CDLL("libascendcl.so")
block = ctypes.c_void_p()


def allocate():
    assert acl.aclrtMallocAlign32(ctypes.byref(block), ctypes.c_size_t(2 << 20), 0) == 0


def recurse(depth):
    return recurse(depth - 1) if depth else allocate()  # recursion


assert acl.aclInit(None) == acl.aclrtSetDevice(0) == 0
print("ready", flush=True)
# What it is told to do first, such as to change its root or its user.
exec(sys.stdin.readline(), {"os": os})
for _ in range(3):
    recurse(4)  # loop
for name in sys.argv[1:]:
    exec(compile("allocate()", name, "exec"))
print("done", flush=True)
sys.stdin.readline()
