"""Inputs and brute-force references for the stand-ins that take packed clouds."""

from itertools import accumulate

import torch


def lattice(*shape, seed=0, side=5):
    """Whole coordinates, so that distances are exact, tie, and fall on a radius."""
    return torch.randint(side, shape, generator=torch.Generator().manual_seed(seed)).float()


def normal(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def integers(end, *shape, seed=0):
    return torch.randint(end, shape, generator=torch.Generator().manual_seed(seed), dtype=torch.int32)


def starts(sizes):
    return [0, *accumulate(sizes)]


def batch_of(sizes):
    return torch.repeat_interleave(torch.tensor(sizes))


def candidates(points, sizes, queries, query_sizes, inside=lambda squared: True, nearest=False):
    """For each query, the (global row, squared distance) of the points of its cloud that are `inside`."""
    bounds, lists = starts(sizes), []
    for query, cloud in zip(queries.double(), batch_of(query_sizes).tolist()):
        squared = (points[bounds[cloud] : bounds[cloud + 1]].double() - query).square().sum(1).tolist()
        found = [(row, value) for row, value in enumerate(squared, bounds[cloud]) if inside(value)]
        lists.append(sorted(found, key=lambda member: member[1]) if nearest else found)
    return lists


def padded(lists, k, column, spare):
    return [([member[column] for member in members] + [spare] * k)[:k] for members in lists]


def farthest(points, count, start=0):
    picks, nearest = [start], torch.full((len(points),), torch.inf, dtype=torch.float64)
    while len(picks) < count:
        nearest = nearest.minimum((points.double() - points[picks[-1]]).square().sum(1))
        picks.append(int(nearest.argmax()))
    return picks[:count]


def farthest_packed(points, sizes, counts, sample=farthest):
    clouds = zip(starts(sizes), points.split(sizes), counts)
    return [start + row for start, cloud, count in clouds for row in sample(cloud, count)]


def plain_fps(cloud, count, threads, skip_origin):
    """A block of threads, each with the best of its rows, and then a tree that keeps the left side on a tie."""
    nearest, picks = torch.full((len(cloud),), 1e10), [0]
    if skip_origin:
        nearest[cloud.square().sum(1) <= 1e-3] = -1
    while len(picks) < count:
        nearest = torch.minimum(nearest, (cloud - cloud[picks[-1]]).square().sum(1))
        distance = nearest.tolist().__getitem__
        best = [max(range(thread, len(cloud), threads), key=distance, default=0) for thread in range(threads)]
        while len(best) > 1:
            best = [max(pair, key=distance) for pair in zip(best, best[len(best) // 2 :])]
        picks.append(best[0])
    return picks[:count]


def run(function, device, *arguments):
    """Calls a native function with its tensors on `device`, and copies back what it wrote to them."""
    moved = [one.to(device) if isinstance(one, torch.Tensor) else one for one in arguments]
    returned = function(*moved)
    for one, copy in zip(arguments, moved):
        if one is not copy:
            one.copy_(copy)
    return returned


def garbage(*shape, dtype=torch.float32):
    """An output in which what is left unwritten shows."""
    return torch.full(shape, 77, dtype=dtype)


def with_gradients(formula, *inputs):
    """A formula's result, a gradient for that, and the gradients that autograd gives the inputs."""
    leaves = [one.clone().requires_grad_() for one in inputs]
    result = formula(*leaves)
    gradient = normal(*result.shape, seed=99)
    return result.detach(), gradient, torch.autograd.grad(result, leaves, gradient)


def close(actual, expected):
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4, check_device=False)
