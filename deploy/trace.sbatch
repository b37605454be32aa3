#!/bin/bash
# Usage: sbatch --nodes=N deploy/trace.sbatch LAUNCHER [ARGUMENT...]
# Runs the launcher, such as torchrun, once on each node under a tracer, and reports on all nodes.
# MSLEAKS_OUTPUT is a folder that they all share. MSLEAKS_FLAGS are more options for the tracers.
#SBATCH --job-name=msleaks-bpf
#SBATCH --ntasks-per-node=1
set -u

program=$(command -v "${MSLEAKS_PROGRAM:-msleaks-bpf}") || {
    echo "msleaks-bpf is not on PATH; install it, or set MSLEAKS_PROGRAM." >&2
    exit 1
}
folder=${MSLEAKS_OUTPUT:-$SLURM_SUBMIT_DIR/leaksDumpResults/$SLURM_JOB_ID}
read -ra flags <<<"${MSLEAKS_FLAGS:-}"
# A job that is requeued keeps its id.
run=$SLURM_JOB_ID.${SLURM_RESTART_COUNT:-0}

mkdir -p "$folder" || exit
# The launcher runs as you, with your environment. Only the tracer is root.
srun --ntasks-per-node=1 sudo --non-interactive \
    "$program" --run-id "$run" -o "$folder" --format none "${flags[@]}" -- "$@"
status=$?

"$program" report "$folder" || [ "$status" != 0 ] || status=1
exit "$status"
