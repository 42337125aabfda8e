"""`visibility` and `correlation_cuda`, against loops and against autograd."""

import itertools
import math

import correlation_cuda
import pytest
import torch
import visibility
from torch.nn.functional import normalize, pad
from torch.testing import assert_close


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def sparse_depths(height, width):
    return (torch.rand(height, width) * 20 + 1) * (torch.rand(height, width) < 0.6)


def test_the_depth_image_keeps_each_pixels_least_depth(device):
    uv, depths = torch.stack([torch.randint(7, (90,)), torch.randint(4, (90,))]).int().T, torch.rand(90) * 10
    depths[3] = math.nan
    expected = torch.full((4, 7), 6.0)
    for (column, row), depth in zip(uv[:80].tolist(), depths):
        expected[row, column] = min(expected[row, column], depth)
    output = torch.full((7, 4), 6.0, device=device).T
    assert visibility.depth_image(uv.to(device), depths.to(device), output, 80, 7, 4) is output
    assert torch.equal(output.cpu(), expected)


def test_a_point_outside_the_image_touches_nothing(device):
    uv, output = torch.tensor([[3, 0], [-1, 1], [1, 99], [0, -9]], device=device), torch.ones(2, 3, device=device)
    if device == "cpu":
        with pytest.raises(IndexError, match="outside the image"):
            visibility.depth_image(uv, output.new_zeros(4), output, 4, 3, 2)
    else:
        visibility.depth_image(uv, output.new_zeros(4), output, 4, 3, 2)
    assert output.all()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_occlusion_filter_spares_the_left_edge(device, dtype):
    depths, radius, intrinsics = sparse_depths(9, 14).to(dtype), 2, torch.tensor([20.0, 18, 7, 4], dtype=dtype)
    pixels = depths.nonzero()
    rays = torch.cat([(pixels.flip(1) - intrinsics[2:]) / intrinsics[:2], torch.ones(len(pixels), 1)], 1)
    points, expected = rays * depths[depths > 0][:, None], depths.clone()
    for (row, column), point in zip(pixels.tolist(), points):
        cosines = normalize(points - point) @ -normalize(point, dim=0)
        total = 0
        for signs in itertools.product((-1, 1), repeat=2):
            steps = (pixels - torch.tensor([row, column])) * torch.tensor(signs)
            total += max(cosines[((steps >= 0) & (steps <= radius)).all(1) & steps.any(1)], default=-1)
        if total >= 1.5 and column >= radius:
            expected[row, column] = 0
    assert 0 < expected.count_nonzero() < len(pixels)
    output = torch.zeros_like(depths, device=device)
    assert visibility.visibility2(depths.to(device), intrinsics.to(device), output, 14, 9, 1.5, radius) is output
    assert torch.equal(output.cpu(), expected)


def test_the_counting_filter_writes_whole_tiles(device):
    depths = sparse_depths(40, 64)
    expected = pad(depths[:32], [0, 0, 0, 8], value=-7)
    for row, column in itertools.product(range(3, 32), range(3, 61)):
        window = depths[row - 3 : row + 4, column - 3 : column + 4]
        filled = window[window != 0]
        if (depths[row, column] - filled > 3).sum() >= 1 + 9 * (len(filled) - 1) // 36:
            expected[row, column] = 0
    output = torch.full_like(depths, -7, device=device)
    assert torch.equal(visibility.visibility(depths.to(device), output, 64, 40, 9).cpu(), expected)


def test_a_mask_shrinks_to_its_blocks_that_hold_anything(device):
    mask = torch.zeros(4, 6, dtype=torch.int32, device=device)
    mask[1, 0] = mask[2, 5] = 9
    assert visibility.downsample_mask(mask, mask.new_full((2, 3), 7), 3, 2, 2).tolist() == [[1, 0, 0], [0, 0, 1]]


def test_flow_shrinks_to_the_weighted_mean_of_each_blocks_vectors(device):
    flow = torch.zeros(3, 6, 2, device=device)
    # The tent is 1 in the middle of a block of 3, and 4 / 9 in its corners.
    flow[1, 1, 0], flow[0, 2, 1] = 13, 26
    assert_close(visibility.downsample_flow(flow, flow.new_ones(1, 2, 2), 2, 1, 3), flow.new_tensor([[[9, 8], [0, 0]]]))


@pytest.mark.parametrize(
    "numbers", [(4, 1, 4, 1, 1), (5, 1, 5, 1, 2), (0, 1, 2, 1, 1), (4, 3, 2, 2, 1), (0, 1, 0, 3, 1), (9, 1, 1, 1, 1)]
)
def test_correlation_is_the_mean_product_of_shifted_patches(device, numbers):
    padding, patch, displacement, stride, step = numbers
    a, b = (torch.randn(2, 3, 7, 8, dtype=torch.float64, device=device, requires_grad=True) for _ in range(2))
    height, width = (math.ceil((size + 2 * padding - (patch - 1) - 2 * displacement) / stride) for size in (7, 8))
    shifts = [step * shift for shift in range(-(displacement // step), displacement // step + 1)]
    # With a margin, for the patches that reach past the padding.
    first, second = (pad(image, [padding + patch // 2] * 4) for image in (a, b))

    def patches(image, down, right):
        windows = image[:, :, displacement + down :, displacement + right :]
        return windows.unfold(2, patch, stride).unfold(3, patch, stride)[:, :, :height, :width]

    products = [patches(first, 0, 0) * patches(second, *shift) for shift in itertools.product(shifts, repeat=2)]
    expected = torch.stack(products, 1).mean((2, 5, 6))
    output, to_a, to_b, scratch = (a.new_empty(0) for _ in range(4))
    correlation_cuda.forward(a, b, scratch, scratch, output, *numbers, 1)
    assert_close(output, expected)
    upstream = torch.randn_like(output)
    correlation_cuda.backward(a, b, scratch, scratch, upstream, to_a, to_b, *numbers, 1)
    assert_close((to_a, to_b), torch.autograd.grad(expected, (a, b), upstream))


IMAGE, MAP, UV = torch.ones(2, 3), torch.ones(1, 2, 4, 4), torch.zeros(3, 2, dtype=torch.int32)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (visibility.depth_image, (UV, IMAGE[0], IMAGE, 4, 3, 2), "`size` is 4"),
        (visibility.depth_image, (UV, IMAGE[0], IMAGE, 3, 2, 3), "`output`"),
        (visibility.visibility2, (IMAGE, IMAGE[0], IMAGE, 3, 2, 3, 5), "`intrinsics`"),
        (visibility.visibility2, (IMAGE, MAP[0, 0, 0], IMAGE, 3, 2, 3, 101), "radius"),
        (visibility.downsample_flow, (MAP, torch.ones(2, 2, 2), 2, 2, 2), "`flow`"),
        (correlation_cuda.forward, (MAP, MAP[:, :1], *[IMAGE] * 3, 1, 1, 1, 1, 1, 1), "`input2`"),
        (correlation_cuda.forward, (MAP, MAP, *[IMAGE] * 3, 0, 1, 2, 1, 1, 1), "too small"),
        (correlation_cuda.forward, (MAP, MAP, *[IMAGE] * 3, 1, 2, 1, 1, 1, 1), "must be odd"),
        (correlation_cuda.forward, (MAP, MAP, *[IMAGE] * 3, 1, 1, 1, 1, 0, 1), "`stride2`"),
    ],
)
def test_bad_input_raises(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)
