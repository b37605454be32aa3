#!/bin/bash
# Usage: run.sh BUILD SEEDS SECONDS FUZZER...
# Runs each fuzzer in turn. Its corpus, log and findings stay in BUILD/runs/FUZZER.
set -eu
build=$1 seeds=$2 seconds=$3
shift 3
export UBSAN_OPTIONS=print_stacktrace=1
TIMEFORMAT='%0U %0S'
status=0

for name in "$@"; do
    if [ ! -d "$seeds/$name" ]; then
        echo "There is no fuzzer '$name'; tests/fuzz/rules.mk lists them." >&2
        exit 2
    fi
    run=$build/runs/$name
    mkdir -p "$run/corpus"
    if cpu=$({ time FUZZ_TARGET=$name "$build/harness/fuzzer" -max_total_time="$seconds" \
        -timeout=20 -rss_limit_mb=2048 -malloc_limit_mb=512 -print_final_stats=1 -print_coverage=1 \
        -len_control=0 -entropic=0 -dict="$seeds/$name.dict" -artifact_prefix="$run/" \
        "$run/corpus" "$seeds/$name" > "$run/log" 2>&1; } 2>&1); then
        runs=$(sed -n 's/^stat::number_of_executed_units: *//p' "$run/log")
        edges=$(sed -n 's/^#.*DONE *cov: \([0-9]*\).*/\1/p' "$run/log")
        echo "$name: clean after $runs runs in $((${cpu/ /+})) s of CPU, reaching $edges edges"
    else
        grep -E 'runtime error|ERROR|SUMMARY|it is not so|Test unit written' "$run/log" || true
        echo "$name: FAILED; $run/log has the rest"
        status=1
    fi
done
exit "$status"
