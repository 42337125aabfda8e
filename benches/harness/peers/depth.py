"""A depth image with hidden points removed, as one would write it in NumPy or CuPy."""

import itertools
from typing import Any

MAX_DEPTH = 100
RADIUS = 5
THRESHOLD = 3


def visible_depth(xp: Any, points: Any, size: list[int], intrinsics: list[float], pose: list[list[float]]) -> Any:
    """`xp` is the array library that holds `points`."""
    (width, height), (fx, fy, cx, cy) = size, intrinsics
    matrix = xp.asarray(pose, xp.float32)
    x, y, z = matrix[:3, :3] @ points.T + matrix[:3, 3:]
    u, v = fx * x / z + cx, fy * y / z + cy
    seen = xp.flatnonzero((z > 0) & (z < MAX_DEPTH) & (u >= 0) & (u < width) & (v >= 0) & (v < height))
    depth = xp.full(width * height, MAX_DEPTH, xp.float32)
    xp.minimum.at(depth, v[seen].astype(xp.int32) * width + u[seen].astype(xp.int32), z[seen])
    depth[depth == MAX_DEPTH] = xp.nan
    depth = depth.reshape(height, width)

    columns, rows = xp.arange(width, dtype=xp.float32), xp.arange(height, dtype=xp.float32)[:, None]
    surface = xp.stack([(columns - cx) / fx * depth, (rows - cy) / fy * depth, depth])
    to_camera = -surface / xp.sqrt((surface * surface).sum(axis=0))
    padded = xp.pad(surface, ((0, 0), (RADIUS, RADIUS), (RADIUS, RADIUS)), constant_values=xp.nan)
    quadrants = {signs: xp.full((height, width), -1, xp.float32) for signs in itertools.product((-1, 1), repeat=2)}
    for down, right in itertools.product(range(-RADIUS, RADIUS + 1), repeat=2):
        if down or right:
            step = padded[:, RADIUS + down : RADIUS + down + height, RADIUS + right : RADIUS + right + width] - surface
            cosine = (step * to_camera).sum(axis=0) / xp.sqrt((step * step).sum(axis=0))
            for (vertical, horizontal), largest in quadrants.items():
                if down * vertical >= 0 and right * horizontal >= 0:
                    xp.fmax(largest, cosine, out=largest)
    depth[xp.isnan(depth) | (sum(quadrants.values()) >= THRESHOLD)] = 0
    return depth
