#!/bin/bash
# Starts a one-node Slurm, runs submit.sh on it with one task cancelled and submitted again, and checks the result.
#
#   sudo scripts/slurm/check.sh target/release/pcproc
#
# Needs root, and Debian's slurm-wlm, munge and iproute2. The cluster lives in namespaces of its own: it has no network
# but loopback, does not meet any Slurm that the machine runs, and ends with this script.
set -euo pipefail

if [[ $$ != 1 ]]; then
    exec unshare --net --uts --pid --fork --kill-child --mount-proc "$0" "$@"
fi

PCPROC=$(realpath "${1:?give the pcproc binary}")
submit=$(realpath "$(dirname "$0")/submit.sh")
work=$(mktemp -d)
export PCPROC SLURM_CONF=$work/slurm.conf
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
cd "$work"

fail() {
    echo "FAILED: $1" >&2
    tail -n 15 ./*.log out/.pcproc/logs/* >&2
    exit 1
}

await() {
    local deadline=$((SECONDS + 300))
    until "$@"; do
        ((SECONDS < deadline)) || fail "gave up waiting for: $*"
        sleep 0.05
    done
}

start_cluster() {
    hostname localhost
    ip link set lo up
    # Slurm resolves no name on a machine whose only address is 127.0.0.1.
    ip address add 127.0.0.2/8 dev lo
    mkdir state spool
    (umask 077 && head -c 1024 /dev/urandom > munge.key)
    munged --force --key-file="$work/munge.key" --socket="$work/munge.socket" --pid-file="$work/munge.pid" \
        --log-file="$work/munge.log" --seed-file="$work/munge.seed"
    cat > slurm.conf <<END
ClusterName=check
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
SlurmctldLogFile=$work/slurmctld.log
SlurmdLogFile=$work/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=ALL Default=YES
END
    slurmctld
    slurmd
    await node_is_idle
}

node_is_idle() { [[ $(sinfo --noheader --format=%t 2> /dev/null) == idle ]]; }
queue_is_empty() { [[ -z $(squeue --noheader) ]]; }
ended_as() { scontrol show job "$1" | grep -q "JobState=$2"; }

make_inputs() {
    mkdir -p scans/{a,b}
    for seed in {0..7}; do
        awk -v seed="$seed" 'BEGIN { srand(seed); for (i = 0; i < 50000; i++) print rand(), rand(), rand() }' > "$seed.xyz"
    done
    for file in {0..199}; do
        ln "$((file % 8)).xyz" "scans/a/$file.xyz"
        ln "$(((file + 3) % 8)).xyz" "scans/b/$file.xyz"
    done
}

start_cluster
make_inputs
command=(sample scans -n 10000 --format ply)
"$PCPROC" "${command[@]}" -o reference --quiet

echo "== $(sinfo --version): four tasks, and task 2 is cancelled once it has finished a file"
read -r array report < <("$submit" 4 out --cpus-per-task=1 -- "${command[@]}")
await test -s out/.pcproc/journal-2-of-4.jsonl
scancel "${array}_2"
await queue_is_empty
tail -n 3 out/.pcproc/logs/report.log
ended_as "${array}_2" CANCELLED || fail "task 2 ended before it could be cancelled"
ended_as "$report" FAILED || fail "the report missed the cancelled task"
grep -qx "unfinished shards, of 4: 2" out/.pcproc/logs/report.log || fail "the report did not name shard 2 alone"
[[ -z $(find out -name '*.tmp') ]] || fail "the cancelled task left a temporary file"

echo "== task 2 again"
read -r array report < <("$submit" 4 out --cpus-per-task=1 --array=2 -- "${command[@]}")
await queue_is_empty
cat out/.pcproc/logs/{shard-2,report}.log
ended_as "$report" COMPLETED || fail "the report is not content"
grep -q skipped out/.pcproc/logs/shard-2.log || fail "task 2 did its finished files again"
grep -qx "400 ok, 0 failed, 0 missing" out/.pcproc/logs/report.log || fail "the report's counts are wrong"
diff -r --exclude=.pcproc --exclude=index.html reference out || fail "the outputs differ from those of one run"
echo "PASSED: 400 outputs equal those of one unbroken run"
