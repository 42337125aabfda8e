"""Trains a small PointNet++ to tell six shapes apart, on the GPU if there is one and else on the CPU.

It makes the shapes itself, each turned, stretched and noisy in its own way, and exits with 1 unless it classifies
at least 95% of new ones rightly.
"""

from __future__ import annotations

import argparse
import math
import sys
import time

import torch
from torch import Tensor, nn

import pcproc

SHAPES = ("sphere", "cube", "cylinder", "cone", "torus", "octahedron")
POINTS = 512
BATCH = 24
GOAL = 0.95


def make_batch(size: int, device: str) -> tuple[Tensor, Tensor]:
    """Clouds (size, POINTS, 3) and their classes."""
    direction = nn.functional.normalize(torch.randn(size, POINTS, 3), dim=-1)
    around, along = torch.rand(2, size, POINTS, 1)
    ring = torch.cat([torch.cos(2 * math.pi * around), torch.sin(2 * math.pi * around)], -1)
    tube = 2 * math.pi * along
    surfaces = [
        direction,
        0.7 * direction / direction.abs().amax(-1, keepdim=True),
        torch.cat([0.6 * ring, 1.6 * along - 0.8], -1),
        torch.cat([0.8 * along.sqrt() * ring, 1 - 1.6 * along.sqrt()], -1),
        torch.cat([(0.7 + 0.3 * tube.cos()) * ring, 0.3 * tube.sin()], -1),
        direction / direction.abs().sum(-1, keepdim=True),
    ]
    classes = torch.randint(len(SHAPES), (size,))
    stretched = torch.stack(surfaces)[classes, torch.arange(size)] * (0.85 + 0.3 * torch.rand(size, 1, 3))
    rotations = torch.linalg.qr(torch.randn(size, 3, 3)).Q
    return (stretched @ rotations + 0.01 * torch.randn(size, POINTS, 3)).to(device), classes.to(device)


def mlp(*widths: int) -> nn.Sequential:
    pairs = zip(widths, widths[1:])
    return nn.Sequential(*(part for a, b in pairs for part in (nn.Linear(a, b), nn.BatchNorm1d(b), nn.ReLU())))


class SetAbstraction(nn.Module):
    """Picks centers, gathers the points around each, and pools what an MLP makes of them."""

    def __init__(self, centers: int, radius: float, k: int, *widths: int) -> None:
        super().__init__()
        self.centers, self.radius, self.k, self.mlp = centers, radius, k, mlp(3 + widths[0], *widths[1:])

    def forward(self, xyz: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        centers = pcproc.gather(xyz, pcproc.fps(xyz, self.centers))
        groups = pcproc.ball_query(xyz, centers, self.radius, self.k, order="row", pad="first").indices
        offsets = (pcproc.gather(xyz, groups) - centers[:, :, None]) / self.radius
        grouped = torch.cat([offsets, pcproc.gather(features, groups)], -1)
        return centers, self.mlp(grouped.flatten(0, 2)).view(*groups.shape, -1).amax(2)


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine, self.coarse = SetAbstraction(64, 0.35, 16, 1, 16, 32), SetAbstraction(16, 0.7, 12, 32, 48, 64)
        self.head = nn.Sequential(mlp(64, 64), nn.Linear(64, len(SHAPES)))

    def forward(self, xyz: Tensor) -> Tensor:
        _, features = self.coarse(*self.fine(xyz, xyz.norm(dim=-1, keepdim=True)))
        return self.head(features.amax(1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--steps", type=int, default=400)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    network, start = Classifier().to(arguments.device), time.perf_counter()
    optimizer = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=arguments.steps)
    for step in range(1, arguments.steps + 1):
        xyz, classes = make_batch(BATCH, arguments.device)
        loss = nn.functional.cross_entropy(network(xyz), classes)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 50 == 0:
            print(f"step {step}: loss {loss.item():.3f}")

    xyz, classes = make_batch(600, arguments.device)
    with torch.no_grad():
        accuracy = (network.eval()(xyz).argmax(1) == classes).float().mean().item()
    print(f"{accuracy:.1%} of {len(xyz)} new shapes, after {time.perf_counter() - start:.0f} s on {arguments.device}")
    sys.exit(accuracy < GOAL)


if __name__ == "__main__":
    main()
