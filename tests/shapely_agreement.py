#!/usr/bin/env python3
"""Checks `pcproc iou` against shapely on 100,000 seeded pairs, many of them nearly parallel or touching.

pip install numpy shapely
python tests/shapely_agreement.py target/release/pcproc [--device cuda]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

Array = NDArray[np.float64]

PAIRS = 100_000
TOLERANCE = 1e-6
# Without snapping to a grid, GEOS itself goes wrong on some nearly coincident edges.
GRID = 1e-11


def awkward_pairs(rng: np.random.Generator) -> tuple[Array, Array]:
    def tiny() -> Array:
        return rng.choice([0, 1e-15, -1e-12, 1e-9, -1e-7, 1e-4], PAIRS)

    a, b = rng.uniform([-50, -50, -1, 0.2, 0.2, 0.5, -7], [50, 50, 1, 12, 3, 3, 7], (2, PAIRS, 7))
    b = np.where(rng.random((PAIRS, 1)) < 0.4, a, b)
    parallel = a[:, 6] + rng.choice([0, 0, np.pi, np.pi / 2], PAIRS) + tiny()
    b[:, 6] = np.where(rng.random(PAIRS) < 0.7, parallel, b[:, 6])

    def offset(size: int) -> Array:
        touching, flush = (a[:, size] + b[:, size]) / 2, (a[:, size] - b[:, size]) / 2
        choices = np.stack([np.zeros(PAIRS), touching, flush, rng.uniform(-touching, touching)])
        return np.asarray(choices[rng.integers(4, size=PAIRS), np.arange(PAIRS)] + tiny())

    shift = (offset(3) + 1j * offset(4)) * np.exp(1j * a[:, 6])
    b[:, 0], b[:, 1] = a[:, 0] + shift.real, a[:, 1] + shift.imag
    return a, b


def shapely_iou(a: Array, b: Array, bev: bool) -> Array:
    def footprints(boxes: Array) -> NDArray[np.object_]:
        corners = (boxes[:, 3:4] * [1, -1, -1, 1] + 1j * boxes[:, 4:5] * [1, 1, -1, -1]) / 2
        corners = corners * np.exp(1j * boxes[:, 6:7]) + (boxes[:, 0:1] - a[:, 0:1]) + 1j * (boxes[:, 1:2] - a[:, 1:2])
        return np.asarray(shapely.polygons(np.stack([corners.real, corners.imag], axis=2)))

    shared = shapely.area(shapely.intersection(footprints(a), footprints(b), grid_size=GRID))
    if not bev:
        top = np.minimum(a[:, 2] + a[:, 5] / 2, b[:, 2] + b[:, 5] / 2)
        shared *= np.maximum(top - np.maximum(a[:, 2] - a[:, 5] / 2, b[:, 2] - b[:, 5] / 2), 0)
    sizes = slice(3, 5 if bev else 6)
    return np.asarray(shared / (a[:, sizes].prod(axis=1) + b[:, sizes].prod(axis=1) - shared))


def pcproc_iou(command: list[str], a: Array, b: Array, bev: bool) -> Array:
    with tempfile.TemporaryDirectory() as folder:
        first, second, output = (Path(folder) / f"{name}.npy" for name in ("a", "b", "iou"))
        np.save(first, a)
        np.save(second, b)
        flags = ["--aligned", "--quiet", *(["--bev"] if bev else [])]
        subprocess.run([*command, "iou", first, second, "-o", output, *flags], check=True)
        return np.asarray(np.load(output), np.float64)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    a, b = awkward_pairs(np.random.default_rng(0))
    # The second half lies in map coordinates.
    a[PAIRS // 2 :, :2] += 1e7
    b[PAIRS // 2 :, :2] += 1e7
    for bev in (True, False):
        errors = np.abs(pcproc_iou(sys.argv[1:], a, b, bev) - shapely_iou(a, b, bev))
        worst = errors.argmax()
        print(f"{'footprints' if bev else 'volumes'}: the largest difference in {PAIRS} pairs is {errors[worst]:.1e}")
        if not errors[worst] <= TOLERANCE:
            sys.exit(f"they disagree on {a[worst].tolist()} and {b[worst].tolist()}")


if __name__ == "__main__":
    main()
