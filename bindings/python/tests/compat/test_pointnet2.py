"""`pointnet2_ops`, `pointnet2._ext` and the kNN modules, against loops that follow the originals' rules."""

import math
import pickle

import knn_cuda
import pytest
import torch
from knn_pytorch import knn_pytorch
from packed_clouds import plain_fps
from pointnet2 import _ext as graspnet
from pointnet2_ops import _ext
from pointnet2_ops import pointnet2_modules as modules
from pointnet2_ops import pointnet2_utils as utils
from torch.testing import assert_close

from pcproc.compat import _searches


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def lattice(*shape):
    """Points with many ties and duplicates, whose distances are exact."""
    return torch.randint(-2, 3, (*shape, 3)) / 4


def plain_members(inside, k):
    def members(mask):
        rows = mask.nonzero()[:k, 0].tolist() or [0]
        return rows + rows[:1] * (k - len(rows))

    return [[members(mask) for mask in masks] for masks in inside]


def squared_distances(queries, points):
    return (queries[:, :, None] - points[:, None]).square().sum(3)


def plain_group(features, rows):
    return torch.stack([channels[:, picks.long()] for channels, picks in zip(features, rows)])


@pytest.mark.parametrize(("size", "threads", "count"), [(1, 1, 3), (7, 4, 10), (100, 64, 90), (1300, 512, 130)])
def test_fps_has_the_originals_skip_ties_and_filler(device, size, threads, count):
    clouds = lattice(4, size)
    clouds[1, :3] = 0.01
    clouds[2] = 0
    clouds[3] = torch.randn(size, 3)
    before, on_device = clouds.clone(), clouds.to(device)
    picks = utils.furthest_point_sample(on_device, count)
    assert picks.dtype == torch.int32 and torch.equal(on_device.cpu(), before)
    assert picks.tolist() == [plain_fps(cloud, count, threads, True) for cloud in clouds]


def test_packed_fps_has_the_same_ties_and_repeats_each_clouds_first_row(device):
    points, offsets, counts = lattice(90), [0, 70, 70, 90], [65, 0, 25]
    picks = _searches.farthest_points_packed(points.to(device), offsets, counts, threads=16)
    expected = plain_fps(points[:70], 65, 16, False) + [70 + row for row in plain_fps(points[70:], 25, 16, False)]
    assert picks.tolist() == expected


@pytest.mark.parametrize(("radius", "k"), [(0.5, 8), (0.25, 3), (0, 2), (math.inf, 70), (0.6, 1030)])
def test_a_ball_is_strict_and_padded_with_its_first_member(device, radius, k):
    points, centers = lattice(2, 60), lattice(2, 9)
    centers[:, 0] = 50
    rows = utils.ball_query(radius, k, points.to(device), centers.to(device))
    assert rows.dtype == torch.int32
    assert rows.tolist() == plain_members(squared_distances(centers, points) < radius**2, k)


def test_a_cylinder_lies_along_the_first_column_of_its_rotation(device, monkeypatch):
    monkeypatch.setattr(_searches, "MOST_PAIRS", 500)
    points, centers = lattice(2, 80), lattice(2, 7)
    centers[:, 0] = 50
    rotations = torch.stack([torch.eye(3)[torch.randperm(3)] for _ in range(14)]).view(2, 7, 3, 3)
    x, y, z = ((points[:, None] - centers[:, :, None]) @ rotations).unbind(3)
    arguments = (tensor.to(device) for tensor in (centers, points, rotations.flatten(2)))
    rows = graspnet.cylinder_query(*arguments, 0.5, -0.25, 0.75, 12)
    assert rows.tolist() == plain_members((y * y + z * z < 0.25) & (x > -0.25) & (x < 0.75), 12)
    assert all(hasattr(graspnet, name) for name in _ext.__all__)


@pytest.mark.parametrize("size", [0, 2, 40])
def test_three_nn_gives_plain_distances_without_a_gradient(device, size):
    unknown, known = lattice(2, 30), lattice(2, size)
    distances, rows = utils.three_nn(unknown.to(device).requires_grad_(), known.to(device))
    squared, expected = torch.nn.functional.pad(squared_distances(unknown, known), (0, 3), value=math.inf).sort(
        stable=True
    )
    assert_close(distances.cpu(), squared[..., :3].sqrt())
    assert_close(rows.cpu(), (expected * (expected < size))[..., :3].int())
    assert not distances.requires_grad


