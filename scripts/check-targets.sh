#!/usr/bin/env bash
# Type-checks pcproc for the other systems that it should build on, with the oldest Rust that Cargo.toml promises.
# That Rust comes from conda-forge if micromamba is installed, and from rustup otherwise.
set -euo pipefail
cd "$(dirname "$0")/.."
version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml).0
targets=(aarch64-unknown-linux-gnu aarch64-apple-darwin x86_64-pc-windows-msvc)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}/rust-$version

if command -v micromamba > /dev/null; then
    prefix=$CARGO_TARGET_DIR/toolchain
    [[ -x $prefix/bin/cargo ]] ||
        micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "rust=$version" \
            $(printf "rust-std-%s=$version " "${targets[@]}")
    export PATH=$prefix/bin:$PATH
else
    rustup toolchain install "$version" --profile minimal "${targets[@]/#/--target=}"
    export RUSTUP_TOOLCHAIN=$version
fi

rustc --version
cargo check --locked "${targets[@]/#/--target=}"
