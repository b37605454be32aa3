"""A loop that can be cut into steps in several ways. Request N takes N MiB of scratch memory.

serve COUNT   two requests make an mstx step, and each has a range of its own called `request`
"""

import ctypes

import conversation
from device import allocate, free

KIB, MIB = 1 << 10, 1 << 20
RARE_REQUEST = 7

mstx = ctypes.CDLL("libms_tools_ext.so")


def fetch():
    free(allocate(KIB))


def rarely():
    allocate(3 * MIB)


class Server:
    def handle(self, number):
        scratch = allocate(number * MIB)
        allocate(64 * KIB)
        if number == RARE_REQUEST:
            rarely()
        free(scratch)


def request(number):
    mstx.mstxRangeStartA(b"request", None)
    fetch()
    Server().handle(number)
    mstx.mstxRangeEnd(ctypes.c_uint64(0))


def serve(count):
    for first in range(1, count, 2):
        mstx.mstxRangeStartA(b"step start", None)
        for number in first, first + 1:
            request(number)
        mstx.mstxRangeEnd(ctypes.c_uint64(0))


if __name__ == "__main__":
    conversation.serve({"serve": serve})
