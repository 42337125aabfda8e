import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

import pcproc
import reference as ref

PACKED = {"offsets": [0, 3, 3, 12], "query_offsets": [0, 2, 4, 8]}


def leaf(*shape, seed=0, device="cpu", dtype=torch.float64):
    return torch.from_numpy(ref.cloud(*shape, seed=seed)).to(device, dtype).requires_grad_()


def bounded(neighbors):
    return neighbors.squared_distances.clamp(max=100)


def flat(points):
    return points.flatten(0, 1)


# Functions of two batches, (2, N, 3) and (2, M, 3). The packed ones need N = 6 and M = 4.
DISTANCES = {
    "knn": lambda a, b: pcproc.knn(a, 3, queries=b).squared_distances,
    "own knn": lambda a, b: pcproc.knn(a[0], 3).squared_distances + pcproc.knn(b[0], 1).squared_distances.sum(),
    "padded ball": lambda a, b: bounded(pcproc.ball_query(a, b, 0.9, 5, order="row", pad="first")),
    "packed ball": lambda a, b: bounded(pcproc.ball_query(flat(a), flat(b), 1.1, 4, **PACKED)),
    "chamfer": lambda a, b: pcproc.chamfer(a, b),
    "chamfer of norm 1": lambda a, b: pcproc.chamfer(a[0], b[0], norm=1),
    "packed chamfer": lambda a, b: pcproc.chamfer(flat(a), flat(b), **PACKED)[::2],
}


def rows_into(a, b):
    return pcproc.ball_query(a.detach(), b.detach(), 0.7, 4, pad="first").indices


# Linear in features (2, N, 3).
FEATURES = {
    "gather": lambda f, a, b: pcproc.gather(f, rows_into(a, b)),
    "gather, channels first": lambda f, a, b: pcproc.gather(f.transpose(1, 2), rows_into(a, b), channels_first=True),
    "gather of one cloud": lambda f, a, b: pcproc.gather(f[1], rows_into(a, b)[1]),
    "interpolate": lambda f, a, b: pcproc.interpolate(a, f, b),
    "interpolate, channels first": lambda f, a, b: pcproc.interpolate(a, f.transpose(1, 2), b, channels_first=True),
    "packed interpolate": lambda f, a, b: pcproc.interpolate(flat(a), flat(f), flat(b), **PACKED),
}


@pytest.mark.parametrize("name", DISTANCES)
def test_gradients_of_distances(device, name):
    assert gradcheck(DISTANCES[name], (leaf(2, 6, device=device), leaf(2, 4, seed=1, device=device)))


@pytest.mark.parametrize("name", FEATURES)
def test_first_and_second_gradients_of_features(device, name):
    a, b, features = leaf(2, 6, device=device), leaf(2, 4, seed=1, device=device), leaf(2, 6, seed=2, device=device)
    assert gradcheck(lambda features: FEATURES[name](features, a, b), features)
    assert gradgradcheck(lambda features: FEATURES[name](features, a, b), features)


def gradients(name, sizes, device, dtype):
    n, m = sizes if "packed" not in name else (6, 4)
    a, b, features = (leaf(2, size, seed=seed, device=device, dtype=dtype) for seed, size in enumerate([n, m, n]))
    output = DISTANCES[name](a, b) if name in DISTANCES else FEATURES[name](features, a, b)
    weights = torch.rand(output.shape, generator=torch.Generator().manual_seed(0)).to(output)
    found = torch.autograd.grad(output, (a, b) if name in DISTANCES else features, weights)
    return [gradient.cpu() for gradient in found]


@pytest.mark.parametrize("name", [*DISTANCES, *FEATURES])
def test_single_precision_agrees_with_double_and_has_the_bits_of_the_cpu(device, name):
    found = gradients(name, (300, 500), device, torch.float32)
    assert_close(found, gradients(name, (300, 500), "cpu", torch.float64), check_dtype=False, atol=1e-4, rtol=1e-4)
    assert_close(found, gradients(name, (300, 500), "cpu", torch.float32), atol=0, rtol=0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_features_are_summed_in_single_precision(device, dtype):
    features = torch.zeros(2, 1, dtype=dtype, device=device, requires_grad=True)
    gathered = pcproc.gather(features, torch.ones(4096, dtype=torch.int64, device=device))
    gathered.backward(torch.ones_like(gathered))
    assert (features.grad.dtype, features.grad.flatten().tolist()) == (dtype, [0, 4096])


@pytest.mark.parametrize("norm", [1, 2])
def test_equal_clouds_and_missing_points_get_a_gradient_of_zero(device, norm):
    a = leaf(20, device=device, dtype=torch.float32)
    b = torch.cat([a.detach(), torch.full((1, 3), torch.nan, device=device)]).requires_grad_()
    pcproc.chamfer(a, b, norm=norm).backward()
    assert not a.grad.any() and not b.grad.any()


def test_a_result_may_be_changed_in_place(device):
    features = leaf(1, 5, device=device)
    gathered = pcproc.gather(features, torch.tensor([[0, 0, 2]], device=device))
    gathered *= 2
    gathered.sum().backward()
    assert features.grad[0, :, 0].tolist() == [4, 0, 2, 0, 0]


def test_a_second_derivative_of_a_distance_is_refused(device):
    a = leaf(5, device=device)
    (gradient,) = torch.autograd.grad(pcproc.chamfer(a, leaf(4, seed=1, device=device)), a, create_graph=True)
    with pytest.raises(RuntimeError, match="no second derivative"):
        gradient.sum().backward()
