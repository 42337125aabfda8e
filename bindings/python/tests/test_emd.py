import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from torch.testing import assert_close

import pcproc
import reference as ref


def optimum(a, b):
    distances = cdist(a[ref.finite(a)], b[ref.finite(b)])
    return distances[linear_sum_assignment(distances)].mean()


def assert_within(found, best, tolerance=1e-3):
    rounding = 2 * np.finfo(found.dtype).eps
    assert best * (1 - rounding - 1e-13) <= found <= best * (1 + tolerance + rounding)


def moved(points, count, by):
    return points + np.float32([by, 0, 0]) * (np.arange(len(points)) < count)[:, None]


def repeated(points, distinct):
    return points[np.arange(len(points)) % distinct]


PAIRS = {
    "even": lambda a, b: (a, b),
    "uneven": lambda a, b: (a**5, b),
    "near": lambda a, b: (a, a[::-1] + b / 1000),
    "identical": lambda a, b: (a, a),
    "identical, with duplicates": lambda a, b: (repeated(a, 7), repeated(a, 7)[::-1]),
    "duplicates": lambda a, b: (repeated(a, 5), repeated(b, 7)),
    "padded with zeros": lambda a, b: (a * (a[:, :1] > 0), b),
    "collapsed": lambda a, b: (repeated(a, 1), b),
    "both collapsed": lambda a, b: (repeated(a, 1), repeated(b, 1)),
    "lattice": lambda a, b: (np.round(3 * a), np.round(3 * b)),
    "line": lambda a, b: (a * np.float32([1, 0, 0]), b * np.float32([1, 0, 0])),
    "far apart": lambda a, b: (moved(a, len(a), 1e3), b),
    "balanced clusters": lambda a, b: (moved(a, len(a) // 2, 1e4), moved(b, len(a) // 2, 1e4)),
    "one point crosses": lambda a, b: (moved(a, len(a) // 2, 1e3), moved(b, len(a) // 2 + 1, 1e3)),
    "gaps": lambda a, b: (np.where(a[0] == a, np.nan, a), np.where(b[5] == b, np.inf, b)),
}


@pytest.mark.parametrize("name", PAIRS)
def test_it_is_within_its_bound_of_the_optimum_of_scipy(on, name):
    a, b = map(np.ascontiguousarray, PAIRS[name](*ref.cloud(2, 300)))
    assert_within(on.emd(a, b), optimum(a, b))


@pytest.mark.parametrize("tolerance", [1e-6, 0.1])
@pytest.mark.parametrize(("dtype", "shift"), [(np.float32, 0), (np.float64, 5e6)])
def test_a_batch_and_one_pair(on, dtype, shift, tolerance):
    a, b = ref.cloud(2, 3, 70, dtype=dtype) + shift
    values = on.emd(a, b, tolerance=tolerance)
    assert (values.dtype, values.shape) == (dtype, (3,))
    assert on.emd(a[1], b[1], tolerance=tolerance) == values[1]
    for value, *pair in zip(values, a, b):
        assert_within(value, optimum(*pair), tolerance)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_packed_pairs_without_a_matching_get_nan(on, dtype):
    a, b = ref.cloud(2, 90, dtype=dtype)
    a[45] = np.nan
    values = on.emd(a, b, offsets=[0, 40, 40, 50, 90])
    assert np.isnan(values[1:3]).all()
    assert_within(values[0], optimum(a[:40], b[:40]))
    assert_within(values[3], optimum(a[50:], b[50:]))
    assert on.emd(ref.cloud(0, 5), ref.cloud(0, 5)).shape == (0,)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_gradients_are_those_of_the_best_matching(device, dtype, packed):
    clouds, weights = ref.cloud(2, 3, 20, dtype=dtype), torch.tensor([1.0, -2.0, 3.0], device=device)
    a, b = (torch.from_numpy(side).to(device).requires_grad_() for side in clouds)
    partners = [linear_sum_assignment(cdist(*pair))[1] for pair in zip(*clouds)]
    expected = torch.stack([(a[pair] - b[pair, rows]).norm(dim=1).mean() for pair, rows in enumerate(partners)])
    if packed:
        found = pcproc.emd(a.flatten(0, 1), b.flatten(0, 1), tolerance=1e-6, offsets=[0, 20, 40, 60])
    else:
        found = pcproc.emd(a, b, tolerance=1e-6)
    assert_close(*(torch.autograd.grad((values * weights).sum(), (a, b)) for values in (found, expected)))


def test_coinciding_and_missing_points_get_a_gradient_of_zero(device):
    a = torch.tensor([[0, 0, 0], [torch.nan, 0, 0], [5, 0, 0]], device=device, requires_grad=True)
    b = torch.tensor([[5, 2, 0], [0, 0, 0], [0, torch.inf, 0]], device=device, requires_grad=True)
    pcproc.emd(a, b).backward()
    assert_allclose(a.grad.cpu(), [[0, 0, 0], [0, 0, 0], [0, -0.5, 0]])
    assert_allclose(b.grad.cpu(), [[0, 0.5, 0], [0, 0, 0], [0, 0, 0]])


@pytest.mark.parametrize(
    ("sizes", "options", "error", "words"),
    [
        ((5, 4), {}, ValueError, "b must have 5 points, like a, not 4; sample"),
        ((65_537, 65_537), {}, ValueError, "at most 65536 points, but a cloud has 65537; sample"),
        ((65_538, 65_538), {"offsets": [0, 1, 65_538]}, ValueError, "a cloud has 65537"),
        ((5, 5), {"offsets": [0, 4]}, ValueError, "offsets must ascend"),
        ((5, 5), {"tolerance": 0}, ValueError, "tolerance is 0.*from 1e-6 to 1"),
        ((5, 5), {"tolerance": "0.1"}, TypeError, "tolerance must be a number"),
    ],
)
def test_refusals(device, sizes, options, error, words):
    with pytest.raises(error, match=words):
        pcproc.emd(*(torch.zeros(size, 3, device=device) for size in sizes), **options)
