"""Allocations from each kind of frame that Python has. Every scenario is a public function."""

import ctypes
import functools
import sys

from device import allocate, allocate_with_gil, new_size

extension = ctypes.CDLL("libextension.so")
Callback = ctypes.CFUNCTYPE(None)


def plain():
    allocate(new_size())
    allocate(new_size())


def with_gil():
    allocate_with_gil(new_size())


class Model:
    class Layer:
        def __call__(self):
            allocate(new_size())

    def __init__(self, size):
        allocate(size)

    @property
    def weight(self):
        return allocate(new_size())

    def __getitem__(self, index):
        return self.Layer()()

    @classmethod
    def load(cls):
        return cls(new_size())


def methods():
    model = Model.load()
    return model.weight, model[0]


def nested_functions():
    size = new_size()

    def outer():
        def inner():
            allocate(size)

        (lambda: inner())()

    outer()


def class_body():
    class Table:
        block = allocate(new_size())


def generators():
    def produce():
        yield allocate(new_size())
        try:
            yield allocate(new_size())
        except KeyError:
            yield allocate(new_size())

    def delegate():
        yield from produce()

    generator = delegate()
    next(generator)
    for _ in generator:
        break
    generator.throw(KeyError())


def coroutines():
    class Pause:
        def __await__(self):
            yield

    async def stream():
        await Pause()
        yield allocate(new_size())

    async def fetch():
        allocate(new_size())
        async for _ in stream():
            allocate(new_size())

    async def handle():
        await fetch()

    for _ in handle().__await__():
        pass


def comprehensions():
    blocks = [allocate(new_size()) for _ in range(1)]
    blocks += {key: [allocate(new_size()) for _ in range(1)] for key in range(1)}
    blocks += list(allocate(new_size()) for _ in range(1))


def multi_line_calls():
    # fmt: off
    allocate(
        new_size(),
    )
    max(
        allocate(new_size()),
        allocate(
            size=new_size()
        ),
    )
    (
        Model
        .Layer()
        .__call__()
    )
    # fmt: on


def exception_handlers():
    class Guard:
        def __enter__(self):
            pass

        def __exit__(self, *exception):
            return allocate(new_size())

    with Guard():
        try:
            raise KeyError
        finally:
            allocate(new_size())


def hot_constructor():
    """Python specialises the call after a few rounds, and from 3.13 adds a hidden frame."""
    size = new_size()
    for _ in range(200):
        Model(size)


def callback_through_c():
    def callback():
        allocate(new_size())

    extension.call_back(Callback(callback))


def callback_through_builtins():
    def key(_):
        return allocate(new_size())

    functools.partial(sorted, key=key)([0])


def _run(source, file):
    exec(compile(source, file, "exec"), dict(globals()))


def non_ascii():
    """Python stores these with one, two and four bytes a character."""
    for name in "données", "训练", "𠮷_step":
        _run(f"def {name}():\n    allocate(new_size())\n{name}()", f"/home/{name}/{name}.py")


def long_function():
    filler = "    total = len(str(total))\n" * 1000
    call = "    allocate(new_size())\n"
    gap = "\n" * 700
    _run(f"def long(total):\n{call}{filler}{call}{gap}{call}{filler}{call}long(0)", "long.py")


def _descend(depth):
    """Two lines in an irregular order, so that a frame out of place shows."""
    if depth == 0:
        allocate(new_size())
    elif bin(depth).count("1") % 2:
        _descend(depth - 1)
    else:
        _descend(depth - 1)


def deep():
    _descend(200)


def deep_in_new_code():
    """Four times through a chain of 300 functions."""
    chain = "".join(f"def link{n}():\n    link{n + 1}()\n" for n in range(300))
    last = "def link300():\n    allocate(new_size())\n"
    _run(chain + last + "link0()\n" * 4, "chain.py")


def too_deep():
    sys.setrecursionlimit(3000)
    _descend(2000)
