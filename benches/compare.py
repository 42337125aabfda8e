"""Measures pcproc beside its peers, on the same inputs in the same run, and checks that the answers agree.

    compare.py table                          every workload, on every device here
    compare.py table 'fps-*' --device cuda    some of them
    compare.py table --python                 the searches, called from Python
    compare.py sweep --device cuda            batches of many shapes, equal and ragged
    compare.py auto --json auto.json          one of the scaling checks

Needs Linux, NumPy and SciPy; the peers are in requirements.txt. Exits 1 if a row has a problem, such as a wrong answer.
"""

import argparse
import json
import os
import shlex
import sys
import tempfile
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

from harness import display, machine, package, sweep
from harness.catalog import CONTESTS
from harness.inputs import prepare
from harness.measure import Failure
from harness.ours import PROJECT, Pcproc
from harness.scaling import CHECKS, Scaling
from harness.table import Table
from harness.worker import Worker

# Seconds after which a peer is given up, unless --in-full is given.
PATIENCE = {"cpu": 240, "cuda": 60}


def parse() -> argparse.Namespace:
    modes = {"table": "pcproc beside its peers.", "sweep": sweep.SUMMARY, "inputs": "Only make the table's inputs."}
    modes |= {name: check.__doc__ or "" for name, check in CHECKS.items()}
    listing = "modes:\n" + "\n".join(f"  {name:8} {text}" for name, text in modes.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=listing, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("mode", choices=modes, metavar="MODE")
    add("patterns", nargs="*", metavar="WORKLOAD", help="names to run, with wildcards (default: all)")
    add("--skip", action="append", default=[], metavar="WORKLOAD", help="a name to leave out, with wildcards")
    add("--device", choices=["cpu", "cuda"], help="default: the CPU, and the GPU if there is one")
    add("--threads", type=int, default=machine.cores(), help="for pcproc and the peers (default: every core)")
    add("--seconds", type=float, default=0.3, help="how long to repeat each measurement; 0 for once (default: 0.3)")
    add("--python", action="store_true", help="time the searches through the installed Python package")
    add("--no-peers", action="store_true", help="time only pcproc")
    add("--in-full", action="store_true", help="let slow peers finish, however long they take")
    add("--profile", action="store_true", help="print the time of each of pcproc's kernels")
    add("--largest", type=int, default=10_000_000, metavar="POINTS", help="the largest cloud in a scaling check")
    add(
        "--cap",
        type=int,
        default=sweep.CAP,
        metavar="POINTS",
        help="the largest batch in the sweep (default: %(default)s)",
    )
    add("--scans", type=Path, metavar="FOLDER", help="real clouds for the mode `scans`")
    add("--inputs", type=Path, default=PROJECT / "target/workloads", metavar="FOLDER", help="where inputs are kept")
    add("--operators", type=Path, metavar="FILE", help="the built benches/operators (default: build it)")
    add("--pcproc", type=Path, metavar="FILE", help="the built pcproc (default: build it)")
    add("--json", type=Path, metavar="FILE", help="also write the results here, for report.py")
    arguments = parser.parse_intermixed_args()
    if arguments.mode == "scans" and not arguments.scans:
        parser.error("the mode `scans` needs --scans FOLDER")
    return arguments


def measure(arguments: argparse.Namespace, scratch: Path) -> display.Row:
    def wanted(name: str) -> bool:
        skipped = any(fnmatch(name, pattern) for pattern in arguments.skip)
        return not skipped and any(fnmatch(name, pattern) for pattern in arguments.patterns or ["*"])

    gpu, inputs = machine.gpu(), arguments.inputs.resolve()
    devices = [arguments.device] if arguments.device else ["cpu", "cuda"] if gpu else ["cpu"]
    keeps_answers = arguments.mode in CHECKS or len(devices) > 1 or not arguments.no_peers
    settings = (arguments.threads, arguments.seconds, arguments.profile, keeps_answers)
    pcproc = Pcproc(arguments.operators, arguments.pcproc, inputs, scratch, *settings)
    results = {"command": shlex.join(sys.argv[1:]), "cpu": machine.processor(), "threads": pcproc.threads, "gpu": gpu}
    if check := CHECKS.get(arguments.mode):
        scaling = Scaling(pcproc, devices, wanted, arguments.largest, arguments.scans)
        return results | {"rows": display.print_checks(check(scaling))}

    offered = sweep.contests(arguments.cap) if arguments.mode == "sweep" else CONTESTS
    contests = [one for one in offered if wanted(one.workload.name) and one.goals.keys() & devices]
    if arguments.python:
        contests = [one for one in contests if one.workload.operator in package.OPERATORS]
    if not contests:
        raise Failure(f"no such workload; choose from {', '.join(one.workload.name for one in offered)}")
    if arguments.mode == "sweep":
        contests = sweep.with_yardsticks(contests)
    worker = Worker(arguments.seconds, None if arguments.in_full else max(map(PATIENCE.__getitem__, devices)))
    if arguments.python:
        pcproc = package.Package(None, None, inputs, scratch, *settings, worker)
    if devices == ["cuda"] and arguments.mode != "inputs" and not arguments.no_peers:
        worker.preload(sorted({peer.module for one in contests for peer in one.goals["cuda"].peers}))
    prepare([contest.workload for contest in contests], inputs)
    if arguments.mode == "inputs":
        return results | {"rows": []}
    table = Table(pcproc, None if arguments.no_peers else worker, extrapolate=not arguments.in_full)
    if arguments.mode == "sweep":
        print(sweep.introduction(arguments.cap), flush=True)
        rows = display.print_checks(sweep.judged(table.rows(contests, devices)))
    else:
        rows = display.print_comparison(table.rows(contests, devices))
    worker.stop()
    versions = machine.versions({peer["module"] for row in rows for peer in row["peers"] if "timing" in peer})
    return results | {"floor": table.floor and asdict(table.floor), "versions": versions, "rows": rows}


def main() -> None:
    arguments = parse()
    os.environ["OMP_NUM_THREADS"] = os.environ["RAYON_NUM_THREADS"] = str(arguments.threads)
    try:
        with tempfile.TemporaryDirectory(prefix="pcproc-bench-") as scratch:
            results = measure(arguments, Path(scratch))
    except Failure as failure:
        sys.exit(f"error: {failure}")
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=1))
    sys.exit(any(row["problems"] for row in results["rows"]))


if __name__ == "__main__":
    main()
