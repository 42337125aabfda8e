"""`torch_points_kernels`, whose CPU and GPU halves behave differently. Each half runs on either device here."""

import pytest
import torch
import torch_points_kernels as tp
from packed_clouds import batch_of, candidates, close, farthest, integers, lattice, normal, padded, run, with_gradients
from torch_points_kernels import points_cpu, points_cuda

POINTS, QUERIES = lattice(400, 3), lattice(20, 3, seed=1, side=8)
DENSE = POINTS.view(2, 200, 3), QUERIES.view(2, 10, 3)
SIZES, QUERY_SIZES = [330, 0, 70], [12, 1, 7]
PACKED = POINTS, QUERIES, batch_of(SIZES), batch_of(QUERY_SIZES)


def dense_candidates(**options):
    lists = candidates(POINTS, [200, 200], QUERIES, [10, 10], **options)
    return [[(row % 200, squared) for row, squared in members] for members in lists]


def test_sampling(device):
    xyz = normal(9, 60, 3)
    picks = run(tp.furthest_point_sample, device, xyz, 10)
    assert picks.dtype == (torch.int64 if device == "cpu" else torch.int32)
    assert bool(picks[:, 0].any()) == (device == "cpu")
    assert picks.tolist() == [farthest(cloud, 10, int(start)) for cloud, start in zip(xyz, picks[:, 0])]
    assert run(points_cpu.fps, device, xyz, 10, False).tolist() == [farthest(cloud, 10) for cloud in xyz]


def test_nearest_neighbors(device):
    nearest = dense_candidates(nearest=True)
    rows, squared = run(tp.knn, device, *DENSE, 5)
    assert (rows.flatten(0, 1).tolist(), squared.flatten(0, 1).tolist()) == (
        padded(nearest, 5, 0, 0),
        padded(nearest, 5, 1, 0),
    )
    distances, three = run(tp.three_nn, device, *DENSE[::-1])
    close((distances, three.long()), (squared[..., :3].sqrt(), rows[..., :3]))


@pytest.mark.parametrize("sort", [False, True])
def test_a_dense_ball_is_padded_with_its_first_member(device, sort):
    balls = dense_candidates(inside=lambda squared: squared < 4, nearest=sort)
    assert not all(balls)
    if sort:
        rows, squared = run(tp.ball_query, device, 2.0, 9, *DENSE, "dense", None, None, True)
    else:
        rows, squared = run(points_cuda.ball_query_dense, device, *DENSE[::-1], 2.0, 9)
    assert rows.dtype == torch.int64
    assert rows.flatten(0, 1).tolist() == [padded([ball], 9, 0, ball[0][0] if ball else 0)[0] for ball in balls]
    assert squared.flatten(0, 1).tolist() == padded(balls, 9, 1, -1)


def test_a_partial_dense_ball_includes_its_radius_on_a_gpu(device):
    balls = candidates(POINTS, SIZES, QUERIES, QUERY_SIZES, lambda squared: squared <= 4)
    rows, squared = run(points_cuda.ball_query_partial_dense, device, *PACKED, 2.0, 9)
    assert (rows.tolist(), squared.tolist()) == (padded(balls, 9, 0, -1), padded(balls, 9, 1, -1))


@pytest.mark.parametrize("nsample", [9, -1])
def test_a_ball_on_the_cpu_is_a_random_draw_from_all_members(nsample):
    balls = candidates(POINTS, SIZES, QUERIES, QUERY_SIZES, lambda squared: squared < 9)
    width, seen = max(map(len, balls)) if nsample < 0 else nsample, [set() for _ in balls]
    for _ in range(60):
        rows, squared = tp.ball_query(3.0, nsample, *PACKED[:2], "PARTIAL_DENSE", *PACKED[2:])
        for drawn, ball, members in zip(zip(rows.tolist(), squared.tolist()), balls, seen):
            drawn, count = list(zip(*drawn)), min(len(ball), width)
            assert len(set(drawn[:count]) & set(ball)) == count
            assert drawn[count:] == [(-1, -1)] * (width - count)
            members.update(drawn[:count])
    assert all(len(members) >= min(len(ball), 4 * width) for members, ball in zip(seen, balls))


def test_all_members_of_empty_balls_take_a_column_only_when_dense():
    assert tp.ball_query(1.0, -1, DENSE[0] + 99, DENSE[1])[0].shape == (2, 10, 1)
    assert tp.ball_query(1.0, -1, POINTS + 99, QUERIES, "partial_dense", *PACKED[2:])[0].shape == (20, 0)


