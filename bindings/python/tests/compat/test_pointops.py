"""Point Transformer's `pointops_cuda`, Stratified Transformer's `pointops2_cuda` and Pointcept's `pointops`."""

import pointops
import pointops2_cuda
import pointops_cuda
import pytest
import torch
from packed_clouds import (
    batch_of,
    candidates,
    close,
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

from pcproc.compat import _packed

SIZES, QUERY_SIZES = [300, 3, 40], [9, 2, 6]
POINTS, QUERIES = lattice(343, 3), lattice(17, 3, seed=1)
ENDS, QUERY_ENDS = (torch.tensor(starts(sizes)[1:], dtype=torch.int32) for sizes in (SIZES, QUERY_SIZES))
NEAREST = candidates(POINTS, SIZES, QUERIES, QUERY_SIZES, nearest=True)
CLOUDS = POINTS, ENDS, QUERIES, QUERY_ENDS


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(_packed, "CHUNK", 200)


def agrees_with_gradients(device, function, formula, *inputs):
    expected, gradient, gradients = with_gradients(formula, *inputs)
    leaves = [one.to(device, copy=True).requires_grad_() for one in inputs]
    result = function(*leaves)
    close((result, torch.autograd.grad(result, leaves, gradient.to(device))), (expected, gradients))


@pytest.mark.parametrize("module", [pointops_cuda, pointops2_cuda])
def test_spare_neighbors_are_the_clouds_first_row(device, module):
    idx, dist2 = garbage(17, 5, dtype=torch.int32), garbage(17, 5)
    run(module.knnquery_cuda, device, 17, 5, POINTS, QUERIES, ENDS, QUERY_ENDS, idx, dist2)
    assert idx.tolist() == padded(NEAREST, 5, 0, 300)
    assert dist2.tolist() == padded(NEAREST, 5, 1, 1e10)


def test_spare_neighbors_are_minus_one_in_pointcept(device):
    idx, distances = run(pointops.knn_query, device, 5, *CLOUDS)
    close(idx, torch.tensor(padded(NEAREST, 5, 0, -1), dtype=torch.int32))
    close(distances, torch.tensor(padded(NEAREST, 5, 1, 1e10)).sqrt())
    idx, _ = run(pointops.knn_query, device, 4, POINTS, ENDS)
    assert idx.tolist() == padded(candidates(POINTS, SIZES, POINTS, SIZES, nearest=True), 4, 0, -1)


def test_sampling_breaks_ties_with_the_largest_clouds_threads(device):
    ends, idx = torch.tensor([30, 35, 55], dtype=torch.int32), garbage(55, dtype=torch.int32)
    run(pointops_cuda.furthestsampling_cuda, device, 3, torch.tensor(300), POINTS, ENDS, ends, garbage(343), idx)
    assert idx.tolist() == farthest_packed(POINTS, SIZES, [30, 5, 20], lambda *both: plain_fps(*both, 256, False))
    close(run(pointops.farthest_point_sampling, device, POINTS, ENDS, ends), idx)


@pytest.mark.parametrize("inner", [0, 2])
def test_ball_queries(device, inner):
    shells = [[member for member in found if not member[1] or inner**2 <= member[1] < 9] for found in NEAREST]
    spaced = [[shell[slot * len(shell) // 8] for slot in range(8)] if len(shell) > 8 else shell for shell in shells]
    idx, distances = run(pointops.ball_query, device, 8, 3, inner, *CLOUDS)
    assert idx.tolist() == padded(spaced, 8, 0, -1)
    close(distances, torch.tensor(padded(spaced, 8, 1, 1e10)).sqrt())

    order, idx = torch.cat([rows.flip(0) for rows in torch.arange(343).split(SIZES)]).int(), idx.cpu()
    native = pointops._C.random_ball_query_cuda
    run(native, device, 17, 8, inner, 3, order, POINTS, QUERIES, ENDS, QUERY_ENDS, idx, garbage(17, 8))
    assert idx.tolist() == padded([sorted(shell, reverse=True) for shell in shells], 8, 0, -1)
    draws = [run(pointops.random_ball_query, device, 8, 3, inner, *CLOUDS)[0].tolist() for _ in range(2)]
    assert draws[0] != draws[1]
    for rows, shell in zip(draws[0], shells):
        assert len(set(rows) & {row for row, _ in shell}) == min(8, len(shell))


def test_grouping_and_interpolation(device):
    idx = torch.tensor(padded(NEAREST, 5, 0, -1))
    found, ends, query_ends = (idx >= 0)[..., None], ENDS.to(device), QUERY_ENDS.to(device)
    agrees_with_gradients(
        device,
        lambda f, p, q: pointops.knn_query_and_group(f, p, ends, q, query_ends, nsample=5, with_xyz=True)[0],
        lambda f, p, q: torch.cat([p[idx] - q[:, None], f[idx]], 2) * found,
        normal(343, 4),
        POINTS,
        QUERIES,
    )
    weights = 1 / (torch.tensor(padded(NEAREST, 3, 1, 0)).sqrt()[..., None] + 1e-8)
    agrees_with_gradients(
        device,
        lambda f: pointops.interpolation(POINTS.to(device), QUERIES.to(device), f, ends, query_ends),
        lambda f: (f[idx[:, :3]] * weights).sum(1) / weights.sum(1),
        normal(343, 4),
    )


def test_dilation_shrinks_in_a_small_cloud(device):
    idx = run(pointops.query_and_group, device, 3, POINTS, QUERIES, POINTS, None, ENDS, QUERY_ENDS, 1, False)
    assert idx.tolist() == padded([found if len(found) == 3 else found[::2] for found in NEAREST], 3, 0, -1)


def test_offsets_and_batches():
    close(pointops.offset2batch(ENDS), batch_of(SIZES))
    close(pointops.batch2offset(batch_of(SIZES)), ENDS)


def test_point_transformers_native_features(device):
    a, b, idx, weight = normal(9, 6), normal(9, 6, seed=1), integers(9, 9, 4), normal(9, 4, seed=2)
    rows, grad_a, grad_b = idx.long(), garbage(9, 6), garbage(9, 6)

    (expected, gradient, (to_b,)), out = with_gradients(lambda b: b[rows], b), garbage(9, 4, 6)
    run(pointops_cuda.grouping_forward_cuda, device, 9, 4, 6, b, idx, out)
    run(pointops_cuda.grouping_backward_cuda, device, 9, 4, 6, gradient, idx, grad_b)
    close((out, grad_b), (expected, to_b))

    expected, gradient, gradients = with_gradients(lambda a, b: a[:, None] - b[rows], a, b)
    run(pointops_cuda.subtraction_forward_cuda, device, 9, 4, 6, a, b, idx, out)
    run(pointops_cuda.subtraction_backward_cuda, device, 9, 4, 6, idx, gradient, grad_a, grad_b)
    close((out, grad_a, grad_b, run(pointops.subtraction, device, a, b, idx)), (expected, *gradients, expected))

    (expected, gradient, (to_b,)), out = (
        with_gradients(lambda b: (b[rows] * weight[..., None]).sum(1), b),
        garbage(9, 6),
    )
    run(pointops_cuda.interpolation_forward_cuda, device, 9, 6, 4, b, idx, weight, out)
    run(pointops_cuda.interpolation_backward_cuda, device, 9, 6, 4, gradient, idx, weight, grad_b)
    close((out, grad_b), (expected, to_b))


def test_aggregation(device):
    idx = integers(9, 9, 4)
    agrees_with_gradients(
        device,
        lambda *inputs: pointops.aggregation(*inputs, idx.to(device)),
        lambda features, position, weight: ((features[idx.long()] + position) * weight.repeat(1, 1, 3)).sum(1),
        normal(9, 6),
        normal(9, 4, 6, seed=1),
        normal(9, 4, 2, seed=2),
    )


# 50 edges among 9 points, sorted by query. The last point asks nothing.
INDEX0, INDEX1, RELATIVE = integers(8, 50).sort().values, integers(9, 50, seed=1), integers(5, 50, 3, seed=2)
OFFSETS = torch.searchsorted(INDEX0, torch.arange(10, dtype=torch.int32)).int()
ROWS0, ROWS1 = INDEX0.long(), INDEX1.long()
Q, K, ATTENTION, TABLE_Q, TABLE_K = normal(9, 2, 4), normal(9, 2, 4, seed=1), normal(50, 2), *normal(2, 5, 2, 4, 3)


def entries(table):
    return sum(table[RELATIVE[:, axis].long(), ..., axis] for axis in range(3))


def summed(attention, values):
    return torch.zeros(9, 2, 4).index_add(0, ROWS0, attention[..., None] * values)


def test_pointcepts_attention(device):
    edges, weight = (INDEX0.to(device), INDEX1.to(device)), normal(4)
    agrees_with_gradients(
        device,
        lambda q, k: pointops.attention_relation_step(q, k, weight.to(device), *edges),
        lambda q, k: (q[ROWS0] * k[ROWS1] * weight).sum(2),
        Q,
        K,
    )
    agrees_with_gradients(
        device,
        lambda a, v: pointops.attention_fusion_step(a, v, *edges),
        lambda a, v: summed(a, v[ROWS1]),
        ATTENTION,
        K,
    )


# The name, its sizes, the formula and its inputs, and the tensors that each direction takes before its outputs.
STRATIFIED = [
    (
        "attention_step1_{}_cuda_v2",
        (8, 12),
        lambda q, k: (q[ROWS0] * k[ROWS1]).sum(2),
        (Q, K),
        (Q, K, OFFSETS, INDEX1),
        (OFFSETS, INDEX1, Q, K),
    ),
    (
        "dot_prod_with_idx_{}_cuda_v3",
        (4, 12),
        lambda q, k, table_q, table_k: (q[ROWS0] * entries(table_q) + k[ROWS1] * entries(table_k)).sum(2),
        (Q, K, TABLE_Q, TABLE_K),
        *[(Q, OFFSETS, K, INDEX1, TABLE_Q, TABLE_K, RELATIVE)] * 2,
    ),
    (
        "dot_prod_with_idx_{}_cuda_v2",
        (4, 12, 1),
        lambda q, k, table_q, table_k: (q[ROWS0] * entries(table_q) + k[ROWS1] * entries(table_k)).sum(2),
        (Q, K, TABLE_Q, TABLE_K),
        *[(Q, INDEX0, K, INDEX1, TABLE_Q, TABLE_K, RELATIVE, None, None)] * 2,
    ),
    (
        "attention_step2_with_rel_pos_value_{}_cuda_v2",
        (4, 12),
        lambda a, v, table: summed(a, v[ROWS1] + entries(table)),
        (ATTENTION, K, TABLE_K),
        (ATTENTION, K, OFFSETS, INDEX1, TABLE_K, RELATIVE),
        (OFFSETS, INDEX1, ATTENTION, K, TABLE_K, RELATIVE),
    ),
    (
        "attention_step2_{}_cuda",
        (8,),
        lambda a, v: summed(a, v[ROWS1]),
        (ATTENTION, K),
        (ATTENTION, K, INDEX0, INDEX1),
        (INDEX0, INDEX1, ATTENTION, K),
    ),
]


@pytest.mark.parametrize("case", STRATIFIED, ids=lambda case: case[0])
def test_stratified_attention_keeps_float32_under_autocast(device, case):
    name, sizes, formula, inputs, forward, backward = case
    expected, gradient, gradients = with_gradients(formula, *inputs)
    out, *grads = (garbage(*tensor.shape) for tensor in (expected, *inputs))
    with torch.autocast(device):
        run(getattr(pointops2_cuda, name.format("forward")), device, 9, 50, 2, *sizes, *forward, out)
        run(getattr(pointops2_cuda, name.format("backward")), device, 9, 50, 2, *sizes, gradient, *backward, *grads)
    close((out, *grads), (expected, *gradients))


def test_bad_input_raises(device):
    step1, out = pointops2_cuda.attention_step1_forward_cuda_v2, garbage(50, 2)
    with pytest.raises(IndexError, match="`index1` must be from 0 to 8"):
        run(step1, device, 9, 50, 2, 8, 12, Q, K, OFFSETS, INDEX1 + 1, out)
    with pytest.raises(ValueError, match="`offsets` must ascend"):
        run(step1, device, 9, 50, 2, 8, 12, Q, K, OFFSETS.flip(0), INDEX1, out)
    with pytest.raises(IndexError, match="`rel_idx`"):
        run(pointops2_cuda.dot_prod_with_idx_forward_cuda, device, 9, 50, 2, 4, Q, INDEX0, TABLE_Q, RELATIVE - 1, out)
    with pytest.raises(ValueError, match="`offset` accounts for 344 rows, but there are 343"):
        run(pointops.knn_query, device, 4, POINTS, ENDS + 1)
