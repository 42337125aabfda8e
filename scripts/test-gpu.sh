#!/usr/bin/env bash
# Runs the tests that need a GPU: on its cubin, on the PTX, and under compute-sanitizer, side by side.
#
#   scripts/test-gpu.sh                  builds them first
#   scripts/test-gpu.sh SUITE PCPROC     uses the test binary and pcproc built elsewhere
set -euo pipefail
cd "$(dirname "$0")/.."
if (($# == 2)); then
    suite=$1
    export PCPROC_BIN=$2
else
    suite=$(cargo test --test suite --no-run 2>&1 | sed -n 's/.*Executable.*(\(.*\))/\1/p')
fi
logs=$(mktemp -d)
trap 'rm -r "$logs"' EXIT

declare -A jobs
start() {
    "${@:2}" >"$logs/$1" 2>&1 &
    jobs[$1]=$!
}
start cubin "$suite" --ignored
start ptx env PCPROC_CUDA_IMAGE=compute_70 "$suite" --ignored
for tool in memcheck racecheck; do
    # The tests that also run on simulated GPUs; the larger ones would take hours here.
    start $tool compute-sanitizer --tool $tool --error-exitcode 1 "$suite" --ignored ::gpu
done

status=0
for name in cubin ptx memcheck racecheck; do
    if wait "${jobs[$name]}"; then
        grep -E '^test result|SUMMARY' "$logs/$name" | sed "s/^/$name: /"
    else
        grep -v '\.\.\. ok$' "$logs/$name" | sed "s/^/$name: /"
        status=1
    fi
done
exit $status
