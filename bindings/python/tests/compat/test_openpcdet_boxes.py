"""OpenPCDet's IoU, NMS, points in boxes and RoI pooling."""

import math

import pytest
import torch
from packed_clouds import close, garbage, normal, run, with_gradients
from pcdet.ops.iou3d_nms import iou3d_nms_cuda as iou3d
from pcdet.ops.roiaware_pool3d import roiaware_pool3d_cuda as roiaware
from pcdet.ops.roipoint_pool3d import roipoint_pool3d_cuda as roipoint

from pcproc.compat import _packed


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(_packed, "CHUNK", 700)


def boxes(count, seed=0):
    numbers = normal(count, 7, seed=seed)
    numbers[:, 3:6] = numbers[:, 3:6].abs() + 1
    return numbers


def local(box, point):
    x, y, z = (point[axis] - box[axis] for axis in range(3))
    return x * math.cos(box[6]) + y * math.sin(box[6]), y * math.cos(box[6]) - x * math.sin(box[6]), z


def members(box, points, margin=1e-5):
    def holds(x, y, z):
        return abs(x) < box[3] / 2 + margin and abs(y) < box[4] / 2 + margin and abs(z) <= box[5] / 2

    return [row for row, point in enumerate(points.tolist()) if holds(*local(box, point))]


def shared_area(a, b):
    """Clips b's footprint by each side of a."""
    cos, sin = math.cos(b[6]), math.sin(b[6])
    corners = [(u * b[3] / 2, v * b[4] / 2) for u, v in ((1, 1), (-1, 1), (-1, -1), (1, -1))]
    polygon = [complex(*local(a, (b[0] + x * cos - y * sin, b[1] + x * sin + y * cos, 0))[:2]) for x, y in corners]
    for limit in (a[3] / 2, a[4] / 2) * 2:
        clipped = []
        for p, q in zip(polygon, polygon[1:] + polygon[:1]):
            clipped += [p] * (p.real <= limit)
            if (p.real <= limit) != (q.real <= limit):
                clipped.append(p + (q - p) * (limit - p.real) / (q.real - p.real))
        polygon = [1j * corner for corner in clipped]
    return sum((p.conjugate() * q).imag for p, q in zip(polygon, polygon[1:] + polygon[:1])) / 2


def iou(a, b):
    return shared_area(a, b) / (a[3] * a[4] + b[3] * b[4] - shared_area(a, b))


def test_the_version_is_a_string():
    from pcdet.version import __version__

    assert __version__.startswith("0.")


@pytest.mark.parametrize(
    ("name", "measure"),
    [
        ("boxes_overlap_bev_gpu", shared_area),
        ("boxes_aligned_overlap_bev_gpu", shared_area),
        ("paired_boxes_overlap_bev_gpu", shared_area),
        ("boxes_iou_bev_gpu", iou),
        ("boxes_iou_bev_cpu", iou),
        ("boxes_aligned_iou_bev_cpu", iou),
    ],
)
def test_overlap(device, name, measure):
    a, b = boxes(12), boxes(12, seed=1)
    expected = torch.tensor([[measure(one, other) for other in b.tolist()] for one in a.tolist()])
    expected = expected if name.startswith(("boxes_overlap", "boxes_iou")) else expected.diagonal()[:, None]
    out = garbage(*expected.shape)
    run(getattr(iou3d, name), device, a, b, out)
    close(out, expected)


@pytest.mark.parametrize("count", [0, 1, 60])
@pytest.mark.parametrize("rotated", [True, False])
def test_nms_fills_keep_on_the_cpu(device, count, rotated):
    proposals, keep, expected = boxes(count), garbage(count, dtype=torch.int64), []
    seen = [[*box[:6], box[6] * rotated] for box in proposals.tolist()]
    for row, box in enumerate(seen):
        expected += [row] * all(iou(box, seen[kept]) <= 0.3 for kept in expected)
    kept = (iou3d.nms_gpu if rotated else iou3d.nms_normal_gpu)(proposals.to(device), keep, 0.3)
    assert type(kept) is int
    assert keep[:kept].tolist() == expected


def test_points_in_boxes(device):
    rois, points = boxes(12).view(2, 6, 7), normal(2, 300, 3, seed=2)
    owners, matrix = garbage(2, 300, dtype=torch.int32), garbage(6, 300, dtype=torch.int32)
    run(roiaware.points_in_boxes_gpu, device, rois, points, owners)
    for cloud in range(2):
        held = [members(box, points[cloud]) for box in rois[cloud].tolist()]
        assert owners[cloud].tolist() == [next((box for box in range(6) if row in held[box]), -1) for row in range(300)]
    run(roiaware.points_in_boxes_cpu, device, rois[0], points[0], matrix)
    assert [row.nonzero()[:, 0].tolist() for row in matrix] == [
        members(box, points[0], 1e-2) for box in rois[0].tolist()
    ]


