import numpy as np
import pytest
import torch

import pcproc
import reference as ref

CAMERA = (10, 10, 4, 4)

# Each call takes points (10, 3), a batch (2, 10, 3), boxes (4, 7) and indices (2, 5).
CASES = [
    (lambda p, b, x, i: pcproc.fps(p.tolist(), 2), TypeError, "points must be a NumPy array or a PyTorch tensor"),
    (lambda p, b, x, i: pcproc.fps(p[:, :2], 2), ValueError, r"points must have the shape \(N, 3\).*not \(10, 2\)"),
    (lambda p, b, x, i: pcproc.fps(p[0], 2), ValueError, "points must have the shape"),
    (lambda p, b, x, i: pcproc.fps(b[None], 2), ValueError, "points must have the shape"),
    (lambda p, b, x, i: pcproc.fps(i[:, :3], 2), TypeError, "points must hold floating-point"),
    (lambda p, b, x, i: pcproc.fps(p, -1), ValueError, "n must be from 0"),
    (lambda p, b, x, i: pcproc.fps(p, 10**30), ValueError, "n must be from 0"),
    (lambda p, b, x, i: pcproc.fps(p, 2.5), TypeError, "n must be an integer"),
    (lambda p, b, x, i: pcproc.fps(b, [2, 2]), TypeError, "n must be an integer"),
    (lambda p, b, x, i: pcproc.fps(p, [2], offsets=[0, 4, 10]), ValueError, "n must have an entry for each of the 2"),
    (lambda p, b, x, i: pcproc.fps(p, 2, start=10), ValueError, "start must be an index of cloud 0, from 0 to 9"),
    (lambda p, b, x, i: pcproc.fps(b, 2, start=[1]), ValueError, "start must have an entry for each of the 2"),
    (lambda p, b, x, i: pcproc.fps(b, 2, start=i[0]), ValueError, "start"),
    (lambda p, b, x, i: pcproc.fps(p, 2, start=[0, 0], offsets=[0, 4, 10]), ValueError, "cloud 1, from 4 to 9"),
    (lambda p, b, x, i: pcproc.fps(p, 2, offsets=[4, 10]), ValueError, "offsets must ascend from 0 to .* 10"),
    (lambda p, b, x, i: pcproc.fps(p, 2, offsets=[0, 7, 4, 10]), ValueError, "offsets must ascend"),
    (lambda p, b, x, i: pcproc.fps(p, 2, offsets=[0, 11]), ValueError, "offsets must ascend"),
    (lambda p, b, x, i: pcproc.fps(p, 2, offsets=[]), ValueError, "offsets is empty"),
    (lambda p, b, x, i: pcproc.fps(p, 2, offsets=[0.0, 10.0]), TypeError, "offsets must be an integer"),
    (lambda p, b, x, i: pcproc.fps(p, 2, offsets=i), ValueError, "offsets must have one dimension"),
    (lambda p, b, x, i: pcproc.fps(p, 2, offsets=10), TypeError, "offsets must be a list"),
    (lambda p, b, x, i: pcproc.fps(b, 2, offsets=[0, 2]), ValueError, "offsets are for packed rows"),
    (lambda p, b, x, i: pcproc.fps(p, 2, device="tpu"), ValueError, "device"),
    (lambda p, b, x, i: pcproc.knn(p, 0), ValueError, "k must be from 1 to 1024"),
    (lambda p, b, x, i: pcproc.knn(p, 1025), ValueError, "k must be from 1 to 1024"),
    (lambda p, b, x, i: pcproc.knn(p, 2, queries=b), ValueError, "queries must have two dimensions"),
    (lambda p, b, x, i: pcproc.knn(b, 2, queries=b[:1]), ValueError, "queries must have three dimensions and 2 clouds"),
    (lambda p, b, x, i: pcproc.knn(p, 2, queries=p, offsets=[0, 10]), ValueError, "query_offsets must be given"),
    (lambda p, b, x, i: pcproc.knn(p, 2, query_offsets=[0, 10]), ValueError, "query_offsets is given without"),
    (lambda p, b, x, i: pcproc.chamfer(p, p, offsets=[0, 10], query_offsets=[0, 5, 10]), ValueError, "2 entries"),
    (lambda p, b, x, i: pcproc.chamfer(p, p, offsets=[0, 10], query_offsets=[0, 9]), ValueError, "query_offsets must"),
    (lambda p, b, x, i: pcproc.chamfer(p, p, norm=3), ValueError, "norm must be from 1 to 2"),
    (lambda p, b, x, i: pcproc.ball_query(p, p, 0, 2), ValueError, "radius must be above 0"),
    (lambda p, b, x, i: pcproc.ball_query(p, p, np.nan, 2), ValueError, "radius must be above 0"),
    (lambda p, b, x, i: pcproc.ball_query(p, p, "1", 2), TypeError, "radius must be a number"),
    (lambda p, b, x, i: pcproc.ball_query(p, p, 1, 2, order="any"), ValueError, "order must be 'nearest' or 'row'"),
    (lambda p, b, x, i: pcproc.ball_query(p, p, 1, 2, pad=True), ValueError, "pad must be None or 'first'"),
    (lambda p, b, x, i: pcproc.gather(b, p), TypeError, "indices must hold integers"),
    (lambda p, b, x, i: pcproc.gather(b, i > 0), TypeError, "indices must hold integers"),
    (lambda p, b, x, i: pcproc.gather(b, i[:1]), ValueError, r"indices must have the shape \(2, ...\)"),
    (lambda p, b, x, i: pcproc.gather(p[0], i), ValueError, "features must have the shape"),
    (lambda p, b, x, i: pcproc.gather(p * 1j, i), TypeError, "features must hold floats or integers"),
    (lambda p, b, x, i: pcproc.interpolate(p, p[:9], p), ValueError, r"features must have the shape \(..., 10, C\)"),
    (lambda p, b, x, i: pcproc.interpolate(p[:2], i, p), TypeError, "features must hold floating-point"),
    (lambda p, b, x, i: pcproc.voxelize(p, -1), ValueError, "size must be above 0"),
    (lambda p, b, x, i: pcproc.voxelize(p, np.inf), ValueError, "size is inf"),
    (lambda p, b, x, i: pcproc.voxelize(p, 1, origin=(0, 0)), ValueError, "origin must be three numbers"),
    (lambda p, b, x, i: pcproc.normals(p, 2), ValueError, "k must be from 3 to 1024"),
    (lambda p, b, x, i: pcproc.normals(p, radius=0), ValueError, "radius must be above 0"),
    (lambda p, b, x, i: pcproc.normals(p, toward="down"), ValueError, "toward must be .*'up' or 'outward'"),
    (lambda p, b, x, i: pcproc.normals(p, toward=(0, 0)), ValueError, r"toward must have the shape \(3,\), not"),
    (lambda p, b, x, i: pcproc.normals(b, toward=p), ValueError, r"toward must have the shape \(3,\) or \(2, 3\)"),
    (lambda p, b, x, i: pcproc.normals(p, toward=(0, 0, np.nan)), ValueError, "toward must be finite"),
    (lambda p, b, x, i: pcproc.statistical_inliers(p, 0, 1), ValueError, "k must be from 1 to 1024"),
    (lambda p, b, x, i: pcproc.statistical_inliers(p, 2, np.nan), ValueError, "std_ratio must be finite"),
    (lambda p, b, x, i: pcproc.radius_inliers(p, -1, 1), ValueError, "radius must be above 0"),
    (lambda p, b, x, i: pcproc.radius_inliers(p, 1, -1), ValueError, "min_neighbors must be from 0"),
    (lambda p, b, x, i: pcproc.box_iou(x, p), ValueError, r"b must have the shape \(N, 7\)"),
    (lambda p, b, x, i: pcproc.box_iou(x, x[:2], aligned=True), ValueError, "b must have a's shape"),
    (lambda p, b, x, i: pcproc.nms(x, x[:3, 0], 0.5), ValueError, r"scores must have the shape \(4,\)"),
    (lambda p, b, x, i: pcproc.nms(x, x[:, 0], 0.5, labels=i[0]), ValueError, r"labels must have the shape \(4,\)"),
    (lambda p, b, x, i: pcproc.nms(x, x[:, 0], 1.5), ValueError, "threshold is 1.5"),
    (lambda p, b, x, i: pcproc.nms(x[None], x[:, 0], 0.5), ValueError, r"boxes must have the shape \(N, 7\)"),
    (lambda p, b, x, i: pcproc.points_in_boxes(b, x), ValueError, "boxes must have three dimensions"),
    (lambda p, b, x, i: pcproc.points_in_boxes(p, x, margin=-1), ValueError, "margin is -1"),
    (lambda p, b, x, i: pcproc.project(p, CAMERA, (0, 8)), ValueError, "size must be from 1"),
    (lambda p, b, x, i: pcproc.project(p, (10, 10), (8, 8)), ValueError, "intrinsics must be"),
    (lambda p, b, x, i: pcproc.project(p, CAMERA, (8, 8), pose=np.eye(3)), ValueError, "pose must be a 4 x 4"),
    (lambda p, b, x, i: pcproc.project(p, CAMERA, (8, 8), pose=np.zeros((3, 4))), ValueError, "pose flattens"),
]


