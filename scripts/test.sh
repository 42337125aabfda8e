#!/usr/bin/env bash
# Runs the Rust and the Python tests. Needs Rust, Python 3.9 or later and a C++ compiler, and no GPU.
# PyTorch and pytest go into target/python. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
target=${CARGO_TARGET_DIR:-$PWD/target}

python3 -m venv "$target/python"
source "$target/python/bin/activate"
pip install --quiet --disable-pip-version-check -r bindings/python/tests/requirements.txt

# As one workspace, so that the tests and the extension module share one build of the library.
cargo build --locked --workspace --all-targets
cargo test --locked --workspace

[[ $(uname) == Darwin ]] && suffix=dylib || suffix=so
install "$target/debug/libnative.$suffix" bindings/python/_pcproc/native.abi3.so
PYTHONPATH=$PWD/bindings/python pytest --numprocesses auto "$@"