def test_the_margins_widen_only_the_sides(device):
    box = torch.tensor([[0.0, 0, 0, 2, 2, 2, 0]])
    points = torch.tensor([[1.000005, 0, 0], [0, 1.005, 0], [1.02, 0, 0], [0, 0, 1], [0, 0, 1.000005]])
    out = garbage(1, 5, dtype=torch.int32)
    run(roiaware.points_in_boxes_gpu, device, box[None], points[None], out)
    assert out.tolist() == [[0, -1, -1, 0, -1]]
    run(roiaware.points_in_boxes_cpu, device, box, points, out)
    assert out.tolist() == [[1, 1, 0, 1, 0]]


@pytest.mark.parametrize("size", [0, 150])
def test_roipoint_pooling_repeats_cyclically(device, size):
    rois, points, features = boxes(12).view(2, 6, 7), normal(2, size, 3, seed=2), normal(2, size, 4, seed=3)
    rois[1, 2, 0] = 100
    pooled, empty = garbage(2, 6, 16, 7), garbage(2, 6, dtype=torch.int32)
    run(roipoint.forward, device, points, rois, features, pooled, empty)
    for cloud in range(2):
        for box in range(6):
            rows = members(rois[cloud, box].tolist(), points[cloud])
            expected = torch.cat([points, features], 2)[cloud, (rows * 16)[:16]] if rows else torch.zeros(16, 7)
            assert torch.equal(pooled[cloud, box], expected)
            assert empty[cloud, box] == (not rows)


@pytest.mark.parametrize("method", [0, 1])
def test_roiaware_pooling(device, method):
    rois, points, shape, room = boxes(5), normal(400, 3, seed=2), (2, 3, 4), 4
    # Rounded, so that maxima tie.
    features, cells = normal(400, 3, seed=3).round(), {}
    for number, box in enumerate(rois.tolist()):
        for row in members(box, points):
            place = zip(local(box, points[row].tolist()), box[3:6], shape)
            cell = (min(int((along / size + 0.5) * count), count - 1) for along, size, count in place)
            cells.setdefault((number, *cell), []).append(row)
    assert max(map(len, cells.values())) >= room

    def reference(features):
        pooled = torch.zeros(5, *shape, 3)
        for cell, rows in cells.items():
            pooled[cell] = features[rows[: room - 1]].mean(0) if method else features[rows[: room - 1]].max(0).values
        return pooled

    expected, gradient, (to_features,) = with_gradients(reference, features)
    argmax, lists = (garbage(5, *shape, last, dtype=torch.int32) for last in (3, room))
    pooled, grad = garbage(5, *shape, 3), garbage(400, 3)
    run(roiaware.forward, device, rois, points, features, argmax, lists, pooled, method)
    run(roiaware.backward, device, lists, argmax, gradient, grad, method)
    close(pooled, expected)
    close(grad, to_features)
    assert int(lists[..., 0].count_nonzero()) == len(cells)
    for cell, rows in cells.items():
        assert lists[cell][1 : 1 + lists[cell][0]].tolist() == rows[: room - 1]
    assert method or (argmax[lists[..., 0] == 0] == -1).all()


@pytest.mark.parametrize("method", [0, 1])
@pytest.mark.parametrize(("rois", "size"), [(0, 9), (2, 0)])
def test_roiaware_pooling_of_nothing(device, method, rois, size):
    argmax, lists = (garbage(rois, 2, 2, 2, 3, dtype=torch.int32) for _ in range(2))
    pooled, grad = garbage(rois, 2, 2, 2, 3), garbage(size, 3)
    run(roiaware.forward, device, boxes(rois), normal(size, 3), normal(size, 3), argmax, lists, pooled, method)
    run(roiaware.backward, device, lists, argmax, torch.ones_like(pooled), grad, method)
    assert not pooled.any()
    assert not grad.any()


class Augmentor(torch.utils.data.Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, index):
        overlaps, inside = garbage(200, 200), garbage(20, 30000, dtype=torch.int32)
        iou3d.boxes_iou_bev_cpu(boxes(200), boxes(200, seed=index), overlaps)
        roiaware.points_in_boxes_cpu(boxes(20), 9 * normal(30000, 3, seed=index), inside)
        return overlaps, inside


@pytest.mark.filterwarnings("ignore:.*fork", "ignore:This DataLoader")
def test_the_augmentors_functions_run_in_forked_workers():
    in_parent = [Augmentor()[index] for index in range(2)]
    loader = torch.utils.data.DataLoader(Augmentor(), None, num_workers=1, multiprocessing_context="fork", timeout=120)
    close(list(loader), in_parent)


def test_bad_input_raises():
    with pytest.raises(ValueError, match=r"`out` must have the shape \(N=3, M=4\)"):
        iou3d.boxes_iou_bev_gpu(boxes(3), boxes(4), garbage(4, 3))
    with pytest.raises(ValueError, match="`keep`"):
        iou3d.nms_gpu(boxes(3), garbage(2, dtype=torch.int64), 0.5)
    with pytest.raises(ValueError, match="`thresh`"):
        iou3d.nms_gpu(boxes(3), garbage(3, dtype=torch.int64), math.nan)
    grid = garbage(1, 2, 2, 2, 3, dtype=torch.int32)
    with pytest.raises(ValueError, match="`pool_method`"):
        roiaware.forward(boxes(1), normal(5, 3), normal(5, 3), grid, grid, grid.float(), 2)
