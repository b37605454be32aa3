"""Runs scenarios that allocate, and replies with the stack that Python saw at each allocation.

run MODULE FUNCTION   runs one scenario
exec COMMAND...       becomes that command, which should be this script again
"""

import os
import sys

import conversation
import device
import generated
import shapes
import workers

MODULES = {module.__name__: module for module in (generated, shapes, workers)}


def run(module, function):
    getattr(MODULES[module], function)()
    return device.take_notes()


def become(*command):
    os.execv(command[0], [*command, str(device.last_size)])


if __name__ == "__main__":
    if sys.argv[1:]:
        device.last_size = int(sys.argv[1])
    conversation.serve({"run": run, "exec": become})
