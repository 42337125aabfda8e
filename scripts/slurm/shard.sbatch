#!/bin/bash
# One task of a job array: one shard of a run on many files. submit.sh submits it, or:
#
#   sbatch --array=0-63 shard.sbatch 64 sample scans/ -n 16384 -o out/
#
#SBATCH --job-name=pcproc
#SBATCH --ntasks=1
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# The total is an argument because SLURM_ARRAY_TASK_COUNT shrinks when only some tasks are submitted again.
shards=$1
shift

# With exec, the SIGTERM of a cancellation or preemption reaches pcproc. With --resume, a requeued task goes on.
exec "${PCPROC:-pcproc}" "$@" --shard "$SLURM_ARRAY_TASK_ID/$shards" --resume