def arguments():
    return ref.cloud(10), ref.cloud(2, 10), ref.boxes(4), np.zeros((2, 5), np.int64)


@pytest.mark.parametrize(("call", "error", "message"), CASES, ids=range(len(CASES)))
def test_an_error_names_the_argument(device, call, error, message):
    tensors = [torch.from_numpy(array).to(device) for array in arguments()]
    for given in arguments(), tensors:
        with pytest.raises(error, match=message):
            call(*given)
    assert pcproc.fps(tensors[0], 1).tolist() == [0]


def test_kinds_of_array_do_not_mix():
    points = ref.cloud(5)
    with pytest.raises(TypeError, match="b must be a NumPy array, like the first argument, not Tensor"):
        pcproc.chamfer(points, torch.from_numpy(points))
    with pytest.raises(TypeError, match="b must be a tensor, like the first argument, not ndarray"):
        pcproc.chamfer(torch.from_numpy(points), points)
    with pytest.raises(TypeError, match="not Cloud; pass its `xyz`"):
        pcproc.fps(pcproc.Cloud(points), 2)
    with pytest.raises(TypeError, match="points is a masked array"):
        pcproc.fps(np.ma.masked_less(points, 0), 2)
    with pytest.raises(TypeError, match="points must be a dense tensor"):
        pcproc.fps(torch.from_numpy(points).to_sparse(), 2)


def test_devices_do_not_mix(device):
    other = "meta" if device == "cpu" else "cpu"
    with pytest.raises(ValueError, match=f"queries must be on {device}.*not on {other}"):
        pcproc.knn(torch.ones(4, 3, device=device), 1, queries=torch.ones(4, 3, device=other))


def test_a_tensor_whose_memory_was_taken_away(device):
    points = torch.ones(100, 3, device=device)
    (points.untyped_storage() if hasattr(points, "untyped_storage") else points.storage()).resize_(0)
    with pytest.raises(ValueError, match="no memory"):
        pcproc.fps(points, 2)
