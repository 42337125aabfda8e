import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import pcproc
import reference as ref


def damaged_boxes(*shape, seed):
    boxes = ref.boxes(*shape, seed=seed)
    boxes[..., 1:2, 0], boxes[..., 4:5, 3], boxes[..., 6:7, 6] = np.nan, -1, np.inf
    return boxes


@pytest.mark.parametrize("bev", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_iou_of_all_pairs_and_of_aligned_ones(on, bev, dtype):
    a, b = damaged_boxes(2, 12, seed=0).astype(dtype), damaged_boxes(2, 15, seed=1)
    expected = np.array([[[ref.iou(p, q, bev) for q in others] for p in own] for own, others in zip(a, b)])
    assert (expected > 0.05).sum() > 10
    matrix = on.box_iou(a, b, bev=bev)
    assert matrix.dtype == np.float32
    assert_allclose(matrix, expected, atol=1e-6)
    assert_array_equal(on.box_iou(a[1], b[1], bev=bev), matrix[1])
    assert_array_equal(on.box_iou(a, b[:, :12], bev=bev, aligned=True), matrix.diagonal(0, 1, 2))


@pytest.mark.parametrize(("a", "b"), [((0,), (3,)), ((3,), (0,)), ((0, 2), (0, 3)), ((2, 0), (2, 3))])
def test_iou_of_nothing(on, a, b):
    assert on.box_iou(ref.boxes(*a), ref.boxes(*b)).shape == (*a, b[-1])


@given(seed=st.integers(0, 999), n=st.integers(0, 30), threshold=st.sampled_from([0.01, 0.2, 1]), bev=st.booleans())
def test_nms(on, seed, n, threshold, bev):
    random, boxes = np.random.default_rng(seed), damaged_boxes(n, seed=seed)
    scores = random.choice([-1, 0.25, 0.5, 0.75, np.inf, np.nan], n).astype(np.float32 if bev else np.float64)
    labels = random.choice([-5, 0, 2**40], n) if seed % 2 else None
    kept = on.nms(boxes, scores, threshold, bev=bev, labels=labels)
    assert kept.dtype == np.int64
    assert_array_equal(kept, ref.nms(boxes, scores, threshold, bev, labels))


def test_labels_may_be_names():
    boxes, scores = np.repeat(ref.boxes(1), 3, 0), np.array([0.9, 0.8, 0.7])
    assert pcproc.nms(boxes, scores, 0.5, labels=np.array(["car", "car", "bus"])).tolist() == [0, 2]


@pytest.mark.parametrize("margin", [0, 0.2])
def test_points_in_boxes_in_every_layout(on, margin):
    points, boxes = ref.cloud(2, 200) * np.float32([3, 3, 1]), damaged_boxes(2, 9, seed=0)
    points[:, 5] = np.nan
    expected = np.array([ref.points_in_boxes(*pair, margin) for pair in zip(points, boxes)])
    assert len(np.unique(expected)) > 5
    assert_array_equal(on.points_in_boxes(points, boxes, margin=margin), expected)
    assert_array_equal(on.points_in_boxes(points[1].astype(np.float64), boxes[1], margin=margin), expected[1])
    layout = {"offsets": [0, 200, 200, 400], "box_offsets": [0, 9, 9, 18]}
    packed = on.points_in_boxes(points.reshape(-1, 3), boxes.reshape(-1, 7), margin=margin, **layout)
    assert_array_equal(packed, np.concatenate([expected[0], ref.shifted(expected[1], 9)]))
    assert_array_equal(on.points_in_boxes(points, boxes[:, :0]), np.full((2, 200), -1))
    assert on.points_in_boxes(points[:, :0], boxes).shape == (2, 0)
