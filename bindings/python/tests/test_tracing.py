import math
import subprocess
import sys

import pytest
import torch
from torch.testing import assert_close

import pcproc
import reference as ref
from layers import SetAbstraction, step
from pcproc import _operators

pytestmark = pytest.mark.skipif(not hasattr(torch.library, "register_fake"), reason="needs PyTorch 2.4")


def samples(device):
    """Arguments for each registered operator."""

    def leaf(array):
        return torch.from_numpy(array).to(device).requires_grad_()

    a, b, features = leaf(ref.cloud(2, 9)), leaf(ref.cloud(2, 5, seed=1)), leaf(ref.cloud(2, 9, seed=2))
    wide_a, wide_b = leaf(ref.cloud(2, 9, dtype="f8")), leaf(ref.cloud(2, 5, seed=1, dtype="f8"))
    p, q, boxes = a.detach(), b.detach(), torch.from_numpy(ref.boxes(6)).to(device)
    indices, squared, _ = pcproc.knn(p, 3, queries=q)
    rows = torch.tensor([0, 1, 1], dtype=torch.int32, device=device)
    nearest = pcproc.knn(q, 1, queries=p).indices[..., 0], indices[..., 0]
    cubes = p[:, :8, 0].abs().view(2, 2, 2, 2)
    offsets, query_offsets = torch.tensor([0, 4, 18]), torch.tensor([0, 7, 10])
    return {
        "box_overlap": (boxes, boxes[:4], True, False, True),
        "cell_centroids": (cubes,),
        "cell_centroids_backward": (cubes, p[:, :8], p[:, 1:]),
        "chamfer": (leaf(ref.cloud(18)), leaf(ref.cloud(10, seed=1)), offsets, query_offsets, 1),
        "chamfer_backward": (p, q, *nearest, squared[:, 0, 0], None, None, 2),
        "correlation": (cubes, cubes.flip(0), 1, 1),
        "correlation_backward": (cubes, cubes.flip(0), cubes[:, :1], 0, 1),
        "cut_off_auction": (p, features.detach(), 0.005, 4),
        "distinct_fps": (p, None, (11,)),
        "double_chamfer": (wide_a, wide_b, *nearest, None, None, 2),
        "double_distances": (wide_a, wide_b, indices),
        "emd": (leaf(ref.cloud(18)), leaf(ref.cloud(18, seed=1)), offsets, 1e-3),
        "edge_dots": (p, rows, p, rows),
        "edge_sums": (p, rows, p[0, :3, :1].repeat(1, 9), rows),
        "fps": (p.flatten(0, 1), offsets, (2, 5), torch.tensor([1, 6]), -1, False),
        "gather": (features, indices, False),
        "gather_backward": (leaf(ref.cloud(2, 5, 3)), indices, (2, 9, 3), False),
        "grid_corners": (p, (-1.0, -1.0, 0.0), (3, 2, 2), 8, 1),
        "grid_corners_backward": (p[:, :8], p[:, :8, 0]),
        "interpolate": (features, indices, squared),
        "inverse_distance_weights": (indices, squared, 9),
        "nearest": (p, q, True),
        "neighbor_distances": (p, q, None, None, 3),
        "neighbor_indices": (p, None, None, None, 3, 0.5, True, True, True),
        "neighbors": (a, b, None, None, 3, math.inf, False, False, False),
        "nms": (boxes, boxes[:, 0], None, 0.1, False),
        "normals": (p, wide_a.detach()[:, 0], None, 4, math.inf, (0.0, 1.0, 2.0), False),
        "occlusion_filter": (squared[0], boxes[0, 3:].float(), 2, 3.0),
        "origins": (wide_a.detach(), None, "offsets"),
        "points_in_boxes": (p[0], boxes, None, None, 0.0, False),
        "project": (p[0], (8, 6), (4.0, 4.0, 4.0, 3.0), tuple(torch.eye(4).flatten().tolist()), 100.0, False),
        "radius_inliers": (p, None, 0.8, 1),
        "recenter": (wide_a.detach(), wide_a.detach()[:, 0], None, "offsets"),
        "region_members": (p[0], boxes.new_ones(4, 8), indices[0, :4, :2].int(), 2.0, 3),
        "squared_distances_backward": (p, q, indices, squared),
        "statistical_inliers": (p.flatten(0, 1), offsets, 2, 0.5),
        "voxel_query": (p[0], indices[None].int(), q[0], indices.new_zeros(5, 4).int(), (1, 2, 2), 0.9, 3),
        "voxelize": (p, None, 1e-3, ()),
        "weighted_sum": (features, indices, squared, False),
        "weighted_sum_backward": (b, indices, squared, (2, 9, 3), False),
        "z_buffer": (rows.outer(rows[:2]).flip(1), p[0, 0], 2, 1),
    }


