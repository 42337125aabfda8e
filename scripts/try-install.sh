#!/usr/bin/env bash
# Installs pcproc into an empty prefix outside the checkout, in each of the ways named, and uses it as a newcomer would.
#
#   scripts/try-install.sh crate git wheel
#
# The wheel goes into the oldest Python, where the tests run on the oldest PyTorch, and then into the newest Python.
# Those come from conda-forge if micromamba is installed, and from uv otherwise.
set -euo pipefail
cd "$(dirname "$0")/.."
project=$PWD
oldest=3.9 newest=3.14
# Shared, so that the dependencies are compiled once.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$project/target} PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1
# Only the wheel is optimized: the other ways compile the same source.
quick=(--profile dev --config profile.dev.package.pcproc.opt-level=0)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
    echo "error: $1" >&2
    exit 1
}

make_python() {
    if command -v micromamba > /dev/null; then
        micromamba create --yes --quiet --prefix "$1" --channel conda-forge "python=$2" pip
    else
        uv venv --quiet --seed --python "$2" "$1"
    fi
}

# The oldest PyTorch, installed once and lent to each prefix.
old_pytorch() {
    local python=$CARGO_TARGET_DIR/python-$oldest
    [[ -x $python/bin/pip ]] || make_python "$python" $oldest
    "$python/bin/pip" install --no-compile -r bindings/python/tests/requirements.txt torch==1.13.1 'numpy<2'
    "$python/bin/python" -m venv --system-site-packages "$1"
    echo "$python/lib/python$oldest/site-packages" > "$1/lib/python$oldest/site-packages/lent.pth"
}

try_crate() {
    cargo package --locked --no-verify --allow-dirty
    local version crate
    version=$(cargo pkgid | sed 's/.*[#@]//')
    crate=$CARGO_TARGET_DIR/package/pcproc-$version.crate
    (($(wc -c < "$crate") < 10000000)) || fail "$crate is over the registry's limit of 10 MB"
    tar -xmzf "$crate" -C "$work"
    [[ -s $work/pcproc-$version/LICENSE-THIRD-PARTY ]] || fail "the crate lacks the third-party licenses"
    cargo install --locked --path "$work/pcproc-$version" --root "$1" "${quick[@]}"
    use_command "$1"
}

try_git() {
    old_pytorch "$1"
    MATURIN_PEP517_ARGS="${quick[*]}" "$1/bin/pip" install "git+file://$project@$(git rev-parse HEAD)"
    use_command "$1"
    use_package "$1"
}

try_wheel() {
    scripts/build-wheel.sh
    old_pytorch "$1"
    "$1/bin/pip" install --no-index dist/pcproc-*manylinux_2_17*.whl
    ls "$1"/lib/*/site-packages/pcproc-*/licenses/LICENSE-THIRD-PARTY > /dev/null
    use_command "$1"
    use_package "$1"
    "$1/bin/python" -m pytest --quiet --numprocesses auto

    make_python "$1-newest" $newest
    "$1-newest/bin/pip" install dist/pcproc-*manylinux_2_17*.whl
    "$1-newest/bin/python" -Ic 'import numpy, pcproc; assert pcproc.fps(numpy.diag([1., 2, 3]), 2).tolist() == [0, 2]'
}

use_command() (
    local pcproc=$1/bin/pcproc
    cd "$(mktemp -d -p "$work")"
    "$pcproc" demo demo > /dev/null
    local clouds=(demo/*.ply)
    "$pcproc" sample "${clouds[0]}" -n 512 -o sample.ply
    [[ $("$pcproc" info sample.ply --json) == *'"points":512,'* ]] || fail "the sample does not have 512 points"

    mkdir scans
    cp "${clouds[@]}" sample.ply scans
    "$pcproc" sample scans -n 256 -o sampled
    diff <(ls scans) <(cd sampled && ls -- *.ply) || fail "the output folder does not mirror the input"

    "$pcproc" render "${clouds[0]}" -o picture.png
    [[ $(head -c 4 picture.png | tail -c 3) == PNG ]] || fail "the picture is not a PNG file"

    # A library that only gives a version shows that the binary can find a driver, on a machine with no GPU too.
    echo 'int cuDriverGetVersion(int* version) { *version = 10010; return 0; }' | cc -shared -fPIC -xc - -o libcuda.so.1
    [[ $(LD_LIBRARY_PATH=$PWD "$pcproc" doctor --json) == *'"driver":"10.1"'* ]] || fail "the driver was not found"
)

use_package() (
    cd "$(mktemp -d -p "$work")"
    cat > train.py << 'PYTHON'
import torch, pcproc
from pointnet2_ops.pointnet2_utils import furthest_point_sample
xyz = torch.diag(torch.tensor([1., 2, 3]))[None]
assert pcproc.fps(xyz, 2).tolist() == furthest_point_sample(xyz, 2).tolist() == [[0, 2]]
PYTHON
    "$1/bin/python" -m pcproc.compat train.py
)

[[ "$* " =~ ^((crate|git|wheel)\ )+$ ]] || fail "name one or more of: crate git wheel"
for way; do
    "try_$way" "$work/$way"
    echo "ok: installed from the $way"
done
