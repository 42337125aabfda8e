"""Brute-force references in plain NumPy, and the clouds that tests share."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays


def cloud(*shape, seed=0, dtype=np.float32):
    return np.random.default_rng(seed).uniform(-1, 1, (*shape, 3)).astype(dtype)


def boxes(*shape, seed=0):
    low, high = [-3, -3, -0.5, 0.5, 0.5, 0.5, -4], [3, 3, 0.5, 3, 2, 2, 4]
    return np.random.default_rng(seed).uniform(low, high, (*shape, 7)).astype(np.float32)


def awkward_clouds(most=40):
    """Small clouds on a lattice, so with ties and copies, and with some non-finite points."""
    numbers = st.sampled_from([-1, -0.5, -0.25, 0, 0, 0.25, 0.5, 0.5, 1, 1, 3, np.nan, np.inf])
    return arrays(np.float32, st.tuples(st.integers(0, most), st.just(3)), elements=numbers, fill=st.nothing())


def pack(clouds):
    return np.concatenate(clouds), np.cumsum([0, *map(len, clouds)]).tolist()


def shifted(indices, start):
    return np.where(indices < 0, -1, indices + start)


def finite(points):
    return np.isfinite(points).all(-1)


def squared_distances(queries, points):
    """(M, N), infinite where either point is not finite."""
    with np.errstate(all="ignore"):
        x, y, z = np.moveaxis(queries[:, None] - points[None], -1, 0)
        return np.where(finite(queries)[:, None] & finite(points), (x * x + y * y) + z * z, np.inf)


def fps(points, n, start=None):
    picks, table = [], squared_distances(points, points)
    least = np.where(finite(points), np.inf, -1)
    while len(picks) < n and (least >= 0).any():
        picks.append(start if start is not None and not picks else int(least.argmax()))
        least = np.minimum(least, table[picks[-1]])
        least[picks] = -1
    return np.array(picks + [-1] * (n - len(picks)), np.int64)


def neighbors(points, queries, k, radius=np.inf, order="nearest", pad=None):
    indices, squared = np.full((len(queries), k), -1), np.full((len(queries), k), np.inf, points.dtype)
    counts = np.zeros(len(queries), np.int32)
    for query, row in enumerate(squared_distances(queries, points)):
        ranked = np.argsort(row, kind="stable") if order == "nearest" else np.arange(len(row))
        found = ranked[row[ranked] < np.float32(radius) ** 2][:k]
        counts[query] = len(found)
        if pad and len(found):
            found = np.concatenate([found, np.full(k - len(found), found[0])])
        indices[query, : len(found)], squared[query, : len(found)] = found, row[found]
    return indices, squared, counts


def gather(features, indices):
    return np.concatenate([features, np.zeros((1, features.shape[1]), features.dtype)])[indices]


def interpolate(points, features, queries, k):
    indices, squared, _ = neighbors(points, queries, k)
    weights = 1 / (np.sqrt(squared).astype(np.float64) + 1e-8)
    weights /= np.maximum(weights.sum(1, keepdims=True), 1e-300)
    return (gather(features, indices) * weights[..., None]).sum(1)


def chamfer(a, b, norm):
    table = squared_distances(a[finite(a)], b[finite(b)]).astype(np.float64)
    if table.size == 0:
        return np.nan
    if norm == 2:
        return table.min(0).mean() + table.min(1).mean()
    return (np.sqrt(table.min(0)).mean() + np.sqrt(table.min(1)).mean()) / 2


def voxelize(points, size, origin):
    kept = finite(points)
    cells = np.floor((points[kept].astype(np.float64) - origin) / size)
    _, places, counts = np.unique(cells[:, ::-1], axis=0, return_inverse=True, return_counts=True)
    inverse = np.full(len(points), -1)
    inverse[kept] = places.ravel()
    means = [points[inverse == voxel].astype(np.float64).mean(0) for voxel in range(len(counts))]
    return np.reshape(means, (-1, 3)), inverse, counts


def is_valid(box):
    return np.isfinite(box).all() and (box[3:6] >= 0).all()


def _corners(box):
    turn = np.exp(1j * box[6])
    return [
        box[0] + 1j * box[1] + turn * (x * box[3] + 1j * y * box[4]) / 2
        for x, y in [(1, 1), (-1, 1), (-1, -1), (1, -1)]
    ]


def _shared_area(a, b):
    """Sutherland-Hodgman clipping, with points as complex numbers."""
    polygon, window = _corners(a), _corners(b)
    for start, end in zip(window, window[1:] + window[:1]):
        sides = [((end - start).conjugate() * (point - start)).imag for point in polygon]
        clipped = []
        for p, q, s, t in zip(polygon, polygon[1:] + polygon[:1], sides, sides[1:] + sides[:1]):
            clipped += [p] * int(s >= 0) + ([p + (q - p) * s / (s - t)] if s * t < 0 else [])
        polygon = clipped
    return sum((p.conjugate() * q).imag for p, q in zip(polygon, polygon[1:] + polygon[:1])) / 2


def iou(a, b, bev=False):
    if not (is_valid(a) and is_valid(b)):
        return 0.0
    a, b = a.astype(np.float64), b.astype(np.float64)
    if bev:
        a[[2, 5]] = b[[2, 5]] = 0, 1
    height = min(a[2] + a[5] / 2, b[2] + b[5] / 2) - max(a[2] - a[5] / 2, b[2] - b[5] / 2)
    shared = _shared_area(a, b) * max(height, 0)
    return shared / (a[3:6].prod() + b[3:6].prod() - shared)


def nms(boxes, scores, threshold, bev=False, labels=None):
    kept = []
    for row in np.argsort(-scores, kind="stable"):
        rivals = [other for other in kept if labels is None or labels[other] == labels[row]]
        if not np.isnan(scores[row]) and all(iou(boxes[row], boxes[other], bev) <= threshold for other in rivals):
            kept.append(row)
    return np.array(kept, np.int64)


def points_in_boxes(points, boxes, margin=0.0):
    owners = np.full(len(points), -1)
    for row, box in reversed(list(enumerate(boxes.astype(np.float64)))):
        if is_valid(box):
            x, y, z = (points - box[:3]).T
            local = (x + 1j * y) * np.exp(-1j * box[6])
            owners[(box[3:6] / 2 + margin >= np.abs([local.real, local.imag, z]).T).all(1)] = row
    return owners
