"""Peers on the CPU."""

import os
from typing import Any

import numpy as np

from workloads import Array

from ..inputs import Case, spatial_order
from . import Call
from .depth import visible_depth


def fps_buckets(case: Case, height: int) -> Call:
    import fpsample

    clouds, samples = case.each("points"), case.part(case.option("samples"))
    return Call(lambda: [fpsample.bucket_fps_kdline_sampling(cloud, samples, height, 0) for cloud in clouds])


def neighbors_kdtree(case: Case) -> Call:
    from pykdtree.kdtree import KDTree

    clouds, centers, k, radius = case.each("points"), case.centers(), case.option("k"), case.option("radius")

    def run() -> list[Array]:
        pairs = zip(clouds, centers, strict=True)
        return [
            KDTree(cloud).query(queries, k, distance_upper_bound=radius, sqr_dists=True)[1] for cloud, queries in pairs
        ]

    sizes = np.diff(case.offsets("points"))[:, None, None]
    return Call(run, lambda rows: np.where(np.array(rows) < sizes, np.array(rows, np.int64), -1))


def _nanoflann(cloud: Array, queries: Array, k: int) -> Any:
    """Distances and rows."""
    from pynanoflann import KDTree

    tree = KDTree(k)
    tree.fit(cloud)
    return tree.kneighbors(queries, n_jobs=int(os.environ["OMP_NUM_THREADS"]))


def knn_nanoflann(case: Case) -> Call:
    pairs = list(zip(case.each("points"), case.centers(), strict=True))
    return Call(lambda: [_nanoflann(cloud, queries, case.option("k"))[1] for cloud, queries in pairs])


def chamfer_nanoflann(case: Case) -> Call:
    pairs = list(zip(case.each("a"), case.each("b"), strict=True))
    return Call(lambda: [chamfer(_nanoflann(b, a, 1)[0], _nanoflann(a, b, 1)[0]) for a, b in pairs])


def knn_kdtree_presorted(case: Case) -> Call:
    """The peer is given the cloud in the order that suits it, free of charge."""
    from pykdtree.kdtree import KDTree

    order = spatial_order(case.rows("points"))
    points, k = case.rows("points")[order], case.option("k")
    return Call(lambda: KDTree(points).query(points, k, sqr_dists=True)[1], lambda rows: order[rows][order.argsort()])


def chamfer(there: Any, back: Any) -> list[float]:
    """Both Chamfer distances, from the nearest distances each way, in any array library."""
    return [float(there.mean() + back.mean()) / 2, float((there * there).mean() + (back * back).mean())]


def chamfer_kdtree(case: Case) -> Call:
    from pykdtree.kdtree import KDTree

    pairs = list(zip(case.each("a"), case.each("b"), strict=True))
    return Call(lambda: [chamfer(KDTree(b).query(a)[0], KDTree(a).query(b)[0]) for a, b in pairs])


def chamfer_open3d(case: Case) -> Call:
    import open3d

    a, b = (open3d.geometry.PointCloud(open3d.utility.Vector3dVector(case.rows(name).astype(float))) for name in "ab")
    return Call(lambda: chamfer(*(np.asarray(x.compute_point_cloud_distance(y)) for x, y in ((a, b), (b, a)))))


def emd_scipy(case: Case) -> Call:
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    def optimum(a: Array, b: Array) -> float:
        distances = cdist(a, b)
        return float(distances[linear_sum_assignment(distances)].mean())

    pairs = list(zip(case.each("a"), case.each("b"), strict=True))
    return Call(lambda: [optimum(a, b) for a, b in pairs])


def voxel_numpy(case: Case) -> Call:
    points, size = case.rows("points"), case.option("size")

    def run() -> Array:
        x, y, z = (np.floor(axis.astype(float) / size).astype(np.int64) for axis in points.T)
        keys = (z - z.min()) << 42 | (y - y.min()) << 21 | (x - x.min())
        _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
        return np.stack([np.bincount(inverse, axis) / counts for axis in points.T], axis=1)

    return Call(run)