@pytest.mark.parametrize("name", _operators.__all__)
def test_opcheck(device, name):
    torch.library.opcheck(getattr(torch.ops.pcproc, name).default, samples(device)[name])


@pytest.fixture
def compile_whole():
    torch.compiler.reset()
    return lambda function, **options: torch.compile(function, fullgraph=True, **{"backend": "aot_eager", **options})


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_network_compiles_whole(device, compile_whole, dynamic, dtype):
    network = SetAbstraction().to(device, dtype)
    compiled = compile_whole(network, dynamic=dynamic)
    for size in (60, 90)[: 1 + dynamic]:
        xyz = torch.from_numpy(ref.cloud(2, size)).to(device, dtype)
        assert_close(step(compiled, xyz), step(network, xyz))


def test_the_default_compiler(device, compile_whole):
    network, xyz = SetAbstraction().to(device), torch.from_numpy(ref.cloud(2, 60)).to(device)
    assert_close(step(compile_whole(network, backend="inductor"), xyz), step(network, xyz))


@pytest.mark.parametrize("as_tensor", [False, True])
def test_packed_input_and_boxes_compile_whole(device, compile_whole, as_tensor):
    def function(points, offsets, boxes):
        return (
            pcproc.fps(points, 3, start=1, offsets=offsets),
            pcproc.fps(points, [2, 4], start=[0, 20], offsets=offsets),
            *pcproc.knn(points, 2, offsets=offsets),
            pcproc.box_iou(boxes, boxes, bev=True),
            pcproc.points_in_boxes(points, boxes),
            pcproc.project(points, (4, 4, 4, 3), (8, 6)),
        )

    points, boxes = torch.from_numpy(ref.cloud(30)).to(device), torch.from_numpy(ref.boxes(5)).to(device)
    compiled = compile_whole(function)
    for offsets in [0, 10, 30], [0, 17, 30]:
        offsets = torch.tensor(offsets, device=device) if as_tensor else offsets
        assert_close(compiled(points, offsets, boxes), function(points, offsets, boxes))


def test_operators_that_wait_break_the_graph_and_work(device):
    def function(points, boxes):
        return *pcproc.voxelize(points * 2, 0.7), pcproc.nms(boxes, boxes[:, 0], 0.1)

    arguments = torch.from_numpy(ref.cloud(30)).to(device), torch.from_numpy(ref.boxes(9)).to(device)
    assert_close(torch.compile(function, backend="aot_eager")(*arguments), function(*arguments))


def test_a_trace_holds_the_operators_and_not_their_results():
    from torch.fx.experimental.proxy_tensor import make_fx

    network, first, second = SetAbstraction(), *map(torch.from_numpy, ref.cloud(2, 2, 60))
    for traced in make_fx(network)(first), torch.export.export(network, (first,)).module():
        assert_close(traced(second), network(second))


def test_the_first_call_may_be_compiled_when_pytorch_is_imported_last():
    program = (
        "import pcproc, torch\n"
        "sample = torch.compile(lambda points: pcproc.fps(points, 2), fullgraph=True, backend='eager')\n"
        "assert sample(torch.tensor([[0., 0, 0], [1, 0, 0], [5, 0, 0]])).tolist() == [0, 2]"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
