"""Peers for normals, the outlier filters and surface sampling. Each call builds its own k-d tree."""

import os
from typing import Any

import numpy as np

from ..inputs import Case
from . import Call


def _open3d_cloud(case: Case) -> Any:
    import open3d

    return open3d.geometry.PointCloud(open3d.utility.Vector3dVector(case.rows("points").astype(float)))


def normals_open3d(case: Case) -> Call:
    import open3d

    cloud, search = _open3d_cloud(case), open3d.geometry.KDTreeSearchParamKNN(case.option("k"))
    return Call(lambda: cloud.estimate_normals(search), lambda _: np.array(cloud.normals))


def normals_small_gicp(case: Case) -> Call:
    import small_gicp

    cloud, threads = small_gicp.PointCloud(case.rows("points").astype(float)), int(os.environ["OMP_NUM_THREADS"])

    def run() -> None:
        tree = small_gicp.KdTree(cloud, num_threads=threads)
        small_gicp.estimate_normals(cloud, tree, num_neighbors=case.option("k"), num_threads=threads)

    return Call(run, lambda _: cloud.normals()[:, :3])


def outliers_open3d(case: Case) -> Call:
    cloud = _open3d_cloud(case)
    # Open3D counts the point itself among the neighbors.
    return Call(lambda: cloud.remove_statistical_outlier(case.option("k") + 1, case.option("std_ratio"))[1])


def isolated_open3d(case: Case) -> Call:
    cloud = _open3d_cloud(case)
    return Call(lambda: cloud.remove_radius_outlier(case.option("min_neighbors"), case.option("radius"))[1])


def surface_open3d(case: Case) -> Call:
    import open3d

    mesh = open3d.io.read_triangle_mesh(str(case.path("mesh")))
    return Call(lambda: mesh.sample_points_poisson_disk(case.option("samples")), lambda cloud: np.array(cloud.points))
