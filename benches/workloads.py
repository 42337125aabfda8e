"""Seeded clouds and boxes for the benchmarks. Needs NumPy only.

    workloads.py room 1000000 room-1m.ply        # also .npy, .bin (x y z intensity)
    workloads.py boxes 9000 boxes-9k.npy         # x y z dx dy dz heading score

Scans are surfaces with uneven density, so only `uniform` fills a volume.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
RING = 200


def _on_cuboid(rng: np.random.Generator, n: int, center: ArrayLike, size: ArrayLike) -> Array:
    """n points spread evenly over the faces of an axis-aligned cuboid."""
    size = np.asarray(size, float)
    areas = np.array([size[1] * size[2], size[0] * size[2], size[0] * size[1]])
    points = rng.random((n, 3)) - 0.5
    axis = rng.choice(3, n, p=areas / areas.sum())
    points[np.arange(n), axis] = rng.choice([-0.5, 0.5], n)
    return np.asarray(points * size + np.asarray(center))


def _on_ellipsoid(rng: np.random.Generator, n: int, center: ArrayLike, radii: ArrayLike) -> Array:
    directions = rng.normal(size=(n, 3))
    return np.asarray(directions / np.linalg.norm(directions, axis=1, keepdims=True) * radii + center)


def uniform(n: int, seed: int = 0) -> Array:
    """The unit cube, filled."""
    return np.random.default_rng(seed).random((n, 3), dtype=np.float32)


def sphere(n: int, seed: int = 0) -> Array:
    """The unit sphere, every point of which is about equally near the origin."""
    return _on_ellipsoid(np.random.default_rng(seed), n, 0, 1).astype(np.float32)


def shape(n: int, seed: int = 0) -> Array:
    """One object of six parts inside the unit sphere, as in ShapeNet."""
    rng = np.random.default_rng(seed)
    parts = []
    for i, count in enumerate(rng.multinomial(n, np.full(6, 1 / 6))):
        surface = _on_cuboid if i % 2 else _on_ellipsoid
        parts.append(surface(rng, count, rng.uniform(-0.4, 0.4, 3), rng.uniform(0.1, 0.6, 3)))
    points = rng.permutation(np.concatenate(parts))
    return np.asarray(points / np.linalg.norm(points, axis=1).max(), np.float32)


def room(n: int, seed: int = 0) -> Array:
    """A furnished hall of 20 x 12 x 3 m with 2 mm of noise, in shuffled order."""
    rng = np.random.default_rng(seed)
    counts = rng.multinomial(n, [0.6] + [0.01] * 40)
    parts = [_on_cuboid(rng, counts[0], [10, 6, 1.5], [20, 12, 3])]
    for i, count in enumerate(counts[1:]):
        size = rng.uniform(0.3, 1.6, 3)
        center = [rng.uniform(1, 19), rng.uniform(1, 11), size[2] / 2]
        parts.append(_on_cuboid(rng, count, center, size) if i % 4 else _on_ellipsoid(rng, count, center, size / 2))
    points = rng.permutation(np.concatenate(parts))
    return np.asarray(points + rng.normal(0, 0.002, points.shape), np.float32)


def lidar(n: int, seed: int = 0) -> Array:
    """One sweep of a 64-beam spinning sensor, in firing order: dense near, sparse far."""
    rng = np.random.default_rng(seed)
    per_beam = -(-n // 64)
    pitch = np.repeat(np.radians(np.linspace(2, -24.8, 64)), per_beam)[:n]
    yaw = np.tile(np.linspace(-np.pi, np.pi, per_beam, endpoint=False), 64)[:n]
    sector = ((yaw + np.pi) / (2 * np.pi) * 90).astype(int) % 90
    wall = rng.uniform(6, 70, 90)[sector] / np.cos(pitch)
    ground = np.where(pitch < 0, 1.73 / np.maximum(-np.sin(pitch), 1e-9), np.inf)
    reach = np.minimum(wall, ground) + rng.normal(0, 0.02, n)
    directions = np.stack([np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), np.sin(pitch)], 1)
    return np.asarray(directions * reach[:, None], np.float32)


def boxes(n: int, seed: int = 0) -> Array:
    """Detector proposals, about 45 around each car: x y z dx dy dz heading score."""
    rng = np.random.default_rng(seed)
    cars = max(1, n // 45)
    side = 5.3 * np.sqrt(cars)
    truth = np.column_stack(
        [
            rng.uniform(0, side, (cars, 2)),
            rng.normal(-1, 0.2, cars),
            rng.normal([3.9, 1.6, 1.56], [0.3, 0.1, 0.1], (cars, 3)),
            rng.uniform(-np.pi, np.pi, cars),
        ]
    )
    jitter = rng.normal(0, [0.3, 0.3, 0.08, 0.2, 0.08, 0.08, 0.12], (n, 7))
    scores = (rng.permutation(n) + 1) / (n + 1)
    return np.column_stack([truth[rng.integers(cars, size=n)] + jitter, scores]).astype(np.float32)


def torus(n: int, seed: int = 0) -> Array:
    """The vertices of a rough torus, in rings of RING. `torus_faces` joins them."""
    along, around = 2 * np.pi * (np.arange(n) // RING) / (n // RING), 2 * np.pi * np.arange(n) / RING
    tube = 0.3 + 0.05 * np.sin(7 * along) + np.random.default_rng(seed).normal(0, 1e-4, n)
    radius = 1 + tube * np.cos(around)
    return np.column_stack([radius * np.cos(along), radius * np.sin(along), tube * np.sin(around)]).astype(np.float32)


def torus_faces(vertices: int) -> Array:
    """Two triangles for each vertex of a whole ring."""
    grid = np.arange(vertices // RING * RING).reshape(-1, RING)
    a, b, c, d = (np.roll(grid, shift, (0, 1)).ravel() for shift in ((0, 0), (-1, 0), (-1, -1), (0, -1)))
    return np.column_stack([a, b, c, a, c, d]).reshape(-1, 3)


MAKERS = {maker.__name__: maker for maker in (uniform, sphere, shape, room, lidar, boxes, torus)}


def ply_header(rows: int, encoding: str = "binary_little_endian", faces: int = 0) -> bytes:
    properties = "".join(f"property float {axis}\n" for axis in "xyz")
    properties += f"element face {faces}\nproperty list uchar int vertex_indices\n" if faces else ""
    return f"ply\nformat {encoding} 1.0\nelement vertex {rows}\n{properties}end_header\n".encode()


def save(path: str, rows: Array) -> None:
    if path.endswith(".npy"):
        np.save(path, rows)
    elif path.endswith(".bin"):
        np.column_stack([rows, np.zeros(len(rows))]).astype("<f4").tofile(path)
    elif path.endswith(".ply"):
        with open(path, "wb") as file:
            file.write(ply_header(len(rows)))
            np.asarray(rows, "<f4").tofile(file)
    else:
        sys.exit(f"{path}: expected .ply, .npy or .bin")


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5) or sys.argv[1] not in MAKERS:
        sys.exit(f"usage: workloads.py {{{'|'.join(MAKERS)}}} COUNT OUTPUT [SEED]")
    seed = int(sys.argv[4]) if len(sys.argv) == 5 else 0
    save(sys.argv[3], MAKERS[sys.argv[1]](int(sys.argv[2]), seed))
