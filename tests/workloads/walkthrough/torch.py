"""As much of PyTorch as the manual's scripts use. A tensor has device memory and no values."""

import ctypes
import json
import math
from pathlib import Path

DEVICE_BYTES = 1 << 30
ELEMENT_BYTES = 4

_native = ctypes.CDLL(str(Path(__file__).with_name("libtensors.so")))
_native.new_storage.restype = ctypes.c_void_p
_native.storage_error.restype = _native.pool_figures.restype = ctypes.c_char_p
_native.open_device(ctypes.c_uint64(DEVICE_BYTES))


class Tensor:
    def __init__(self, kernel, *shape):
        self.shape = shape
        size = ctypes.c_size_t(math.prod(shape) * ELEMENT_BYTES)
        self._storage = ctypes.c_void_p(_native.new_storage(size))
        if not self._storage:
            raise RuntimeError(_native.storage_error().decode())
        if kernel:
            _native.launch(kernel.encode(), self._storage)

    def __del__(self, delete=_native.delete_storage):
        delete(self._storage)

    def __matmul__(self, other):
        return Tensor("MatMul", self.shape[0], other.shape[1])

    def relu(self):
        return Tensor("Relu", *self.shape)

    def softmax(self, dim):
        return Tensor("Softmax", *self.shape)

    def max(self):
        return Tensor("ReduceMax")

    def item(self):
        return 0.0


def empty(*shape, device):
    return Tensor(None, *shape)


def randn(*shape, device):
    return Tensor("RandomNormal", *shape)


class npu:
    @staticmethod
    def synchronize():
        pass

    @staticmethod
    def memory_stats():
        (pool,) = json.loads(_native.pool_figures())
        return {
            "allocation.all.allocated": pool["allocations"],
            "allocated_bytes.all.peak": pool["peak_bytes"],
            # Nothing here empties the cache of a segment.
            "reserved_bytes.all.peak": pool["reserved"],
        }
