#!/bin/sh
# Installs conda-forge's memray and PyTorch into the cache, for the benchmarks. They have an
# environment of their own, so that memray's needs do not choose the tests' versions.
set -eu

# shellcheck source=scripts/conda-environment.sh
. "$(dirname "$0")/conda-environment.sh"

install_environment memray 'memray, torch' 'memray and PyTorch' \
    'the PyTorch benchmarks cannot run' memray pytorch-cpu
