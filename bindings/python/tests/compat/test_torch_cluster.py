"""`torch_cluster`, and the same operators as PyG finds them."""

import math
import subprocess
import sys

import pytest
import torch
import torch_cluster
from packed_clouds import batch_of, candidates, farthest, farthest_packed, lattice, normal, run, starts

SIZES, QUERY_SIZES = [60, 0, 3, 30], [7, 2, 4, 0]
BATCH, QUERY_BATCH = batch_of(SIZES), batch_of(QUERY_SIZES)
every_kind_of_point = pytest.mark.parametrize(
    ("dimensions", "dtype"),
    [(1, torch.float16), (2, torch.bfloat16), (3, torch.float32), (3, torch.float64), (6, torch.float32)],
)


def pairs(edges):
    assert edges.dtype == torch.int64
    return [tuple(pair) for pair in edges.T.tolist()]


def first_pairs(lists, k):
    return [(query, row) for query, members in enumerate(lists) for row, _ in members[:k]]


@every_kind_of_point
def test_knn_and_radius(device, dimensions, dtype):
    x, y = lattice(93, dimensions, side=4).to(dtype), lattice(13, dimensions, seed=1, side=4).to(dtype)
    if dtype == torch.float64:
        # Map coordinates, which float32 cannot tell apart.
        x, y = x + 1e9, y + 1e9
    nearest = candidates(x, SIZES, y, QUERY_SIZES, nearest=True)
    assert pairs(run(torch_cluster.knn, device, x, y, 5, BATCH, QUERY_BATCH)) == first_pairs(nearest, 5)
    balls = candidates(x, SIZES, y, QUERY_SIZES, lambda squared: squared < 9)
    assert pairs(run(torch_cluster.radius, device, x, y, 3.0, BATCH, QUERY_BATCH, 6)) == first_pairs(balls, 6)


@pytest.mark.parametrize("most", [100, 1100, 10**9])
def test_more_neighbors_than_the_kernels_keep(device, most):
    x, y = lattice(1500, 3), torch.tensor([[2.0, 2, 2], [50, 0, 0], [0, 0, -2], [0, 0, 0]])
    balls = candidates(x, [1500], y, [4], lambda squared: squared < 9)
    assert len(balls[0]) > 1100
    assert pairs(run(torch_cluster.radius, device, x, y, 3.0, None, None, most)) == first_pairs(balls, most)
    nearest = candidates(x, [1500], y, [4], nearest=True)
    assert pairs(run(torch_cluster.knn, device, x, y, most)) == first_pairs(nearest, most)


def test_cosine_goes_by_angle(device):
    x, y = normal(40, 5), normal(6, 5, seed=1)
    expected = torch.cosine_similarity(y[:, None], x, dim=2).topk(3).indices.flatten()
    assert run(torch_cluster.knn, device, x, y, 3, None, None, True)[1].tolist() == expected.tolist()


def test_graphs_leave_out_loops_and_put_the_source_first(device):
    x = normal(93, 3)
    nearest = [members[1:] for members in candidates(x, SIZES, x, SIZES, nearest=True)]
    assert pairs(run(torch_cluster.knn_graph, device, x, 4, BATCH).flip(0)) == first_pairs(nearest, 4)
    balls = candidates(x, SIZES, x, SIZES, lambda squared: 0 < squared < 1)
    edges = run(torch_cluster.radius_graph, device, x, 1.0, BATCH, False, 3, "target_to_source")
    assert pairs(edges) == first_pairs(balls, 3)


@pytest.mark.parametrize("dimensions", [2, 3, 6])
def test_fps(device, dimensions):
    x, counts = normal(93, dimensions), [math.ceil(size / 4) for size in SIZES]
    assert run(torch_cluster.fps, device, x, BATCH, 0.25, False).tolist() == farthest_packed(x, SIZES, counts)
    picks = torch_cluster.fps(x.to(device), ratio=torch.tensor([0.5, 1, 1, 0]), random_start=False, ptr=starts(SIZES))
    assert picks.tolist() == farthest_packed(x, SIZES, [30, 0, 3, 0])
    draws = [run(torch_cluster.fps, device, x, None, 0.25).tolist() for _ in range(8)]
    assert len({picks[0] for picks in draws}) > 1
    assert draws[0] == farthest(x, 24, draws[0][0])


