"""Streams, graphs and memory, which only a real GPU has."""

import pytest
import torch
from torch.testing import assert_close

import pcproc
import reference as ref
from layers import SetAbstraction, step

SHAPES = pytest.mark.parametrize(("shape", "centers", "radius"), [((4, 512), 64, 0.3), ((2, 40_000), 2048, 0.1)])
LONG_KERNEL_CYCLES = 500_000_000


def batch(shape, seed):
    return torch.from_numpy(ref.cloud(*shape, seed=seed)).cuda()


def capture(function):
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        function()
    torch.cuda.current_stream().wait_stream(stream)
    with torch.cuda.graph(graph):
        results = function()
    return graph, results


@SHAPES
def test_a_captured_step_replays_on_new_data(gpu, shape, centers, radius):
    network, xyz = SetAbstraction(centers, radius).cuda(), batch(shape, 0)
    graph, results = capture(lambda: step(network, xyz))
    for seed in 1, 2:
        xyz.copy_(batch(shape, seed))
        expected = step(network, xyz)
        graph.replay()
        assert_close(results, expected, atol=1e-7, rtol=1e-5)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_offsets_and_starts_are_captured_by_value(gpu, dtype):
    def function(points):
        offsets = torch.tensor([0, 700, 700, 30_000])
        picks = pcproc.fps(points, [50, 2, 900], start=[5, 0, 705], offsets=offsets)
        return (
            picks,
            *pcproc.knn(points, 5, offsets=offsets),
            pcproc.box_iou(*[points[:70, 0].reshape(10, 7).abs()] * 2),
        )

    points = batch((30_000,), 0).to(dtype)
    graph, results = capture(lambda: function(points))
    points.copy_(batch((30_000,), 1))
    graph.replay()
    assert_close(results, function(points.cpu()), check_device=False, atol=0, rtol=0)


@SHAPES
def test_a_step_queues_on_a_side_stream_behind_a_long_kernel(gpu, shape, centers, radius):
    network, xyz, fresh = SetAbstraction(centers, radius).cuda(), batch(shape, 0), batch(shape, 1)
    expected, stream = step(network, fresh), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(LONG_KERNEL_CYCLES)
        xyz.copy_(fresh)
        found = step(network, xyz)
    stream.synchronize()
    assert_close(found, expected, atol=1e-7, rtol=1e-5)


@SHAPES
def test_a_step_has_no_wait_in_pytorch(gpu, shape, centers, radius):
    network, xyz, starts = SetAbstraction(centers, radius).cuda(), batch(shape, 0), torch.ones(shape[0]).long().cuda()
    torch.cuda.set_sync_debug_mode("error")
    try:
        step(network, xyz)
        picks = pcproc.fps(xyz, 4, start=starts)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert picks[:, 0].tolist() == [1] * shape[0]


def test_large_batches_have_the_bits_of_the_cpu(gpu):
    def results(xyz):
        xyz = xyz.requires_grad_()
        centers = pcproc.gather(xyz, pcproc.fps(xyz, 2048))
        found = pcproc.ball_query(xyz, centers, 0.1, 32), pcproc.knn(xyz, 16)
        values = pcproc.chamfer(xyz, centers, norm=1), pcproc.interpolate(centers, centers, xyz)
        gradients = [torch.autograd.grad(value, xyz, value.detach(), retain_graph=True) for value in values]
        return centers, *found, values, gradients, tuple(pcproc.voxelize(xyz[0], 0.05))

    xyz = batch((3, 40_000), 0)
    assert_close(results(xyz), results(xyz.detach().cpu()), check_device=False, atol=0, rtol=0)


def test_memory_is_flat_over_a_thousand_steps(gpu):
    network, batches = SetAbstraction(256, 0.2).cuda(), [batch((2, size), 0) for size in (512, 20_000)]

    def memory_after(steps):
        # Autograd's own thread may still hold a step's gradients after the step has returned.
        with torch.autograd.set_multithreading_enabled(False):
            for number in range(steps):
                step(network, batches[number % 2])
        torch.cuda.synchronize()
        return torch.cuda.memory_allocated(), torch.cuda.memory_reserved()

    assert memory_after(10) == memory_after(1000)


@pytest.mark.parametrize("room", [0, 64 << 20], ids=["for the result", "for scratch memory"])
def test_running_out_of_memory_raises_the_error_of_pytorch_and_the_next_call_works(gpu, room):
    points = batch((4_000_000,), 0)
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + room) / total)
    try:
        with pytest.raises(torch.cuda.OutOfMemoryError):
            pcproc.knn(points, 1)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert not pcproc.knn(points, 1).squared_distances.any()
