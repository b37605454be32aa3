#!/bin/sh
# Usage: tests/kernels/suite.sh BUILD [PYTEST_FLAG...]
# What each emulated kernel runs. It leaves a recording in /results for compare_legs.py.
set -eu
MSLEAKS_BUILD=$(realpath "$1")
export MSLEAKS_BUILD
shift

# The one unit test that depends on the machine that runs it.
"$MSLEAKS_BUILD/unit/test_unwind_self"

tracer=$MSLEAKS_BUILD/msleaks-bpf
LD_LIBRARY_PATH=$MSLEAKS_BUILD/standin/9.2 "$tracer" doctor
"$tracer" -o /tmp/train --call-stack c -- "$MSLEAKS_BUILD/workloads/train"
cp -L /tmp/train/latest/* /results/
"$tracer" report /tmp/train > /results/report.txt

python3 -B -m pytest tests/e2e -m 'not host_only' "$@"