def test_balls_as_pairs():
    balls = candidates(POINTS, SIZES, QUERIES, QUERY_SIZES, lambda squared: squared < 4, nearest=True)
    pairs, squared = points_cpu.batch_ball_query(*PACKED, 2.0, 5, mode=1, sorted=True)
    expected = [[row, query, value] for query, ball in enumerate(balls) for row, value in ball[:5]]
    assert torch.cat([pairs, squared], 1).tolist() == expected
    pairs, squared = points_cpu.ball_query(torch.eye(3), torch.tensor([[9.0, 9, 9], [0, 1, 0]]), 1.0, mode=1)
    assert (pairs.tolist(), squared.tolist()) == ([[0, 0], [1, 1]], [[-1], [0]])


def test_grouping_and_interpolation(device):
    features, idx, weight = normal(1, 4, 9), integers(9, 1, 6, 3).long(), normal(1, 6, 3, seed=1)
    expected, gradient, gradients = with_gradients(lambda f: (f[:, :, idx[0]] * weight).sum(3), features)
    leaf, idx, weight = features.to(device).requires_grad_(), idx.to(device), weight.to(device)
    for result in (tp.three_interpolate(leaf, idx, weight), (tp.grouping_operation(leaf, idx) * weight).sum(3)):
        close((result, torch.autograd.grad(result, leaf, gradient.to(device))), (expected, gradients))


def test_regions_keep_to_one_label_and_one_cloud(device):
    pos = torch.tensor([0.0, 9, 1, 2, 3, 10, 2, 3, 4])[:, None] * torch.tensor([1, 0, 0])
    labels, batch = torch.tensor([1, 1, 1, 1, 2, 1, 1, 1, 7]), batch_of([6, 3])
    regions = run(tp.region_grow, device, pos, labels, batch, [7], 16, 1.5, 2)
    assert [region.tolist() for region in regions] == [[0, 2, 3], [1, 5], [6, 7]]


def test_instance_iou(device):
    truth, batch, proposals = integers(4, 60).long(), batch_of([25, 35]), [torch.arange(3, 20), torch.arange(20, 50, 2)]
    instances = [
        set(((batch == cloud) & (truth == one)).nonzero()[:, 0].tolist()) for cloud in (0, 1) for one in (1, 2, 3)
    ]
    expected = [
        [len(one & set(rows.tolist())) / len(one | set(rows.tolist())) for one in instances] for rows in proposals
    ]
    close(run(tp.instance_iou, device, [rows.to(device) for rows in proposals], truth, batch), torch.tensor(expected))


def test_grnets_operators(device):
    a, b = (normal(1, 9, 3, seed=seed).double().mul(0.2).to(device).requires_grad_() for seed in (0, 1))
    squared = (a[0, :, None] - b[0]).square().sum(2)
    with_zero = torch.cat([a, a.new_zeros(1, 1, 3)], 1)
    close(tp.chamfer_dist(with_zero, b, ignore_zeros=True), squared.amin(0).mean() + squared.amin(1).mean())
    close(tp.gridding(with_zero, 4).sum(), a.new_tensor(9))
    features = normal(1, 2, 4, 4, 4).double().to(device).requires_grad_()
    x, y, z = (a[0, 0] * 2 + 2).floor().long().tolist()
    close(tp.cubic_feature_sampling(a, features)[0, 0, 0], features[0, :, x, y, z])
    for function, inputs in [
        (tp.chamfer_dist, (a, b)),
        (lambda cloud: tp.gridding(cloud, 2), (a * 0.5,)),
        (lambda features: tp.cubic_feature_sampling(a.detach(), features), (features,)),
    ]:
        assert torch.autograd.gradcheck(function, inputs, fast_mode=True, nondet_tol=1e-9)


def test_bad_input_raises():
    for error, message, call in [
        (ValueError, "cannot sample 201", lambda: tp.furthest_point_sample(DENSE[0], 201)),
        (RuntimeError, "only 200 points", lambda: tp.knn(*DENSE, 201)),
        (ValueError, "`mode`", lambda: tp.ball_query(1.0, 4, POINTS, QUERIES, "partial_dense")),
        (ValueError, "`support` must have the shape", lambda: tp.ball_query(1.0, 4, POINTS, QUERIES)),
        (ValueError, "sorted", lambda: points_cpu.batch_ball_query(*PACKED[:3], PACKED[3].flip(0), 1.0)),
        (RuntimeError, "same number of clouds", lambda: points_cpu.batch_ball_query(*PACKED[:3], PACKED[3] * 0, 1.0)),
    ]:
        with pytest.raises(error, match=message):
            call()
