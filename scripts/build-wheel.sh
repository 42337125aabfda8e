#!/usr/bin/env bash
# Builds dist/pcproc-*.whl, which holds the Python package and the command, and installs on any Linux with glibc 2.17 or later.
# Needs Rust and Python. Zig is the linker, because it can link against a glibc older than this machine's.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=${CARGO_TARGET_DIR:-target}/wheel-tools
python3 -m venv "$tools"
source "$tools/bin/activate"
pip install --quiet --disable-pip-version-check maturin==1.16.0 ziglang==0.15.2

rm -f dist/pcproc-*.whl
maturin build --release --zig --compatibility manylinux_2_17 --out dist