def test_nearest(device):
    x, y = lattice(9, 3), lattice(50, 3, seed=1)
    expected = [members[0][0] for members in candidates(y, [20, 30], x, [4, 5], nearest=True)]
    assert run(torch_cluster.nearest, device, x, y, batch_of([4, 5]), batch_of([20, 30])).tolist() == expected


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_grid_cluster(device, dtype):
    pos, size = (lattice(80, 3, side=9) + 2).to(dtype), torch.tensor([2, 3, 4], dtype=dtype)
    expected = [(x - 2) // 2 + 5 * ((y - 2) // 3) + 15 * ((z - 2) // 4) for x, y, z in pos.long().tolist()]
    assert run(torch_cluster.grid_cluster, device, pos, size).tolist() == expected
    expected = [x // 2 + 7 * (y // 3) + 35 * (z // 4) for x, y, z in pos.long().tolist()]
    assert run(torch_cluster.grid_cluster, device, pos, size, size * 0, size * 0 + 12).tolist() == expected


def test_nothing_gives_nothing(device):
    x, none = normal(5, 3), normal(0, 3)
    for searched, asked in ((x, none), (none, x)):
        assert run(torch_cluster.knn, device, searched, asked, 2).shape == (2, 0)
        assert run(torch_cluster.radius, device, searched, asked, 1.0).shape == (2, 0)
    assert run(torch_cluster.radius, device, x, x, 0.0).shape == (2, 0)
    assert run(torch_cluster.fps, device, none).shape == (0,)


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this PyTorch has no TorchScript")
@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscript_compiles_every_function():
    x = normal(93, 3)
    for function, arguments in [
        (torch_cluster.fps, (x, BATCH, 0.25, False)),
        (torch_cluster.knn, (x, x, 3)),
        (torch_cluster.knn_graph, (x, 3, BATCH)),
        (torch_cluster.radius, (x, x, 1.0)),
        (torch_cluster.radius_graph, (x, 1.0, BATCH)),
        (torch_cluster.nearest, (x, x[:9])),
        (torch_cluster.grid_cluster, (x, torch.ones(3))),
    ]:
        assert torch.equal(torch.jit.script(function)(*arguments), function(*arguments))


def test_what_pyg_looks_for_until_2_7():
    assert "batch_size" in torch_cluster.knn.__doc__
    rows = torch.zeros(1, dtype=torch.int64)
    for refused in (torch_cluster.graclus_cluster, torch.ops.torch_cluster.random_walk):
        with pytest.raises(NotImplementedError, match="does not cover"):
            refused(rows, rows, rows, 1, 1.0, 1.0)


@pytest.mark.parametrize("first", ["install()", "import torch_geometric.typing; install()"])
def test_pyg_from_2_8_gets_the_operators(tmp_path, first):
    flags = "WITH_FPS, WITH_KNN, WITH_RADIUS, WITH_NEAREST, WITH_GRID_CLUSTER, WITH_GRACLUS"
    (tmp_path / "torch_geometric").mkdir()
    (tmp_path / "torch_geometric" / "__init__.py").touch()
    (tmp_path / "torch_geometric" / "typing.py").write_text(f"{flags} = [False] * 6")
    program = f"""
import sys; sys.path.insert(0, {str(tmp_path)!r})
from pcproc.compat import install
{first}
from torch_geometric.typing import *
import torch
x = torch.tensor([[0.0], [1], [3]])
print({flags}, torch.ops.pyg.fps(x, torch.tensor([0, 3]), 0.5, False).tolist(), torch.ops.pyg.knn(x, x + 0.6).tolist())
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert printed.stdout == "True True True True True False [0, 2] [[0, 1, 2], [1, 1, 2]]\n", printed.stderr


def test_bad_input_raises():
    x = normal(93, 3)
    for message, call in [
        ("sorted", lambda: torch_cluster.knn_graph(x, 3, BATCH.flip(0))),
        ("accounts for 92 rows", lambda: torch_cluster.knn_graph(x, 3, BATCH[1:])),
        ("`y` must have the shape", lambda: torch_cluster.knn(x, x[:, :2], 3)),
        ("`flow`", lambda: torch_cluster.radius_graph(x, 1.0, flow="sideways")),
        ("`r`", lambda: torch_cluster.radius_graph(x, math.nan)),
        ("`ratio`", lambda: torch_cluster.fps(x, ratio=-0.5)),
        ("`size`", lambda: torch_cluster.grid_cluster(x, torch.zeros(3))),
        ("needs some in both", lambda: torch_cluster.nearest(x, x, BATCH)),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
