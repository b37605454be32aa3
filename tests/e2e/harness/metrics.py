"""Prometheus's text format, and its own programs as scripts/install-prometheus.sh unpacks them."""

import re
import subprocess

import pytest

from . import build

DEPLOY = build.TESTS.parent / "deploy"


def prometheus_program(name):
    path = build.torch_python().parents[2] / "prometheus/usr/bin" / name
    if not path.exists():
        pytest.skip("NOT TESTED: Prometheus is missing; run scripts/install-prometheus.sh")
    return path


def promtool(*arguments, text=None):
    command = [prometheus_program("promtool"), *arguments]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def values(text, name, **labels):
    """Of the series of that name that have those labels."""
    series = re.findall(rf"^msleaks_{name}\{{(.*)\}} (\S+)$", text, re.MULTILINE)
    wanted = [f',{key}="{value}"' for key, value in labels.items()]
    return [float(value) for has, value in series if all(label in has for label in wanted)]
