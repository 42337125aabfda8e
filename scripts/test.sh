#!/usr/bin/env bash
# Runs the Rust and the Python tests. Needs Rust, Python 3.9 or later and a C++ compiler, and no GPU.
# PyTorch and pytest go into target/python. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
target=${CARGO_TARGET_DIR:-$PWD/target}

python3 -m venv "$target/python"
source "$target/python/bin/activate"
pip install --quiet --disable-pip-version-check --no-compile -r bindings/python/tests/requirements.txt &
installing=$!

# As one workspace, so that the tests and the extension module share one build of the library.
cargo build --locked --workspace --all-targets
cargo test --locked --workspace

wait $installing
[[ $(uname) == Darwin ]] && suffix=dylib || suffix=so
install "$target/debug/libnative.$suffix" bindings/python/_pcproc/native.abi3.so
export PYTHONPATH=$PWD/bindings/python
pytest --numprocesses auto --maxprocesses 8 "$@"

# The module's GPU paths, on the simulated driver that the Rust tests have built.
if [[ $(uname) == Linux ]]; then
    simulator=$(dirname "$(ls -t "$target"/tmp/simulator/*/complete | sed -n 1p)")
    SIM_GPUS=8.6 LD_LIBRARY_PATH=$simulator pytest --quiet --numprocesses auto --maxprocesses 8 -k numpy-cuda
fi
