"""The package's __init__.py: its public names for the stand-in's mstx bindings."""

from ._C import _mstx


class npu:
    class mstx:
        @staticmethod
        def range_start(message, stream=None):
            return _mstx._range_start_on_host(message, "default")

        @staticmethod
        def range_end(range_id):
            _mstx._range_end(range_id, "default")
