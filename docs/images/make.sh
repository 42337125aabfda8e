#!/bin/sh
# Remakes the pictures in this folder from assets/. Needs pcproc and pngquant on the path.
set -eu
images=$(cd "$(dirname "$0")" && pwd)
assets=$images/../../assets
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

pcproc sample "$assets/room.ply" -n 4096 --preview -o sample.ply
pcproc group "$assets/airplane.pcd" -n 64 -k 128 --preview -o groups.npz
pcproc nms "$assets/street.proposals.csv" --preview -o nms.csv
pcproc render "$assets/street.bin" --boxes nms.csv --size 1200x640 -o street.png
pcproc project "$assets/street.bin" --calib "$assets/street.calib.txt" --size 1242x375 \
    --preview --boxes "$assets/street.boxes.csv" -o depth.npy

for picture in *.png; do
    pngquant --force --nofs --strip --speed 1 --output "$images/${picture%%.*}.png" "$picture"
done
