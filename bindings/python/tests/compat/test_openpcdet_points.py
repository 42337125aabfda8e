"""OpenPCDet's PointNet++ functions, voxel query, VectorPool, BEV pooling and numbering within groups."""

import itertools
import math

import pytest
import torch
from packed_clouds import (
    batch_of,
    candidates,
    close,
    farthest,
    farthest_packed,
    garbage,
    integers,
    lattice,
    normal,
    padded,
    plain_fps,
    run,
    starts,
    with_gradients,
)
from pcdet.ops.bev_pool import bev_pool_ext
from pcdet.ops.ingroup_inds import ingroup_inds_cuda
from pcdet.ops.pointnet2.pointnet2_batch import pointnet2_batch_cuda as batch
from pcdet.ops.pointnet2.pointnet2_stack import pointnet2_stack_cuda as stack

from pcproc.compat import _packed

SIZES, QUERY_SIZES = [70, 0, 2, 40], [9, 0, 3, 6]
POINTS, QUERIES = lattice(112, 3), lattice(18, 3, seed=1, side=7)
COUNTS, QUERY_COUNTS = (torch.tensor(sizes, dtype=torch.int32) for sizes in (SIZES, QUERY_SIZES))
FIRST_ROWS = torch.tensor(starts(SIZES), dtype=torch.int32)[batch_of(QUERY_SIZES)]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(_packed, "CHUNK", 200)


def indices(*shape):
    return garbage(*shape, dtype=torch.int32)


def test_sampling_does_not_skip_the_origin(device):
    xyz, idx = normal(2, 50, 3), indices(2, 52)
    xyz[:, 7] = 0
    run(batch.farthest_point_sampling_wrapper, device, 2, 50, 52, xyz, garbage(2, 50), idx)
    assert idx.tolist() == [farthest(cloud, 52) for cloud in xyz]

    xyz, picks, idx = normal(112, 3), [20, 0, 4, 40], indices(64)
    run(stack.stack_farthest_point_sampling_wrapper, device, xyz, garbage(112), COUNTS, idx, torch.tensor(picks).int())
    assert idx.tolist() == farthest_packed(xyz, SIZES, picks)


@pytest.mark.parametrize(("size", "threads"), [(100, 64), (2100, 1024)])
def test_sampling_breaks_ties_as_the_originals_threads_do(device, size, threads):
    xyz, idx = lattice(size, 3), indices(30)
    run(batch.farthest_point_sampling_wrapper, device, 1, size, 30, xyz[None], garbage(1, size), idx[None])
    assert idx.tolist() == plain_fps(xyz, 30, threads, False)
    counts, picks = torch.tensor([[size], [30]], dtype=torch.int32)
    run(stack.stack_farthest_point_sampling_wrapper, device, xyz, garbage(size), counts, idx, picks)
    assert idx.tolist() == plain_fps(xyz, 30, 1024, False)


def test_batch_searches(device):
    xyz, new_xyz = POINTS.view(2, 56, 3), QUERIES.view(2, 9, 3)
    idx, dist2 = indices(2, 9, 6), garbage(2, 9, 3)
    run(batch.ball_query_wrapper, device, 2, 56, 9, 2.0, 6, new_xyz, xyz, idx)
    balls = candidates(POINTS, [56, 56], QUERIES, [9, 9], lambda squared: squared < 4)
    assert idx.flatten(0, 1).tolist() == [
        [row % 56 for row in padded([ball], 6, 0, ball[0][0] if ball else 0)[0]] for ball in balls
    ]

    idx = indices(2, 9, 3)
    run(batch.three_nn_wrapper, device, 2, 9, 56, new_xyz, xyz, dist2, idx)
    nearest = candidates(POINTS, [56, 56], QUERIES, [9, 9], nearest=True)
    assert torch.equal(idx.flatten(0, 1).long(), torch.tensor(padded(nearest, 3, 0, 0)) % 56)
    assert dist2.flatten(0, 1).tolist() == padded(nearest, 3, 1, 0)


@pytest.mark.parametrize(("name", "slots"), [("gather", (6,)), ("group", (6, 3))])
def test_batch_gathering(device, name, slots):
    features, idx = normal(2, 4, 9), integers(9, 2, *slots)
    expected, gradient, (to_features,) = with_gradients(
        lambda features: torch.stack([cloud[:, rows.long()] for cloud, rows in zip(features, idx)]), features
    )
    out, grad = garbage(2, 4, *slots), garbage(2, 4, 9)
    run(getattr(batch, f"{name}_points_wrapper"), device, 2, 4, 9, *slots, features, idx, out)
    run(getattr(batch, f"{name}_points_grad_wrapper"), device, 2, 4, 9, *slots, gradient, idx, grad)
    close((out, grad), (expected, to_features))


