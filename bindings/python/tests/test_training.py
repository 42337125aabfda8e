"""The package inside a training program: autocast, threads, worker processes and DistributedDataParallel."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from torch.testing import assert_close

import pcproc
import reference as ref
from layers import SetAbstraction, step

PATIENCE = 240
"""Seconds after which a process counts as hung."""


def python(program, **variables):
    done = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | variables, capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done.stderr
    return done


def test_autocast(device):
    network, xyz = SetAbstraction().to(device), torch.from_numpy(ref.cloud(2, 60)).to(device)
    with torch.autocast(device, torch.bfloat16):
        found = step(network, xyz)
        assert pcproc.knn(xyz.bfloat16(), 2).squared_distances.dtype == torch.float32
    assert all(value.dtype == torch.float32 and value.isfinite().all() for value in found)
    assert_close(found[0], step(network, xyz)[0], rtol=0.02, atol=0)


def test_inference_mode_and_meta_tensors(device):
    network, xyz = SetAbstraction().to(device), torch.from_numpy(ref.cloud(2, 60)).to(device)
    with torch.inference_mode():
        loss = network(xyz)
    assert loss == network(xyz)
    assert pcproc.knn(xyz.to("meta"), 4).indices.shape == (2, 60, 4)


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")
@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="this PyTorch has no TorchScript")
def test_a_torchscript_trace_is_right_or_refused():
    def sample(points):
        return pcproc.gather(points, pcproc.fps(points, 4))

    first, second = torch.from_numpy(ref.cloud(2, 30))
    if hasattr(torch.library, "register_fake"):
        assert_close(torch.jit.trace(sample, first)(second), sample(second))
    else:
        with pytest.raises(RuntimeError, match=r"needs PyTorch 2\.4"):
            torch.jit.trace(sample, first)


def test_threads(device):
    network = SetAbstraction().to(device)
    batches = [torch.from_numpy(ref.cloud(2, size, seed=size)).to(device) for size in [50, 3000] * 4]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda xyz: step(network, xyz), batches))
    assert_close(found, [step(network, xyz) for xyz in batches])


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_the_cpu_follows_the_threads_of_pytorch():
    python(
        "import os, numpy, torch, pcproc\n"
        "points, count = numpy.zeros((9000, 3), 'f'), lambda: len(os.listdir('/proc/self/task'))\n"
        "for threads, started in (1, 0), (3, 3):\n"
        "    torch.set_num_threads(threads), torch.get_num_threads()\n"
        "    before = count()\n"
        "    pcproc.fps(torch.from_numpy(points), 5), pcproc.fps(points, 5)\n"
        "    assert count() - before == started, (threads, count() - before)"
    )


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, seed):
        points = ref.cloud(20_000, seed=seed)
        return pcproc.fps(points, 16), pcproc.knn(torch.from_numpy(points), 2).indices[:9], pcproc.Cloud(points)[:3]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_loader_workers_after_the_parent_has_worked(device, method):
    pcproc.fps(torch.ones(9000, 3, device=device), 2)
    expected = [Samples()[seed] for seed in range(4)]
    loader = torch.utils.data.DataLoader(
        Samples(), batch_size=None, num_workers=2, multiprocessing_context=method, timeout=PATIENCE
    )
    found = list(loader)
    assert len(found) == 4
    for own, wanted in zip(found, expected):
        assert_array_equal(own[0], wanted[0])
        assert_array_equal(own[1], wanted[1])
        assert_array_equal(own[2].xyz, wanted[2].xyz)


def sample_on_two_threads(points):
    torch.set_num_threads(2)
    return pcproc.fps(points, 16)


def test_a_forked_child_gets_threads_of_its_own():
    points, threads = ref.cloud(4, 20_000), torch.get_num_threads()
    expected = sample_on_two_threads(points)
    torch.set_num_threads(threads)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(sample_on_two_threads, [points]).get(PATIENCE), expected)


def train_as_one_of_two(rank, folder):
    torch.distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    network = torch.nn.parallel.DistributedDataParallel(SetAbstraction())
    network(torch.from_numpy(ref.cloud(2, 2, 60)[rank])).backward()
    torch.save([parameter.grad for parameter in network.parameters()], f"{folder}/{rank}.pt")
    torch.distributed.destroy_process_group()


def test_distributed_data_parallel(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    torch.multiprocessing.spawn(train_as_one_of_two, (tmp_path,), nprocs=2)
    _, *expected = step(SetAbstraction(), torch.from_numpy(ref.cloud(4, 60)))
    for rank in range(2):
        assert_close(torch.load(tmp_path / f"{rank}.pt"), expected)


def test_importing_starts_neither_pytorch_nor_a_gpu():
    python(
        "import sys, numpy, pcproc\n"
        "pcproc.chamfer(numpy.eye(3), numpy.eye(3))\n"
        "assert 'torch' not in sys.modules\n"
        "assert sys.platform != 'linux' or 'libcuda' not in open('/proc/self/maps').read()"
    )


# No GPU of ours runs the image of another generation, and a machine with no driver runs none.
FALLBACK = """
import warnings, numpy, torch, pcproc
from layers import SetAbstraction, step
points = numpy.random.default_rng(0).random((2, 50, 3), 'f')
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter('always')
    for _ in range(2):
        {check}
(message,) = [str(warning.message) for warning in caught if 'pcproc' in str(warning.message)]
print(message)
"""
UNUSABLE = {"PCPROC_CUDA_IMAGE": "sm_50", "PYTHONPATH": os.pathsep.join(sys.path)}


def test_numpy_falls_back_to_the_cpu_with_one_warning():
    check = "assert (pcproc.fps(points, 5, device='cuda') == pcproc.fps(points, 5)).all()"
    assert "runs on the CPU in place of cuda:0: " in python(FALLBACK.format(check=check), **UNUSABLE).stdout


def test_tensors_fall_back_to_the_cpu_with_one_warning(gpu):
    check = (
        "xyz = torch.from_numpy(points); found = step(SetAbstraction().cuda(), xyz.cuda()); assert found[0].is_cuda; "
        "torch.testing.assert_close(found, step(SetAbstraction(), xyz), check_device=False)"
    )
    assert "sm_50" in python(FALLBACK.format(check=check), **UNUSABLE).stdout


@pytest.mark.filterwarnings("ignore:pcproc")
def test_a_child_forked_after_the_gpu_started_uses_the_cpu(gpu):
    points = ref.cloud(100)
    expected = pcproc.fps(points, 5, device=gpu)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(pcproc.fps, (points, 5), {"device": gpu}).get(PATIENCE), expected)
