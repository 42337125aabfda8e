import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from torch.testing import assert_close

import pcproc
import reference as ref

MAP = np.array([5e5, 5e6, 300])


def principal_axes(points, k, radius=np.inf):
    """Normals of either sign, and curvatures."""
    vectors, curvature = np.full(points.shape, np.nan), np.full(len(points), np.nan)
    for row, squared in enumerate(ref.squared_distances(points, points)):
        nearest = [other for other in np.argsort(squared, kind="stable")[:k] if squared[other] < radius**2]
        if len(nearest) >= 3:
            values, axes = np.linalg.eigh(np.cov(points[nearest].T))
            vectors[row], curvature[row] = axes[:, 0], values[0] / values.sum()
    return vectors, curvature


def statistical_inliers(points, k, std_ratio):
    others = min(k, ref.finite(points).sum() - 1)
    if others < 1:
        return np.zeros(len(points), bool)
    distances = np.sqrt(np.sort(ref.squared_distances(points, points))[:, 1 : others + 1])
    means = distances.mean(1, dtype=np.float64).astype(np.float32).astype(np.float64)
    measured = means[np.isfinite(means)]
    return means <= measured.mean() + std_ratio * measured.std(ddof=1)


def floor(*shape):
    return ref.cloud(*shape, dtype=np.float64) * [1, 1, 0]


@pytest.mark.parametrize("toward", [None, (1, -5, 2), "up", "outward"])
@pytest.mark.parametrize("radius", [None, 0.4])
def test_normals_of_one_cloud(on, toward, radius):
    points = ref.cloud(120) + np.float32([0.5, 0, 0])
    points[7] = np.nan
    vectors, curvature = on.normals(points, 9, toward=toward, radius=radius, return_curvature=True)
    axes, expected = principal_axes(points, 9, radius or np.inf)
    named = {None: -points, "up": [0, 0, 1], "outward": points - np.nanmean(points, 0)}
    direction = named[toward] if toward in named else toward - points
    assert vectors.dtype == curvature.dtype == np.float32
    assert_allclose(vectors, axes * np.sign((axes * direction).sum(1, keepdims=True)), atol=1e-4)
    assert_allclose(curvature, expected, atol=1e-6)
    assert (np.isnan(curvature).sum() > 1) == (radius is not None)


def test_each_cloud_of_a_batch_has_its_own_normals(on):
    batch = ref.cloud(3, 50)
    single = np.stack([pcproc.normals(cloud, toward="outward") for cloud in batch])
    assert_array_equal(on.normals(batch, toward="outward"), single)
    packed = on.normals(batch.reshape(-1, 3), 30, toward="outward", offsets=[0, 50, 50, 100, 150])
    assert_array_equal(packed, single.reshape(-1, 3))
    assert on.normals(batch[:, :0]).shape == (3, 0, 3)
    assert on.normals(batch[:, ::2].astype(np.float16)).dtype == np.float32


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_each_cloud_may_have_its_own_viewpoint(on, dtype):
    batch, viewpoints = (floor(2, 20) + np.array([0, 0, 5])).astype(dtype), np.float32([[0, 0, 4], [0, 0, 6]])
    assert_array_equal(on.normals(batch, toward=viewpoints)[..., 2], [[-1] * 20, [1] * 20])
    packed = on.normals(batch.reshape(-1, 3), toward=viewpoints, offsets=[0, 5, 40])
    assert_array_equal(packed[:, 2], [-1] * 5 + [1] * 35)
    assert (on.normals(batch, toward=np.array([0, 0, 6]))[..., 2] == 1).all()


def test_map_coordinates_keep_their_precision_and_their_viewpoint(on):
    batch = 0.05 * floor(2, 40) + MAP + [[[0, 0, -0.01]], [[0, 0, 0.01]]]
    vectors = on.normals(batch, 5, toward=MAP.tolist())
    assert vectors.dtype == np.float64
    assert_array_equal(vectors, [[[0, 0, 1]] * 40, [[0, 0, -1]] * 40])
    points = ref.cloud(100, dtype=np.float64)
    assert_array_equal(on.statistical_inliers(points + MAP, 4, 0.5), statistical_inliers(points, 4, 0.5))
    assert_array_equal(on.radius_inliers(points + MAP, 0.4, 2), pcproc.radius_inliers(points, 0.4, 2))


@given(clouds=st.lists(ref.awkward_clouds(), min_size=1, max_size=3), k=st.integers(1, 14))
def test_packed_inliers(on, clouds, k):
    points, offsets = ref.pack(clouds)
    kept = on.statistical_inliers(points, k, 0.37, offsets=offsets)
    assert kept.dtype == bool
    assert_array_equal(kept, np.concatenate([statistical_inliers(cloud, k, 0.37) for cloud in clouds]))
    crowded = [(ref.squared_distances(cloud, cloud) < 1).sum(1) > k - 1 for cloud in clouds]
    assert_array_equal(on.radius_inliers(points, 1, k - 1, offsets=offsets), np.concatenate(crowded))


def test_each_cloud_of_a_batch_has_its_own_statistics(on):
    batch = ref.cloud(2, 60) * np.float32([[[1]], [[100]]])
    batch[:, 9] = [[5, 5, 5], [500, 500, 500]]
    assert_array_equal(on.statistical_inliers(batch, 5, 2), [np.arange(60) != 9] * 2)
    assert_array_equal(on.radius_inliers(batch, 2, 5), [np.arange(60) != 9, [False] * 60])


def everything(points, viewpoints):
    return (
        pcproc.normals(points, 8, toward=viewpoints),
        *pcproc.normals(points, toward=(0, 0, 9), radius=2.0, return_curvature=True),
        pcproc.normals(points, 40, toward="outward"),
        pcproc.statistical_inliers(points, 8, 1.0),
        pcproc.radius_inliers(points, 0.1, 2),
    )


@pytest.mark.skipif(not hasattr(torch.library, "register_fake"), reason="needs PyTorch 2.4")
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_they_compile_whole_and_have_no_gradient(device, dtype):
    arguments = [torch.from_numpy(ref.cloud(*shape)).to(device, dtype).requires_grad_() for shape in [(2, 50), (2,)]]
    found, expected = torch.compile(everything, fullgraph=True, backend="aot_eager")(*arguments), everything(*arguments)
    assert_close(found, expected, atol=0, rtol=0)
    assert not any(result.requires_grad for result in (*found, *expected))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_captured_graph_replays_on_new_data(gpu, dtype):
    points, viewpoints = [torch.from_numpy(ref.cloud(*shape)).to(gpu, dtype) for shape in [(2, 20_000), (2,)]]
    everything(points, viewpoints)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = everything(points, viewpoints)
    points.copy_(torch.from_numpy(ref.cloud(2, 20_000, seed=1)))
    viewpoints.neg_()
    graph.replay()
    assert_close(results, everything(points.cpu(), viewpoints.cpu()), check_device=False, atol=0, rtol=0)