def test_interpolation(device):
    features, idx, weight = normal(9, 4), integers(9, 6, 3), normal(6, 3, seed=1)
    expected, gradient, (to_features,) = with_gradients(lambda f: (f[idx.long()] * weight[..., None]).sum(1), features)
    out, grad = garbage(6, 4), garbage(9, 4)
    run(stack.three_interpolate_wrapper, device, features, idx, weight, out)
    run(stack.three_interpolate_grad_wrapper, device, gradient, idx, weight, grad)
    close((out, grad), (expected, to_features))

    out, grad = garbage(1, 4, 6), garbage(1, 4, 9)
    run(batch.three_interpolate_wrapper, device, 1, 4, 9, 6, features.T[None], idx[None], weight[None], out)
    run(batch.three_interpolate_grad_wrapper, device, 1, 4, 6, 9, gradient.T[None], idx[None], weight[None], grad)
    close((out[0].T, grad[0].T), (expected, to_features))


def test_a_stacked_ball_has_local_rows_and_marks_an_empty_one(device):
    idx, balls = indices(18, 6), candidates(POINTS, SIZES, QUERIES, QUERY_SIZES, lambda squared: squared < 4)
    run(stack.ball_query_wrapper, device, 4, 18, 2.0, 6, QUERIES, QUERY_COUNTS, POINTS, COUNTS, idx)
    assert not all(balls)
    for found, ball, first in zip(idx.tolist(), balls, FIRST_ROWS.tolist()):
        assert found == ([row - first for row, _ in (ball + ball[:1] * 6)[:6]] or [-1, 0, 0, 0, 0, 0])


def test_stacked_three_nn_has_global_rows(device):
    idx, dist2 = indices(18, 3), garbage(18, 3)
    run(stack.three_nn_wrapper, device, QUERIES, QUERY_COUNTS, POINTS, COUNTS, dist2, idx)
    nearest = candidates(POINTS, SIZES, QUERIES, QUERY_SIZES, nearest=True)
    assert idx.tolist() == padded(nearest, 3, 0, starts(SIZES)[2])
    assert dist2.tolist() == padded(nearest, 3, 1, math.inf)


def test_stacked_grouping(device):
    features, idx = normal(112, 5), integers(2, 18, 4)
    expected, gradient, (to_features,) = with_gradients(lambda f: f[(idx + FIRST_ROWS[:, None]).long()].mT, features)
    out, grad = garbage(18, 5, 4), garbage(112, 5)
    run(stack.group_points_wrapper, device, 4, 18, 5, 4, features, COUNTS, idx, QUERY_COUNTS, out)
    run(stack.group_points_grad_wrapper, device, 4, 18, 5, 112, 4, gradient, idx, QUERY_COUNTS, COUNTS, grad)
    close((out, grad), (expected, to_features))


def test_voxel_query(device):
    grid, coords = integers(200, 2, 3, 4, 5) - 88, integers(6, 18, 4, seed=1) - 1
    coords[:, 0] %= 2
    idx = indices(18, 5)
    run(stack.voxel_query_wrapper, device, 18, 3, 4, 5, 5, 3.0, 1, 0, 2, QUERIES, POINTS, coords, grid, idx)
    assert {-1} < set(idx[:, 0].tolist())
    for found, query, (cloud, z, y, x) in zip(idx.tolist(), QUERIES, coords.tolist()):
        window = grid[cloud, max(z - 1, 0) : z + 2, max(y, 0) : y + 1, max(x - 2, 0) : x + 3].flatten().tolist()
        rows = [row for row in window if row >= 0 and (POINTS[row] - query).square().sum() <= 9]
        assert found == ((rows + rows[:1] * 5)[:5] or [-1, 0, 0, 0, 0])


def neighborhoods(ball):
    lists = candidates(POINTS, SIZES, QUERIES, QUERY_SIZES)
    return [
        [row for row, squared in found if (squared <= 4 if ball else (POINTS[row] - query).abs().max() <= 2)]
        for found, query in zip(lists, QUERIES)
    ]


@pytest.mark.parametrize(("ball", "nsample"), [(0, -1), (1, 2)])
def test_vector_pool_lists_neighbors_and_searches_them(device, ball, nsample):
    lists = [rows[:nsample] if nsample > 0 else rows for rows in neighborhoods(ball)]
    start_len, cumsum, clouds = indices(18, 2), indices(1), (POINTS, COUNTS, QUERIES, QUERY_COUNTS)
    for room in (1, 70):
        flat = indices(18 * room)
        function = stack.query_stacked_local_neighbor_idxs_wrapper_stack
        run(function, device, *clouds, flat, start_len, cumsum, room, 2.0, nsample, ball)
        assert cumsum.item() == sum(map(len, lists))
    assert [flat[start : start + length].tolist() for start, length in start_len.tolist()] == lists

    centers, idx, dist2 = lattice(18, 4, 3, seed=5), indices(18, 4, 3), garbage(18, 4, 3)
    function = stack.query_three_nn_by_stacked_local_idxs_wrapper_stack
    run(function, device, POINTS, QUERIES, centers, idx, dist2, flat, start_len, 18, 4)
    for query, cell in itertools.product(range(18), range(4)):
        ranked = sorted((float((POINTS[row] - centers[query, cell]).square().sum()), row) for row in lists[query])
        expected = (ranked + ranked[:1] * 3)[:3] or [(math.inf, -1)] * 3
        assert list(zip(dist2[query, cell].tolist(), idx[query, cell].tolist())) == expected


