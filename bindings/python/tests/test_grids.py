import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import pcproc
import reference as ref


@pytest.mark.parametrize("origin", [None, (0.1, -0.2, 0.3), "min"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_voxels_of_one_cloud(on, origin, dtype):
    points = ref.cloud(200, dtype=dtype)
    centroids, inverse, counts = on.voxelize(points, 0.5, origin=origin)
    expected = ref.voxelize(points, 0.5, points.min(0) if origin == "min" else origin or 0)
    assert (centroids.dtype, inverse.dtype) == (dtype, np.int64)
    assert_allclose(centroids, expected[0], atol=np.finfo(dtype).eps)
    assert_array_equal(inverse, expected[1])
    assert_array_equal(counts, expected[2])


def test_a_batch_of_voxels_is_padded(on):
    points = ref.cloud(2, 100) * np.float32([[[1]], [[0.3]]])
    batch, small = on.voxelize(points, 0.5), on.voxelize(points[1], 0.5)
    assert len(small.points) == 8 < batch.points.shape[1]
    assert_array_equal(batch.points[1, :8], small.points)
    assert np.isnan(batch.points[1, 8:]).all()
    assert_array_equal(batch.counts.sum(1), [100, 100])
    assert_array_equal(pcproc.gather(batch.points, batch.inverse)[1], small.points[small.inverse])
    assert on.voxelize(points[:0], 0.5).points.shape == (0, 0, 3)


@given(clouds=st.lists(ref.awkward_clouds(), min_size=1, max_size=3))
def test_packed_voxels(on, clouds):
    points, offsets = ref.pack(clouds)
    voxels = on.voxelize(points, 0.6, offsets=offsets)
    means, inverses, counts = zip(*(ref.voxelize(cloud, 0.6, 0) for cloud in clouds))
    assert voxels.offsets == ref.pack(means)[1]
    assert_allclose(voxels.points, np.concatenate(means), atol=1e-6)
    assert_array_equal(voxels.inverse, np.concatenate([*map(ref.shifted, inverses, voxels.offsets)]))
    assert_array_equal(voxels.counts, np.concatenate(counts))


def test_a_depth_image(on):
    points = ref.cloud(400)
    pose = np.array([[0, 1, 0, 0], [-1, 0, 0, 0.1], [0, 0, 1, 2], [0, 0, 0, 1]])
    expected = np.full((12, 16), np.inf)
    for x, y, z in points.astype(np.float64) @ pose[:3, :3].T + pose[:3, 3]:
        column, row = int(np.floor(10 * x / z + 8)), int(np.floor(9 * y / z + 6))
        if 0 <= column < 16 and 0 <= row < 12:
            expected[row, column] = min(expected[row, column], z)
    image = on.project(points, (10, 9, 8, 6), (16, 12), pose=pose)
    assert_array_equal(image, np.where(expected < np.inf, expected, 0).astype(np.float32))
    assert_array_equal(on.project(points, np.array([[10, 0, 8], [0, 9, 6], [0, 0, 1]]), (16, 12), pose=pose[:3]), image)
    visible = on.project(points, (10, 9, 8, 6), (16, 12), pose=pose, visibility=True)
    assert ((visible == image) | (visible == 0)).all()
    assert 0 < np.count_nonzero(visible) < np.count_nonzero(image)
    assert not on.project(points[:0], (10, 9, 8, 6), (16, 12)).any()
