"""The busy job inside an interpreter, beside a Python thread that allocates too."""

import ctypes
import os
import threading
import time
import traceback

busy = ctypes.CDLL("libbusy.so")
acl = ctypes.CDLL("libascendcl.so")


def allocate_and_raise(block):
    assert acl.aclrtMalloc(ctypes.byref(block), ctypes.c_size_t(6112), 0) == 0
    raise KeyError(sum(range(1000)))


def work():
    block = ctypes.c_void_p()
    while True:
        try:
            allocate_and_raise(block)
        except KeyError as error:
            assert error.args == (499500,) and acl.aclrtFree(block) == 0
        time.sleep(0.005)


threading.excepthook = lambda failure: (traceback.print_exception(*failure[:3]), os.abort())
threading.Thread(target=work, daemon=True).start()
busy.busy_serve()