@pytest.mark.parametrize(("ball", "nsample", "first_only"), [(0, -1, 0), (1, 3, 0), (0, 3, 1), (1, -1, 1)])
def test_vector_pool(device, ball, nsample, first_only):
    features, gradient, records = normal(112, 6), normal(18, 8, 3, seed=1), []
    sums, offsets, counts = torch.zeros(18, 8, 3), torch.zeros(18, 8, 3), torch.zeros(18, 8, dtype=torch.int32)
    for query, rows in enumerate(neighborhoods(ball)):
        for row in rows:
            x, y, z = ((POINTS[row] - QUERIES[query] + 2) // 2).int().tolist()
            cell = min(4 * x + 2 * y + z, 7)
            if counts[query].sum() != nsample and not (first_only and counts[query, cell]):
                sums[query, cell] += features[row, 3:] + (0 if first_only else features[row, :3])
                offsets[query, cell] += POINTS[row] - QUERIES[query]
                counts[query, cell] += 1
                records.append([row, query, cell])
    to_features = torch.zeros(112, 6)
    for row, query, cell in records:
        to_features[row] += gradient[query, cell].repeat(2) / counts[query, cell]

    outputs, grad = (garbage(18, 24), garbage(18, 24), indices(18, 8), indices(900, 3)), garbage(112, 6)
    inputs = POINTS, COUNTS, features, QUERIES, QUERY_COUNTS
    total = run(stack.vector_pool_wrapper, device, *inputs, *outputs, 2, 2, 2, 2.0, 1, 900, nsample, ball, first_only)
    assert outputs[3][:total].tolist() == records
    close(outputs[:3], (sums.flatten(1), offsets.flatten(1), counts))
    run(stack.vector_pool_grad_wrapper, device, gradient.flatten(1), counts, outputs[3][:total], grad)
    close(grad, to_features)


def test_bev_pool(device):
    cells, lengths = torch.tensor([[0, 4, 1, 0], [3, 0, 2, 1], [2, 2, 0, 1]]), torch.tensor([3, 1, 4])
    coords, x = cells.repeat_interleave(lengths, 0), normal(8, 6)
    h, w, d, b = coords.T
    expected, gradient, (to_x,) = with_gradients(
        lambda x: torch.zeros(2, 3, 4, 5, 6).index_put((b, d, h, w), x, True), x
    )
    runs = coords.int(), lengths.int(), (lengths.cumsum(0) - lengths).int()
    pooled = run(bev_pool_ext.bev_pool_forward, device, x, *runs, 2, 3, 4, 5)
    close((pooled, run(bev_pool_ext.bev_pool_backward, device, gradient, *runs, 2, 3, 4, 5)), (expected, to_x))
    assert pooled._base is None
    with pytest.raises(ValueError, match="`geom_feats`"):
        run(bev_pool_ext.bev_pool_forward, device, x, *runs, 2, 3, 4, 4)


def test_members_of_a_group_are_numbered(device):
    groups, out = integers(6, 40).long(), garbage(40, dtype=torch.int64)
    run(ingroup_inds_cuda.forward, device, groups, out)
    assert out.tolist() == [groups[:row].tolist().count(group) for row, group in enumerate(groups.tolist())]


def test_bad_input_raises():
    with pytest.raises(ValueError, match="`xyz_batch_cnt` accounts for 116 rows, but there are 112"):
        stack.ball_query_wrapper(4, 18, 2.0, 6, QUERIES, QUERY_COUNTS, POINTS, COUNTS + 1, indices(18, 6))
    with pytest.raises(ValueError, match="`new_xyz_batch_cnt` must have the shape"):
        stack.ball_query_wrapper(4, 18, 2.0, 6, QUERIES, QUERY_COUNTS[:2], POINTS, COUNTS, indices(18, 6))
    with pytest.raises(ValueError, match="`out` must have the shape"):
        batch.gather_points_wrapper(1, 2, 3, 4, normal(1, 2, 3), integers(3, 1, 4), garbage(1, 2, 5))
    with pytest.raises(IndexError):
        batch.gather_points_wrapper(1, 2, 3, 4, normal(1, 2, 3), indices(1, 4), garbage(1, 2, 4))
