import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import pcproc
import reference as ref
from pcproc import _operators
from pcproc._numpy import NumPy


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int64", "int32", "uint8", "bool"])
@pytest.mark.parametrize("places", [(), (7,), (7, 4), (2, 3, 2), (0,), (3, 0)])
def test_gather_in_every_layout(on, dtype, places):
    random = np.random.default_rng(0)
    features = random.integers(-200, 200, (2, 20, 5)).astype(dtype)
    indices = random.integers(-1, 20, (2, *places))
    expected = np.array([ref.gather(*cloud) for cloud in zip(features, indices)])
    planes = features.transpose(0, 2, 1)
    for found, wanted in [
        (on.gather(features, indices), expected),
        (on.gather(features[1], indices[1, ...].astype(np.int32)), expected[1]),
        (on.gather(planes, indices, channels_first=True), np.moveaxis(expected, -1, 1)),
        (on.gather(planes[1], indices[1, ...], channels_first=True), np.moveaxis(expected[1], -1, 0)),
    ]:
        assert (found.dtype, found.shape) == (features.dtype, wanted.shape)
        assert_array_equal(found, wanted)


def test_unsigned_indices_and_features():
    features = np.array([[2**64 - 1], [2**63]], np.uint64)
    assert_array_equal(pcproc.gather(features, np.array([1, 0], np.uint64)), features[::-1])


def test_the_bare_operator_refuses_bytes_and_does_not_take_them_for_wider_numbers():
    with pytest.raises(TypeError, match="got bool"):
        _operators.gather(NumPy(None), np.ones((4, 2), bool), np.arange(4), False)


def test_gather_from_nothing(on):
    assert_array_equal(on.gather(np.ones((2, 0, 3), np.float32), np.full((2, 4), -1)), np.zeros((2, 4, 3)))
    assert on.gather(np.ones((0, 5, 3), np.float32), np.zeros((0, 4), np.int64)).shape == (0, 4, 3)
    assert on.gather(np.ones((5, 0), np.float32), np.zeros(4, np.int64)).shape == (4, 0)


@pytest.mark.parametrize("index", [4, -2, 2**32, -(2**63), 2**63 - 1])
def test_an_index_out_of_range(device, index):
    features, indices = torch.ones(2, 4, 1, device=device), torch.tensor([[0, index], [1, 2]], device=device)
    if device == "cpu":
        with pytest.raises(IndexError, match=f"indices holds {index}, and a cloud has 4 points"):
            pcproc.gather(features, indices)
    else:
        assert pcproc.gather(features, indices).flatten().tolist() == [1, 0, 1, 1]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-6), ("float64", 1e-6), ("float16", 1e-3)])
def test_interpolate_in_both_layouts(on, dtype, tolerance):
    points, queries = ref.cloud(2, 30), ref.cloud(2, 70, seed=1)
    features = np.random.default_rng(2).uniform(-1, 1, (2, 30, 9)).astype(dtype)
    expected = np.array([ref.interpolate(*cloud, 3) for cloud in zip(points, features, queries)])
    last = on.interpolate(points, features, queries)
    first = on.interpolate(points, features.transpose(0, 2, 1), queries, channels_first=True)
    assert last.dtype == first.dtype == features.dtype
    assert_allclose(last, expected, atol=tolerance)
    assert_allclose(first.transpose(0, 2, 1), expected, atol=tolerance)


@given(
    pairs=st.lists(st.tuples(ref.awkward_clouds(9), ref.awkward_clouds(9)), min_size=1, max_size=3), k=st.integers(1, 5)
)
def test_packed_interpolate(on, pairs, k):
    (points, offsets), (queries, query_offsets) = map(ref.pack, zip(*pairs))
    features = ref.cloud(len(points))
    expected = [ref.interpolate(a, own, b, k) for (a, b), own in zip(pairs, np.split(features, offsets[1:-1]))]
    found = on.interpolate(points, features, queries, k=k, offsets=offsets, query_offsets=query_offsets)
    assert_allclose(found, np.concatenate(expected), atol=1e-6)