def test_features_and_only_they_get_gradients(device):
    features = torch.randn(2, 9, 4, dtype=torch.float64, device=device).transpose(1, 2).requires_grad_()
    rows = torch.randint(9, (2, 5, 3), dtype=torch.int32, device=device)
    weights = torch.rand(2, 5, 3, device=device, requires_grad=True)
    grouped = plain_group(features, rows)
    for operator, expected in [
        (lambda features: utils.gather_operation(features, rows[..., 1]), grouped[..., 1]),
        (lambda features: utils.grouping_operation(features, rows).mul_(2), 2 * grouped),
        (lambda features: utils.three_interpolate(features, rows, weights), (grouped * weights[:, None]).sum(3)),
    ]:
        assert_close(operator(features), expected)
        assert torch.autograd.gradcheck(operator, features)
    utils.three_interpolate(features, rows, weights).sum().backward()
    assert torch.equal(weights.grad, torch.zeros_like(weights))


@pytest.mark.parametrize("moving_centers", [False, True])
def test_groups_are_offsets_and_then_features(device, moving_centers):
    xyz, features = (torch.rand(*shape, device=device, requires_grad=True) for shape in [(2, 50, 3), (2, 4, 50)])
    centers = torch.rand(2, 6, 3, device=device, requires_grad=moving_centers)
    rows = utils.ball_query(0.4, 5, xyz, centers)
    offsets = plain_group(xyz.transpose(1, 2), rows) - centers.transpose(1, 2)[..., None]
    expected = torch.cat([offsets, plain_group(features, rows)], 1)
    groups, upstream = utils.QueryAndGroup(0.4, 5)(xyz, centers, features), torch.randn_like(expected)
    inputs = [xyz, features, centers][: 2 + moving_centers]
    assert torch.equal(groups, expected)
    assert_close(torch.autograd.grad(groups, inputs, upstream), torch.autograd.grad(expected, inputs, upstream))
    assert torch.equal(utils.QueryAndGroup(0.4, 5)(xyz, centers), offsets)
    assert torch.equal(utils.QueryAndGroup(0.4, 5, use_xyz=False)(xyz, centers, features), expected[:, 3:])
    assert torch.equal(utils.GroupAll()(xyz, None, features)[:, :, 0], torch.cat([xyz.transpose(1, 2), features], 1))
    with pytest.raises(AssertionError, match="nothing to group"):
        utils.QueryAndGroup(0.4, 5, use_xyz=False)(xyz, centers)


def test_layers_have_the_names_that_checkpoints_use():
    widths = [[2, 8], [2, 4, 6]]
    layer = modules.PointnetSAModuleMSG(4, [0.1, 0.2], [2, 3], widths, bn=False)
    assert widths == [[5, 8], [5, 4, 6]]
    assert {name: tuple(value.shape) for name, value in layer.state_dict().items()} == {
        "mlps.0.0.weight": (8, 5, 1, 1),
        "mlps.0.0.bias": (8,),
        "mlps.1.0.weight": (4, 5, 1, 1),
        "mlps.1.0.bias": (4,),
        "mlps.1.2.weight": (6, 4, 1, 1),
        "mlps.1.2.bias": (6,),
    }
    names = [name for name, _ in modules.PointnetFPModule([3, 4, 5]).named_parameters()]
    assert names == ["mlp.0.weight", "mlp.1.weight", "mlp.1.bias", "mlp.3.weight", "mlp.4.weight", "mlp.4.bias"]
    pickled = pickle.dumps(layer)
    assert b"pcproc" not in pickled and type(pickle.loads(pickled)) is modules.PointnetSAModuleMSG


def test_abstraction_pools_and_propagation_interpolates(device):
    xyz, features = torch.rand(2, 40, 3, device=device) + 1, torch.randn(2, 2, 40, device=device)
    layer = modules.PointnetSAModuleMSG(6, [0.3, 0.6], [4, 8], [[2, 5], [2, 7]]).to(device)
    centers, pooled = layer(xyz, features)
    assert torch.equal(centers, plain_group(xyz.transpose(1, 2), utils.furthest_point_sample(xyz, 6)).transpose(1, 2))
    expected = layer.mlps[1](utils.QueryAndGroup(0.6, 8)(xyz, centers, features)).amax(3)
    # A GPU's convolutions may round to TF32.
    assert_close(pooled[:, 5:], expected, rtol=0, atol=1e-5 if device == "cpu" else 1e-2)
    assert pooled.is_contiguous()
    nowhere, whole = modules.PointnetSAModule([12, 3]).to(device)(centers, pooled)
    assert nowhere is None and whole.shape == (2, 3, 1)

    distances, rows = squared_distances(xyz, centers).sqrt().topk(3, largest=False)
    weights = torch.nn.functional.normalize(1 / (distances + 1e-8), p=1, dim=2)
    expected = torch.cat([(plain_group(pooled, rows) * weights[:, None]).sum(3), features], 1)
    no_layers = modules.PointnetFPModule([14])
    assert_close(no_layers(xyz, centers, features, pooled), expected)
    assert torch.equal(no_layers(xyz, None, None, whole), whole.expand(2, 3, 40))


