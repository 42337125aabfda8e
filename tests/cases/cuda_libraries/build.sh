#!/usr/bin/env bash
# Builds the libraries in this folder, and records what cuobjdump finds in each. Needs nvcc and cuobjdump 12.9.
set -euo pipefail
cd "$(dirname "$0")"
here=$PWD
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

# object NAME "TARGETS" [FLAGS]
object() {
    local name=$1 targets=$2 flags=("${@:3}")
    for target in $targets; do flags+=(-gencode "arch=compute_${target#*_},code=$target"); done
    echo "__global__ void $name(float* x) { x[threadIdx.x] *= 2; }" > "$name.cu"
    nvcc -ccbin g++ -Wno-deprecated-gpu-targets -Xcompiler -fPIC "${flags[@]}" -c "$name.cu"
}

# library NAME OBJECTS
library() {
    g++ -shared -s -nostdlib -Wl,-z,noseparate-code,-z,norelro -o "$here/$1.so" "${@:2}"
    chmod -x "$here/$1.so"
    cuobjdump "$here/$1.so" |
        awk '/^Fatbin/ { kind = $2 } /^arch = / && kind != "nvvm" { if (kind == "ptx") sub("sm", "compute", $3); print $3 }' |
        sort -u | xargs echo "$1.so" >> "$here/cuobjdump.txt"
}

: > "$here/cuobjdump.txt"
object turing "sm_75"
library turing turing.o
object lz4 "sm_50 sm_70 sm_86 compute_86" --compress-mode=speed -Xfatbin -compress-all
library compressed lz4.o
object zstd "sm_90a compute_90a sm_100f compute_100f sm_120a" --compress-mode=size
library suffixes zstd.o
object older "sm_70 sm_80"
object newer "sm_80 sm_90"
library mixed older.o newer.o
object unlinked "sm_80 lto_80" -rdc=true
library relocatable unlinked.o
