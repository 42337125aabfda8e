import emd
import numpy as np
import pytest
import torch
from torch.testing import assert_close

import pcproc


def clouds(device, size=96):
    return torch.rand(2, 2, size, 3, generator=torch.Generator().manual_seed(0)).to(device)


def forward(a, b, eps, iters):
    dist = torch.zeros(a.shape[:2], device=a.device)
    assignment = torch.full_like(dist, -1, dtype=torch.int32)
    assert emd.forward(a, b, dist, assignment, *[torch.zeros(1)] * 10, eps, iters) == 1
    return dist, assignment


def auction(a, b, eps, iters):
    """Each point's latest favorite after rounds of simultaneous bids."""
    costs = np.linalg.norm(a[:, None] - b, axis=2).astype(float)
    prices, owners, favorites = np.zeros(len(b)), np.full(len(b), -1), np.full(len(a), -1)
    for _ in range(iters):
        bidders = np.setdiff1d(np.arange(len(a)), owners)
        values = costs[bidders] + prices
        favorites[bidders] = values.argmin(1)
        raises = np.diff(np.sort(values)[:, :2])[:, 0] + eps
        for target in set(favorites[bidders]):
            winner = np.where(favorites[bidders] == target, raises, -1).argmax()
            prices[target] += raises[winner]
            owners[target] = bidders[winner]
    return favorites


@pytest.mark.parametrize("iters", [1, 5, 50])
def test_it_is_the_auction_cut_off(device, iters):
    a, b = clouds(device)
    dist, assignment = forward(a, b, 0.005, iters)
    assert assignment.tolist() == [
        auction(*pair, 0.005, iters).tolist() for pair in zip(a.cpu().numpy(), b.cpu().numpy())
    ]
    assert_close(dist, (a - pcproc.gather(b, assignment)).square().sum(2))


def test_it_reads_low_until_it_has_finished(device):
    a, b = clouds(device)
    early, late = (forward(a, b, 0.002, iters)[0].sqrt().mean(1) for iters in (5, 10_000))
    best = pcproc.emd(a, b, tolerance=1e-6)
    assert (early < best).all() and (best - 1e-6 <= late).all() and (late <= best + 0.002).all()


def test_backward_adds_to_the_gradient_of_the_first_cloud(device):
    a, b = clouds(device)
    a[1, 3] = torch.nan
    (dist, assignment), weights, gradient = forward(a, b, 0.005, 20), b[..., 0], torch.ones_like(a)
    assert assignment[1, 3] == -1 and dist[1, 3].isnan()
    assert emd.backward(a, b, gradient, weights, assignment) == 1
    ((a.requires_grad_() - pcproc.gather(b, assignment)).square().sum(2) * weights).sum().backward()
    assert_close(gradient, 1 + a.grad.nan_to_num())


def test_bad_input_raises(device):
    a, b = clouds(device, 8)
    with pytest.raises(ValueError, match=r"`xyz2` must have the shape \(B=2, N=8, 3\)"):
        forward(a, b[:, :7], 0.005, 1)
    with pytest.raises(ValueError, match="`eps` must be at least 0"):
        forward(a, b, -1, 1)
    with pytest.raises(ValueError, match="`iters` must be from 1"):
        forward(a, b, 0.005, 0)