def test_a_programs_own_layers_get_contiguous_groups():
    class Viewing(torch.nn.Module):
        def forward(self, groups):
            return groups.view(-1).view_as(groups)

    layer, xyz = modules.PointnetSAModule([0, 4], 5, 0.5, 3), torch.rand(2, 20, 3)
    expected = layer(xyz, None)
    layer.mlps[0].add_module("own", Viewing())
    assert_close(layer(xyz, None), expected)


def test_a_network_trains_under_autocast(device):
    down, up = modules.PointnetSAModule([0, 8], 8, 0.5, 4).to(device), modules.PointnetFPModule([8, 4]).to(device)
    xyz = torch.rand(2, 30, 3, device=device)
    with torch.autocast(device, dtype=torch.bfloat16):
        centers, pooled = down(xyz, None)
        up(xyz, centers, None, pooled).float().square().mean().backward()
    assert 0 < down.mlps[0][0].weight.grad.norm() < math.inf


@pytest.mark.parametrize("dimensions", [1, 3, 5])
def test_knn_has_plain_distances_and_prefers_early_rows(device, dimensions, monkeypatch):
    monkeypatch.setattr(_searches, "MOST_PAIRS", 300)
    points, queries = (torch.randint(4, (2, size, dimensions), device=device) for size in (40, 9))
    squared, rows = (result[..., :6] for result in squared_distances(queries, points).sort(stable=True))
    expected = (squared.sqrt(), rows)
    assert_close(knn_cuda.KNN(6, transpose_mode=True)(points, queries), expected)
    points, queries = points.transpose(1, 2).float(), queries.transpose(1, 2).float()
    assert_close(knn_cuda.KNN(6)(points, queries), [result.transpose(1, 2) for result in expected])
    assert_close(knn_cuda.knn(points[1], queries[1], 6), [result[1].T for result in expected])
    from_one = rows.new_empty(2, 6, 9)
    knn_pytorch.knn(points, queries, from_one)
    assert torch.equal(from_one, rows.transpose(1, 2) + 1)


CLOUD, ROWS = torch.rand(2, 5, 3), torch.zeros(2, 4, 3, dtype=torch.int32)


@pytest.mark.parametrize(
    ("function", "arguments", "error", "message"),
    [
        (
            utils.furthest_point_sample,
            (CLOUD.transpose(1, 2), 2),
            ValueError,
            r"`xyz` must have the shape .*\(2, 3, 5\)",
        ),
        (utils.furthest_point_sample, (CLOUD.numpy(), 2), TypeError, "`xyz` must be a tensor"),
        (utils.furthest_point_sample, (CLOUD, -1), ValueError, "`npoint`"),
        (utils.furthest_point_sample, (CLOUD, 2.5), TypeError, "`npoint`"),
        (utils.furthest_point_sample, (CLOUD[:, :0], 2), ValueError, "have none"),
        (utils.ball_query, (math.nan, 2, CLOUD, CLOUD), ValueError, "`radius`"),
        (utils.ball_query, (1, 2, CLOUD, CLOUD[:1]), ValueError, r"`new_xyz` must have the shape \(B=2"),
        (utils.ball_query, (1, 2, CLOUD, CLOUD.to("meta")), ValueError, "`new_xyz` is on meta"),
        (utils.grouping_operation, (CLOUD, ROWS.float()), TypeError, "`idx`"),
        (utils.grouping_operation, (CLOUD, ROWS + 3), IndexError, "3"),
        (utils.three_interpolate, (CLOUD, ROWS, CLOUD), ValueError, "`weight`"),
        (knn_cuda.KNN(6, True), (CLOUD, CLOUD), ValueError, "only 5 points"),
    ],
)
def test_bad_input_raises(function, arguments, error, message):
    with pytest.raises(error, match=message):
        function(*arguments)
