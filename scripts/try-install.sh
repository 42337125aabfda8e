#!/usr/bin/env bash
# Installs pcproc into an empty prefix outside the checkout, in each of the ways named, and uses it as a newcomer would.
#
#   scripts/try-install.sh crate git wheel
set -euo pipefail
cd "$(dirname "$0")/.."
project=$PWD
# Shared, so that the dependencies are compiled once.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$project/target}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
    echo "error: $1" >&2
    exit 1
}

install_crate() {
    cargo package --locked --no-verify --allow-dirty
    local version crate
    version=$(cargo pkgid | sed 's/.*[#@]//')
    crate=$CARGO_TARGET_DIR/package/pcproc-$version.crate
    (($(wc -c < "$crate") < 10000000)) || fail "$crate is over the registry's limit of 10 MB"
    tar -xmzf "$crate" -C "$work"
    cargo install --locked --path "$work/pcproc-$version" --root "$1"
}

install_git() {
    cargo install --locked --git "file://$project" --rev "$(git rev-parse HEAD)" --root "$1" pcproc
}

install_wheel() {
    scripts/build-wheel.sh
    python3 -m venv "$1"
    "$1/bin/pip" install --disable-pip-version-check --no-index dist/pcproc-*manylinux_2_17*.whl
}

use() {
    "$1" demo demo
    local clouds=(demo/*.ply)
    "$1" sample "${clouds[0]}" -n 512 -o sample.ply
    [[ $("$1" info sample.ply --json) == *'"points":512,'* ]] || fail "the sample does not have 512 points"

    mkdir scans
    cp "${clouds[@]}" sample.ply scans
    "$1" sample scans -n 256 -o sampled
    diff <(ls scans) <(cd sampled && ls -- *.ply) || fail "the output folder does not mirror the input"

    "$1" render "${clouds[0]}" -o picture.png
    [[ $(head -c 4 picture.png | tail -c 3) == PNG ]] || fail "the picture is not a PNG file"

    # A library that only gives a version shows that the binary can find a driver, on a machine with no GPU too.
    echo 'int cuDriverGetVersion(int* version) { *version = 10010; return 0; }' | cc -shared -fPIC -xc - -o libcuda.so.1
    [[ $(LD_LIBRARY_PATH=$PWD "$1" doctor --json) == *'"driver":"10.1"'* ]] || fail "the driver was not found"
}

[[ "$* " =~ ^((crate|git|wheel)\ )+$ ]] || fail "name one or more of: crate git wheel"
for way; do
    "install_$way" "$work/$way"
    mkdir "$work/$way/trial"
    (cd "$work/$way/trial" && use "$work/$way/bin/pcproc")
    echo "ok: installed from the $way"
done
