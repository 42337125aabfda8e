"""Times whole training steps of PointNet++ on pcproc's `pointnet2_ops`, and on the original where that is installed.

    training.py                  the three networks, on the GPU
    training.py vote --json run.json

A step is forward, backward and Adam in float32. Needs PyTorch and pcproc. Exits 1 if the first losses disagree.
"""

import argparse
import importlib.util
import json
import math
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness.measure import Failure, output_of, repeat
from workloads import MAKERS

# Convolutions round to TF32, and the original fuses multiply-adds.
LOSS_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Network:
    maker: str
    clouds: int
    size: int
    # Set abstraction layers: centers (None for one group of all), radius, neighbors and the widths of the MLP.
    abstractions: list[tuple[int | None, float | None, int | None, list[int]]]
    # The widths of the feature propagation layers, deepest first.
    propagations: list[list[int]]
    # On an H100.
    target_ms: float


NETWORKS = {
    "classify": Network(
        "shape",
        32,
        1024,
        [
            (512, 0.2, 64, [0, 64, 64, 128]),
            (128, 0.4, 64, [128, 128, 128, 256]),
            (None, None, None, [256, 256, 512, 1024]),
        ],
        [],
        20.8,
    ),
    "vote": Network(
        "room",
        8,
        40_000,
        [
            (2048, 0.2, 64, [0, 64, 64, 128]),
            (1024, 0.4, 32, [128, 128, 128, 256]),
            (512, 0.8, 16, [256, 128, 128, 256]),
            (256, 1.2, 16, [256, 128, 128, 256]),
        ],
        [[512, 256, 256], [512, 256, 256]],
        29.0,
    ),
    "segment": Network(
        "lidar",
        8,
        16_384,
        [
            (4096, 0.5, 32, [0, 32, 32, 64]),
            (1024, 1.0, 32, [64, 64, 96, 128]),
            (256, 2.0, 32, [128, 128, 196, 256]),
            (64, 4.0, 32, [256, 256, 384, 512]),
        ],
        [[768, 512, 512], [640, 512, 512], [576, 256, 256], [256, 128, 128]],
        29.5,
    ),
}


def clouds_of(network: Network) -> Any:
    clouds = [MAKERS[network.maker](network.size, seed) for seed in range(network.clouds)]
    if network.maker == "lidar":
        clouds = [np.random.default_rng(seed).permutation(cloud) for seed, cloud in enumerate(clouds)]
    return np.stack(clouds)


def measure(network: Network, device: str, seconds: float) -> dict[str, float]:
    """Trains on whichever `pointnet2_ops` this process imports."""
    import torch
    from pointnet2_ops.pointnet2_modules import PointnetFPModule, PointnetSAModule

    torch.manual_seed(0)
    abstractions = [PointnetSAModule(list(widths), *grouping) for *grouping, widths in network.abstractions]
    propagations = [PointnetFPModule(widths) for widths in network.propagations]
    optimizer = torch.optim.Adam(torch.nn.ModuleList(abstractions + propagations).to(device).parameters())
    xyz, losses = torch.from_numpy(clouds_of(network)).to(device), []

    def step() -> float:
        start = time.perf_counter()
        optimizer.zero_grad()
        levels = [(xyz, None)]
        for layer in abstractions:
            levels.append(layer(*levels[-1]))
        known, features = levels.pop()
        for layer, (unknown, skipped) in zip(propagations, reversed(levels), strict=False):
            known, features = unknown, layer(unknown, known, skipped, features)
        assert features is not None
        loss = features.square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        return 1e3 * (time.perf_counter() - start)

    return asdict(repeat(step, seconds, compiles=True)) | {"first_loss": losses[0]}


def in_own_process(launcher: list[str], options: argparse.Namespace) -> Any:
    words = [__file__, *options.networks, "--device", options.device, "--seconds", str(options.seconds), "--here"]
    return json.loads(output_of([sys.executable, *launcher, *words]).splitlines()[-1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("networks", nargs="*", default=list(NETWORKS), metavar="NETWORK", help=", ".join(NETWORKS))
    parser.add_argument("--device", default="cuda", help="default: cuda")
    parser.add_argument("--seconds", type=float, default=1.0, help="how long to repeat each step (default: 1)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    parser.add_argument("--here", action="store_true", help="time what this process imports, and print JSON")
    options = parser.parse_args()
    if unknown := set(options.networks) - set(NETWORKS):
        parser.error(f"no network is called {min(unknown)}; there are {', '.join(NETWORKS)}")
    if options.here:
        print(json.dumps({name: measure(NETWORKS[name], options.device, options.seconds) for name in options.networks}))
        return 0

    try:
        ours = in_own_process(["-m", "pcproc.compat"], options)
    except Failure as failure:
        sys.exit(f"pcproc failed: {failure}")
    try:
        original = in_own_process([], options) if importlib.util.find_spec("pointnet2_ops") else {}
    except Failure as failure:
        print(f"the original failed: {failure}", file=sys.stderr)
        original = {}
    if options.json:
        options.json.write_text(json.dumps({"pcproc": ours, "original": original}, indent=1))

    agree = True
    print(f"{'network':10}{'pcproc, ms':>12}{'H100 target':>13}{'original, ms':>14}{'times faster':>14}")
    for name, row in ours.items():
        line = f"{name:10}{row['median']:12.1f}{NETWORKS[name].target_ms:13.1f}"
        if peer := original.get(name):
            line += f"{peer['median']:14.1f}{peer['median'] / row['median']:14.2f}"
            if not math.isclose(row["first_loss"], peer["first_loss"], rel_tol=LOSS_TOLERANCE):
                line += f"  the first loss is {row['first_loss']}, and the original's {peer['first_loss']}"
                agree = False
        print(line)
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