def _footprints(boxes: Array) -> Any:
    import shapely

    along, across = boxes[:, 3:4] * [0.5, -0.5, -0.5, 0.5], boxes[:, 4:5] * [0.5, 0.5, -0.5, -0.5]
    cos, sin = np.cos(boxes[:, 6:7]), np.sin(boxes[:, 6:7])
    x, y = boxes[:, 0:1] + along * cos - across * sin, boxes[:, 1:2] + along * sin + across * cos
    return shapely.polygons(np.stack([x, y], axis=2))


def iou_shapely(case: Case) -> Call:
    import shapely

    a, b, bev = case.rows("a").astype(float), case.rows("b").astype(float), case.option("bev")
    a = a[: case.part(len(a))]

    def run() -> Array:
        shapes_a, shapes_b = _footprints(a), _footprints(b)
        i, j = shapely.STRtree(shapes_b).query(shapes_a, "intersects")
        shared = shapely.area(shapely.intersection(shapes_a[i], shapes_b[j]))
        if not bev:
            top = np.minimum(a[i, 2] + a[i, 5] / 2, b[j, 2] + b[j, 5] / 2)
            shared *= np.maximum(top - np.maximum(a[i, 2] - a[i, 5] / 2, b[j, 2] - b[j, 5] / 2), 0)
        size_a, size_b = (boxes[:, 3 : 5 if bev else 6].prod(axis=1) for boxes in (a, b))
        matrix = np.zeros((len(a), len(b)), np.float32)
        matrix[i, j] = shared / (size_a[i] + size_b[j] - shared)
        return matrix

    return Call(run)


def nms_shapely(case: Case) -> Call:
    import shapely

    boxes, threshold = case.rows("boxes").astype(float), case.option("threshold")

    def run() -> list[int]:
        shapes, areas = _footprints(boxes), boxes[:, 3] * boxes[:, 4]
        tree, undecided, kept = shapely.STRtree(shapes), np.ones(len(boxes), bool), []
        for row in np.argsort(-boxes[:, 7], kind="stable").tolist():
            if undecided[row]:
                undecided[row] = False
                kept.append(row)
                near = tree.query(shapes[row])
                near = near[undecided[near]]
                shared = shapely.area(shapely.intersection(shapes[row], shapes[near]))
                undecided[near[shared > threshold * (areas[row] + areas[near] - shared)]] = False
        return kept

    return Call(run)


def inbox_numpy(case: Case) -> Call:
    points, boxes = case.rows("points"), case.rows("boxes")

    def run() -> Array:
        xs, ys, zs = np.ascontiguousarray(points.T)
        owners = np.full(len(points), -1, np.int32)
        for row, (x, y, z, dx, dy, dz, heading, _) in reversed(list(enumerate(boxes))):
            cos, sin, east, north = np.cos(heading), np.sin(heading), xs - x, ys - y
            inside = (abs(east * cos + north * sin) <= dx / 2) & (abs(north * cos - east * sin) <= dy / 2)
            owners[inside & (abs(zs - z) <= dz / 2)] = row
        return owners

    return Call(run)


def project_numpy(case: Case) -> Call:
    points = case.rows("points")
    return Call(lambda: visible_depth(np, points, **case.workload.options))


def read_plyfile(case: Case) -> Call:
    from plyfile import PlyData

    def run() -> Array:
        vertices = PlyData.read(case.path("file"))["vertex"]
        return np.stack([vertices[axis] for axis in "xyz"], axis=1)

    return Call(run)


def read_open3d(case: Case) -> Call:
    import open3d

    return Call(lambda: open3d.io.read_point_cloud(str(case.path("file"))), lambda cloud: np.array(cloud.points))


def read_pypcd4(case: Case) -> Call:
    from pypcd4 import PointCloud

    return Call(lambda: PointCloud.from_path(case.path("file")), lambda cloud: np.asarray(cloud.numpy()))
