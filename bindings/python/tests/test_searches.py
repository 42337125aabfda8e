import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import pcproc
import reference as ref

MAP_ORIGIN = np.array([612345.0, 5432109.0, 231.0])


def assert_same(found, expected):
    for own, wanted in zip(found, expected):
        assert_array_equal(own, wanted)


def test_fps_of_one_cloud_and_of_a_batch(on):
    points = ref.cloud(3, 300)
    picks = on.fps(points, 40)
    assert picks.dtype == np.int64
    assert_array_equal(picks, [ref.fps(cloud, 40) for cloud in points])
    assert_array_equal(on.fps(points[1], 40), picks[1])


@given(clouds=st.lists(ref.awkward_clouds(), min_size=1, max_size=3), data=st.data())
def test_packed_fps(on, clouds, data):
    points, offsets = ref.pack(clouds)
    counts = [data.draw(st.integers(0, 45)) for _ in clouds]
    expected = [ref.shifted(ref.fps(*each), start) for *each, start in zip(clouds, counts, offsets)]
    assert_array_equal(on.fps(points, counts, offsets=np.array(offsets)), np.concatenate(expected))


def test_fps_starts(on):
    points = ref.cloud(2, 50)
    expected = np.array([ref.fps(points[0], 5, 7), ref.fps(points[1], 5, 9)])
    assert_array_equal(on.fps(points, 5, start=[7, 9]), expected)
    assert_array_equal(on.fps(points, 5, start=np.array([7, 9])), expected)
    assert_array_equal(on.fps(points, 5, start=9)[1], expected[1])
    packed, offsets = ref.pack(points)
    for start in [7, 59], np.array([7, 59], np.int32):
        assert_array_equal(on.fps(packed, 5, start=start, offsets=offsets), (expected + np.array([[0], [50]])).ravel())
    assert_array_equal(on.fps(packed, 5, start=9, offsets=offsets)[5:], expected[1] + 50)
    points[0, 7] = np.nan
    assert_array_equal(on.fps(points, 5, start=[7, 9]), [[-1] * 5, expected[1]])


@pytest.mark.parametrize("k", [1, 3, 16, 70])
def test_knn_of_a_batch(on, k):
    points, queries = ref.cloud(2, 150), ref.cloud(2, 40, seed=1)
    found = on.knn(points, k, queries=queries)
    assert [array.dtype for array in found] == [np.int64, np.float32, np.int32]
    for cloud in range(2):
        assert_same([array[cloud] for array in found], ref.neighbors(points[cloud], queries[cloud], k))
    assert_same(on.knn(queries[0], k), ref.neighbors(queries[0], queries[0], k))


@given(
    pairs=st.lists(st.tuples(ref.awkward_clouds(), ref.awkward_clouds(10)), min_size=1, max_size=3),
    k=st.integers(1, 12),
    radius=st.sampled_from([0.25, 0.6, 1.5, np.inf]),
    order=st.sampled_from(["nearest", "row"]),
    pad=st.sampled_from([None, "first"]),
)
def test_packed_ball_query(on, pairs, k, radius, order, pad):
    (points, offsets), (queries, query_offsets) = map(ref.pack, zip(*pairs))
    found = on.ball_query(
        points, queries, radius, k, order=order, pad=pad, offsets=offsets, query_offsets=query_offsets
    )
    for pair, start, first, end in zip(pairs, offsets, query_offsets, query_offsets[1:]):
        indices, *rest = ref.neighbors(*pair, k, radius, order, pad)
        assert_same([array[first:end] for array in found], [ref.shifted(indices, start), *rest])


def test_map_coordinates_keep_their_precision(on):
    # Each cloud needs an origin of its own, and a stray row must not move it.
    points = ref.cloud(2, 1100, dtype=np.float64) + np.array([[MAP_ORIGIN], [-MAP_ORIGIN]])
    points[:, 0], points[:, 1] = 0, np.nan
    queries = points[:, 2:30] + 0.01
    found = on.knn(points, 4, queries=queries)
    assert found.squared_distances.dtype == np.float64
    for cloud in range(2):
        assert_same([array[cloud] for array in found], ref.neighbors(points[cloud], queries[cloud], 4))
    assert_array_equal(on.fps(points[0, 1:200], 10), ref.fps(points[0, 1:200], 10))


def test_mixed_precision_gives_float64(on):
    points, queries = ref.cloud(50), ref.cloud(9, seed=1, dtype=np.float64)
    for a, b in (points, queries), (queries, points):
        found = on.knn(a, 2, queries=b).squared_distances
        assert found.dtype == np.float64
        assert_allclose(found, ref.neighbors(a.astype(np.float64), b.astype(np.float64), 2)[1], rtol=1e-15)


def test_half_coordinates_are_widened(on):
    points = ref.cloud(60, dtype=np.float16)
    assert_same(on.knn(points, 3), on.knn(points.astype(np.float32), 3))


def test_any_strides_byte_order_and_alignment():
    points = ref.cloud(80)
    unaligned = np.frombuffer(b"x" + points.tobytes(), np.float32, offset=1).reshape(-1, 3)
    variants = [
        np.asfortranarray(points),
        np.repeat(points, 2, 0)[::2],
        points[::-1].copy()[::-1],
        points.astype(">f4"),
    ]
    for variant in [*variants, unaligned, pickle.loads(pickle.dumps(points))]:
        assert_same(pcproc.knn(variant, 3), ref.neighbors(points, points, 3))
    assert pcproc.knn(points.astype(">f8"), 3).squared_distances.dtype == np.float64


@pytest.mark.parametrize("shape", [(0,), (0, 5), (2, 0), (0, 0)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_empty_input(on, shape, dtype):
    points, queries = ref.cloud(*shape, dtype=dtype), ref.cloud(*shape[:-1], 4, dtype=dtype)
    assert_array_equal(on.fps(points, 3), np.full((*shape[:-1], 3), -1))
    assert on.fps(queries, 0).shape == (*shape[:-1], 0)
    assert on.knn(points, 2).indices.shape == (*shape, 2)
    assert on.knn(queries, 2, queries=points).indices.shape == (*shape, 2)
    assert_same(on.ball_query(points, queries, 1, 2, pad="first"), [-1, np.inf, 0])


def test_a_packed_batch_of_no_clouds(on):
    points = ref.cloud(0)
    assert on.fps(points, 4, offsets=[0]).shape == on.fps(points, [], offsets=[0]).shape == (0,)
    assert on.knn(points, 2, offsets=[0]).indices.shape == (0, 2)
