#!/bin/sh
# Installs conda-forge's CPU build of PyTorch into the cache, for the tests that trace it.
set -eu

# shellcheck source=scripts/conda-environment.sh
. "$(dirname "$0")/conda-environment.sh"

install_environment torch torch PyTorch 'the PyTorch tests will be skipped' pytorch-cpu
