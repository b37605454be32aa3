"""Running programs on the host, and reporting what goes wrong."""

import shlex
import shutil
import subprocess
import sys


class SetupError(Exception):
    """A problem the user can fix; shown without a traceback."""


def note(message):
    # Standard output is for results: make captures the sysroot's path from it.
    print(message, file=sys.stderr, flush=True)


def require(program):
    if not shutil.which(program):
        raise SetupError(f"{program} is not installed")


def run(*command, **options):
    """Return the command's standard output. Its diagnostics are shown only if it fails."""
    command = [str(word) for word in command]
    require(command[0])
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", **options)
    if done.returncode != 0:
        raise SetupError(f"{shlex.join(command)} failed:\n{done.stdout}{done.stderr}".rstrip())
    return done.stdout
