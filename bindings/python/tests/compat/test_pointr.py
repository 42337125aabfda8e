"""The Chamfer and grid modules, against loops and against autograd."""

import itertools
import math

import chamfer
import chamfer_3D
import cubic_feature_sampling
import gridding
import gridding_distance
import pytest
import torch
from torch.testing import assert_close

CORNERS = list(itertools.product((0, 1), repeat=3))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_chamfer_gives_squared_distances_lowest_rows_and_both_gradients(device, dtype):
    a, b = (torch.randint(5, (2, size, 3), device=device).to(dtype).requires_grad_() for size in (50, 31))
    every = (a[:, :, None] - b[:, None]).square().sum(3)
    (dist1, idx1), (dist2, idx2) = every.min(2), every.min(1)
    upstream = [torch.randn_like(dist1), torch.randn_like(dist2)]
    results, gradients = [dist1, dist2, idx1.int(), idx2.int()], torch.autograd.grad([dist1, dist2], [a, b], upstream)
    assert_close(chamfer.forward(a, b), results)
    assert_close(chamfer.backward(a, b, *results[2:], *upstream), gradients)

    outputs, sums = [torch.empty_like(result) for result in results], [torch.ones_like(a), torch.ones_like(b)]
    assert chamfer_3D.forward(a, b, *outputs) == chamfer_3D.backward(a, b, *sums, *upstream, *outputs[2:]) == 1
    assert_close(outputs, results)
    assert_close(sums, [gradient + 1 for gradient in gradients])


def test_chamfer_to_an_empty_cloud_is_zero(device):
    a, b = torch.rand(1, 4, 3, device=device), torch.rand(1, 0, 3, device=device)
    dist1, dist2, idx1, idx2 = chamfer.forward(a, b)
    assert (dist1.tolist(), idx1.tolist(), dist2.shape) == ([[0] * 4], [[0] * 4], (1, 0))
    assert_close(chamfer.backward(a, b, idx1, idx2, dist1 + 1, dist2), [0 * a, b])


def test_a_diverged_cloud_gives_no_finite_loss(device):
    a, b = torch.rand(2, 1, 4, 3, device=device)
    a[0, 1, 2] = math.nan
    assert not chamfer.forward(a, b)[0].mean().isfinite()


@pytest.mark.parametrize(("module", "slots"), [(gridding, 1), (gridding_distance, 8)])
def test_gridding_is_trilinear_and_leaves_out_what_is_outside(device, module, slots):
    lows, sides = (-2, -1, 0), (4, 3, 5)
    cloud = torch.rand(2, 30, 3, dtype=torch.float64) * 5 - 2
    cloud[:, 0] = torch.tensor([-1, 0, 2])
    cloud.requires_grad_()
    expected, indexes = cloud.new_zeros(2, 60 * slots), torch.full((2, 30, 8), -1, dtype=torch.int32)
    for batch, row, (number, corner) in itertools.product(range(2), range(30), enumerate(CORNERS)):
        point = cloud[batch, row]
        fraction = point - point.detach().floor()
        x, y, z = (math.floor(at) + step - low for at, step, low in zip(point.tolist(), corner, lows))
        if all(0 <= at < side for at, side in zip((x, y, z), sides)):
            indexes[batch, row, number] = index = ((x * 3 + y) * 5 + z) * slots + number % slots
            expected[batch, index] += torch.where(torch.tensor(corner) == 1, fraction, 1 - fraction).prod()

    grid, weights, ours = module.forward(*map(torch.tensor, (-2.0, 1.0, -1.0, 1.0, 0.0, 4.0)), cloud.to(device))
    assert grid.shape == (2, 60, 8)[: 2 + (slots > 1)] and not grid._is_view()
    assert_close((grid.flatten(1).cpu(), ours.cpu()), (expected, indexes))
    upstream = torch.randn_like(grid)
    (gradient,) = torch.autograd.grad(expected, cloud, upstream.flatten(1).cpu())
    assert_close(module.backward(weights, ours, upstream).cpu(), gradient)


@pytest.mark.parametrize("side", [2, 5])
def test_reverse_gridding_is_the_weighted_mean_of_each_cell(device, side):
    grid = torch.rand(2, side, side, side, dtype=torch.float64)
    grid[0, :2, :2, :2] = 1e-8
    grid.requires_grad_()
    expected = grid.new_zeros(2, side, side, side, 3)
    for batch, *vertex in itertools.product(range(2), *[range(1, side)] * 3):
        cell = torch.tensor(vertex) - torch.tensor(CORNERS)
        weights = grid[batch][tuple(cell.T)]
        if weights.sum() >= 1e-6:
            expected[(batch, *vertex)] = weights @ (cell - side // 2).double() / weights.sum()

    cloud = gridding.rev_forward(side, grid.to(device))
    assert_close(cloud.cpu(), expected.view(2, -1, 3))
    upstream = torch.randn_like(cloud)
    (gradient,) = torch.autograd.grad(expected, grid, upstream.cpu().view_as(expected))
    assert_close(gridding.rev_backward(cloud, grid.to(device), upstream).cpu(), gradient.flatten(1))


@pytest.mark.parametrize("reach", [1, 2])
def test_cubic_sampling_copies_the_vertices_around_each_point(device, reach):
    cloud, features = torch.rand(2, 9, 3) * 6 - 1, torch.randn(2, 3, 4, 4, 4, requires_grad=True)
    cloud[:, 0] = 2
    steps = list(itertools.product(range(1 - reach, 1 + reach), repeat=3))
    expected, indexes = torch.zeros(2, 9, len(steps), 3), torch.full((2, 9, len(steps)), -1, dtype=torch.int32)
    for batch, row, (place, step) in itertools.product(range(2), range(9), enumerate(steps)):
        x, y, z = vertex = [math.floor(at) + by for at, by in zip(cloud[batch, row].tolist(), step)]
        if all(0 <= at < 4 for at in vertex):
            expected[batch, row, place], indexes[batch, row, place] = features[batch, :, x, y, z], (x * 4 + y) * 4 + z

    sampled, ours = cubic_feature_sampling.forward(4, reach, cloud.to(device), features.to(device))
    assert_close((sampled.cpu(), ours.cpu()), (expected, indexes))
    upstream = torch.randn_like(sampled)
    gradients = [torch.zeros_like(cloud), *torch.autograd.grad(expected, features, upstream.cpu())]
    assert_close(cubic_feature_sampling.backward(4, reach, upstream, ours), gradients, check_device=False)


CLOUD = torch.rand(2, 5, 3)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (chamfer.forward, (CLOUD, CLOUD[:1]), "`xyz2`"),
        (chamfer_3D.forward, (CLOUD, CLOUD, *[CLOUD[:, :4, 0]] * 4), "`dist1`"),
        (gridding.forward, (1, 0, 0, 1, 0, 1, CLOUD), "must ascend"),
        (gridding.forward, (0, math.inf, 0, 1, 0, 1, CLOUD), "fewer than"),
        (gridding_distance.forward, (0, 1, 0, math.nan, 0, 1, CLOUD), "`max_y`"),
        (gridding.rev_forward, (4, torch.zeros(1, 3, 3, 3)), "`grid`"),
        (cubic_feature_sampling.forward, (2, 0, CLOUD, torch.zeros(2, 1, 2, 2, 2)), "`neighborhood_size`"),
    ],
)
def test_bad_input_raises(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)
