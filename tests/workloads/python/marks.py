"""Marks steps through the Python bindings. Each step allocates the size that it is given.

mstx FORM SIZE        opens a range through the mstx module, allocates and closes it
torch_npu FORM SIZE   the same through torch_npu
map-torch_npu         loads the library without importing the module
import MODULE
allocate SIZE         allocates and frees outside any range
mark                  makes a mark through every binding that is imported
"""

import ctypes
import importlib
import os
import sys

import conversation
from device import allocate, free

STEP = "step start"
BETWEEN_STEPS = 32

MSTX_FORMS = {
    "positional": lambda mstx: mstx.range_start(STEP, None),
    "keyword": lambda mstx: mstx.range_start(message=STEP),
    "second-keyword": lambda mstx: mstx.range_start(stream=None, message=STEP),
    "computed": lambda mstx: mstx.range_start(" ".join(STEP.split()), stream=None),
    "absent": lambda mstx: mstx.range_start(),
    "only-stream": lambda mstx: mstx.range_start(stream=STEP),
    "longer": lambda mstx: mstx.range_start(STEP + "ed"),
    "non-ascii": lambda mstx: mstx.range_start("前向 é"),
}


def run_range(start, end, size):
    identity = start()
    assert identity == 0
    free(allocate(size))
    end(identity)
    free(allocate(BETWEEN_STEPS))


def through_mstx(form, size):
    import mstx

    run_range(lambda: MSTX_FORMS[form](mstx), mstx.range_end, size)


def through_torch_npu(form, size):
    from torch_npu._C import _mstx

    def end(identity):
        _mstx._range_end(identity, "default")

    def pop(_):
        _mstx._range_pop("default")

    forms = {
        "on-host": (lambda: _mstx._range_start_on_host(STEP, "default"), end),
        "on-stream": (lambda: _mstx._range_start(STEP, 0, "default"), end),
        "pushed-on-host": (lambda: _mstx._range_push_on_host(STEP, "default"), pop),
        "pushed": (lambda: _mstx._range_push(STEP, 0, "default"), pop),
        "dataloader": (lambda: _mstx._range_start_on_host("dataloader", "default"), end),
    }
    run_range(*forms[form], size)


def map_torch_npu():
    ctypes.CDLL(os.path.join(os.environ["PYTHONPATH"], "torch_npu/lib/libtorch_npu.so"))


def import_module(name):
    importlib.import_module(name)


def mark():
    if "mstx" in sys.modules:
        sys.modules["mstx"].mark(STEP)
        sys.modules["mstx"].mark(message="by keyword")
    if "torch_npu._C" in sys.modules:
        sys.modules["torch_npu._C"]._mstx._mark_on_host(STEP, "default")
        sys.modules["torch_npu._C"]._mstx._mark("on a stream", 0, "default")


if __name__ == "__main__":
    conversation.serve(
        {
            "mstx": through_mstx,
            "torch_npu": through_torch_npu,
            "map-torch_npu": map_torch_npu,
            "import": import_module,
            "allocate": lambda size: free(allocate(size)),
            "mark": mark,
        }
    )
