"""The four functions of `pointnet2_stack_cuda` behind PV-RCNN++'s VectorPool aggregation."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from pcproc import _operators as ops
from pcproc._torch import call, fill
from pcproc.compat._checks import Arguments, integer, real
from pcproc.compat._packed import Clouds, chunks, ranks
from pcproc.compat.openpcdet.membership import pairs
from pcproc.compat.openpcdet.stacks import points_and_queries

BALL = 1
SUM, FIRST = 0, 1
LONGEST_LIST = 1000


def neighbors(
    clouds: Clouds, queries: Clouds, distance: float, neighbor_type: int, most: int | None
) -> tuple[Tensor, Tensor]:
    """Each query with each of the lowest rows in the ball or cube around it, surface included, ascending."""
    distance = real("max_neighbour_distance", distance, 0)
    centers = queries.points.detach().float()
    regions = torch.cat([centers, centers.new_tensor([distance] * 3 + [1, 0]).expand(len(centers), 5)], 1)
    spans = clouds.spans_for(queries)
    return pairs(clouds.points, regions, spans, distance if neighbor_type == BALL else math.inf, most)


@torch.no_grad()
def list_neighbors(
    xyz: Tensor,
    counts: Tensor,
    new_xyz: Tensor,
    new_counts: Tensor,
    flat: Tensor,
    start_len: Tensor,
    cumsum: Tensor,
    average_length: int,
    distance: float,
    nsample: int,
    neighbor_type: int,
) -> int:
    """Lists as many rows as fit. `cumsum` gets the room that all need, with which the caller tries again."""
    check = Arguments()
    clouds, queries = points_and_queries(check, xyz, counts, new_xyz, new_counts)
    check.integers("stack_neighbor_idxs", flat, "L")
    check.integers("start_len", start_len, "M 2")
    check.integers("cumsum", cumsum, "1")
    most = int(nsample) if 0 < nsample < LONGEST_LIST else LONGEST_LIST
    owners, rows = neighbors(clouds, queries, distance, neighbor_type, most)
    lengths = owners.bincount(minlength=check["M"])
    start_len.copy_(torch.stack([lengths.cumsum(0) - lengths, lengths], 1))
    flat[: len(rows)] = rows[: len(flat)]
    cumsum.fill_(len(rows))
    return 0


@torch.no_grad()
def three_nn_in_lists(
    xyz: Tensor,
    new_xyz: Tensor,
    centers: Tensor,
    idx: Tensor,
    dist2: Tensor,
    flat: Tensor,
    start_len: Tensor,
    m: int,
    cells: int,
) -> int:
    """Spare places repeat the nearest, and an empty list gives -1 and infinity."""
    check = Arguments(M=m, G=cells)
    check.floats("support_xyz", xyz, "N 3")
    check.floats("new_xyz_grid_centers", centers, "M G 3")
    check.integers("new_xyz_grid_idxs", idx, "M G 3")
    check.floats("new_xyz_grid_dist2", dist2, "M G 3")
    check.integers("stack_neighbor_idxs", flat, "L")
    check.integers("start_len", start_len, "M 2")
    if ((start_len < 0).any(1) | (start_len.sum(1) > len(flat))).any():
        raise ValueError(f"`start_len` must name parts of `stack_neighbor_idxs`, which has {len(flat)} rows")
    slots = torch.arange(max(3, int(start_len[:, 1].max()) if len(start_len) else 0), device=xyz.device)
    flat = torch.nn.functional.pad(flat, (0, 1), value=-1)
    for part in chunks(check["M"], len(slots)):
        rows = flat[torch.where(slots < start_len[part, 1:], start_len[part, :1] + slots, -1)]
        # Each list is a cloud of its own, whose spare places are NaN and so take no part.
        lists = call(ops.gather, xyz.float(), rows, False).masked_fill_(rows[..., None] < 0, math.nan)
        squared, found, _ = call(
            ops.neighbors, lists, centers[part].float(), None, None, 3, math.inf, False, True, False
        )
        idx[part] = rows.gather(1, found.clamp(min=0).flatten(1)).view_as(found).masked_fill_(found < 0, -1)
        dist2[part] = torch.where(found == found[..., :1], squared[..., :1], squared)
    return 0


def cell_width(check: Arguments) -> int:
    """The channels of one cell of the result, onto which those of the input are folded."""
    width, rest = divmod(check["D"], max(check["G"], 1))
    if rest or not width or check["C"] % width:
        raise ValueError(
            f"{check['D']} pooled channels must be {check['G']} cells times a divisor of the {check['C']} given"
        )
    return width


@torch.no_grad()
def pool(
    xyz: Tensor,
    counts: Tensor,
    features: Tensor,
    new_xyz: Tensor,
    new_counts: Tensor,
    new_features: Tensor,
    local_xyz: Tensor,
    cell_counts: Tensor,
    grouped: Tensor,
    grid_x: int,
    grid_y: int,
    grid_z: int,
    distance: float,
    use_xyz: int,
    room: int,
    nsample: int,
    neighbor_type: int,
    pooling_type: int,
) -> int:
    """Bins each query's neighbors into cells, records as many (row, query, cell) as fit, and returns their number."""
    shape = integer("num_grid_x", grid_x, 1), integer("num_grid_y", grid_y, 1), integer("num_grid_z", grid_z, 1)
    check = Arguments(G=math.prod(shape))
    clouds, queries = points_and_queries(check, xyz, counts, new_xyz, new_counts)
    check.floats("support_features", features, "N C")
    check.floats("new_features", new_features, "M D")
    check.floats("new_local_xyz", local_xyz, f"M {3 * check['G']}")
    check.integers("point_cnt_of_grid", cell_counts, "M G")
    check.integers("grouped_idxs", grouped, "L 3")
    if pooling_type not in (SUM, FIRST):
        raise ValueError(f"`pooling_type` must be {SUM} or {FIRST}, not {pooling_type!r}")
    folds = features.float().unflatten(1, (-1, cell_width(check)))

    most = int(nsample) if nsample > 0 else None
    owners, rows = neighbors(clouds, queries, distance, neighbor_type, most if pooling_type == SUM else None)
    sizes = (torch.tensor(2.0 * distance) / torch.tensor(shape)).to(xyz.device)
    x, y, z = ((xyz[rows] - new_xyz[owners] + distance) / sizes).floor().long().unbind(1)
    # As in the original, only the cell's number is clamped, so a point on a far face spills into the next cell.
    cells = ((x * shape[1] + y) * shape[2] + z).clamp_(0, check["G"] - 1)
    targets, total = cells.add(owners, alpha=check["G"]), cell_counts.numel()
    if pooling_type == FIRST:
        numbers = torch.arange(len(rows), device=xyz.device)
        kept = numbers.new_full((total,), len(rows)).scatter_reduce_(0, targets, numbers, "amin")
        kept = kept[kept < len(rows)].sort().values
        kept = kept if most is None else kept[ranks(owners[kept]) < most]
        owners, rows, cells, targets = owners[kept], rows[kept], cells[kept], targets[kept]

    folded = folds.sum(1) if pooling_type == SUM else folds[:, -1]
    fill([new_features], ops.gather_backward, folded[rows], targets, (total, folded.shape[1]), False)
    if use_xyz:
        fill([local_xyz], ops.gather_backward, xyz[rows] - new_xyz[owners], targets, (total, 3), False)
    cell_counts.copy_(targets.bincount(minlength=total).view_as(cell_counts))
    grouped[: len(rows)] = torch.stack([rows, owners, cells], 1)[: len(grouped)]
    return len(rows)


@torch.no_grad()
def pool_backward(grad_out: Tensor, cell_counts: Tensor, grouped: Tensor, grad: Tensor) -> int:
    check = Arguments()
    check.floats("grad_new_features", grad_out, "M D")
    check.integers("point_cnt_of_grid", cell_counts, "M G")
    check.integers("grouped_idxs", grouped, "L 3")
    check.floats("grad_support_features", grad, "N C")
    width = cell_width(check)
    rows, owners, cells = grouped.long().unbind(1)
    shares = grad_out.reshape(-1, width) / cell_counts.reshape(-1, 1).clamp(min=1)
    terms = call(ops.gather, shares, owners * check["G"] + cells, False)
    grad.copy_(call(ops.gather_backward, terms, rows, (check["N"], width), False).repeat(1, check["C"] // width))
    return 1
