import os

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, settings

import pcproc

settings.register_profile(
    "seeded", derandomize=True, max_examples=25, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="also run the tests that need an NVIDIA GPU")


def require_gpu(request):
    if not request.config.getoption("--gpu"):
        pytest.skip("needs an NVIDIA GPU: pass --gpu")
    assert torch.cuda.is_available(), "--gpu was given, and PyTorch finds no GPU"
    return "cuda"


@pytest.fixture
def gpu(request):
    """The name of a real GPU. Skipped without --gpu."""
    return require_gpu(request)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return "cpu" if request.param == "cpu" else require_gpu(request)


class Caller:
    """The package's operators on NumPy arrays, by way of one kind of array and one device.

    Each call is also checked against the CPU's bits, and for results of the kind and on the device that went in.
    """

    def __init__(self, kind, device):
        self.kind, self.device = kind, device

    def __getattr__(self, name):
        def call(*arguments, **options):
            function = getattr(pcproc, name)
            expected = function(*arguments, **options)
            if self.kind == "numpy":
                found = function(*arguments, **options, device=self.device)
            else:
                found = function(*map(self.convert, arguments), **{k: self.convert(v) for k, v in options.items()})
            for own, wanted in zip(*[each if isinstance(each, tuple) else (each,) for each in (found, expected)]):
                assert isinstance(wanted, np.ndarray)
                if self.kind == "torch":
                    assert own.device.type == self.device
                    own = own.cpu().numpy()
                assert (own.dtype, own.shape, own.tobytes()) == (wanted.dtype, wanted.shape, wanted.tobytes())
            return expected

        return call

    def convert(self, value):
        return torch.from_numpy(value).to(self.device) if isinstance(value, np.ndarray) else value


@pytest.fixture(params=["torch-cpu", "torch-cuda", "numpy-cuda"])
def on(request):
    """A `Caller`. With the simulated driver of the Rust tests on the library path, NumPy's GPU needs no --gpu."""
    kind, device = request.param.split("-")
    if device == "cuda" and not (kind == "numpy" and os.environ.get("SIM_GPUS")):
        require_gpu(request)
    return Caller(kind, device)
