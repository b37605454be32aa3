"""Python's own account of a stack, in the form of the summary's `python`."""

import traceback


def stack_from(frame):
    stack = []
    for entry in reversed(traceback.extract_stack(frame)):
        function = getattr(frame.f_code, "co_qualname", entry.name)
        stack.append({"function": function, "file": entry.filename, "line": entry.lineno})
        frame = frame.f_back
    return stack
