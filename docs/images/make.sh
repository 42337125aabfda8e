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
pcproc render "$assets/street.bin" --boxes nms.csv --min-score 0.85 --truth "$assets/street.boxes.csv" --iou 0.8 --view top \
    --size 1200x560 -o truth.png
pcproc sample "$assets/room.ply" -n 512 -o few.ply
pcproc interpolate few.ply --onto "$assets/room.ply" -o carried.ply
printf '%s\n' floor wall ceiling sofa table chair shelf plant lamp >names.txt
pcproc render carried.ply "$assets/room.ply" --panels --color label --class-names names.txt --background white \
    --size 1200x500 -o panels.png
pcproc filter "$assets/airplane.pcd" --where 'y<0.45' -o part.pcd
pcproc transform part.pcd --rotate 0,1.5,0 -o predicted.pcd
pcproc compare predicted.pcd "$assets/airplane.pcd" --preview -o compare.pcd
pcproc project "$assets/street.bin" --calib "$assets/street.calib.txt" --size 1242x375 \
    --preview --boxes "$assets/street.boxes.csv" -o depth.npy

pcproc demo . --datasets
sed -n '/^## A labeled sequence/,/^## Rooms/p; /^## A completion/,$p' "$images/../recipes.md" | grep '^pcproc ' | sh -e

for picture in *.png; do
    pngquant --force --nofs --strip --speed 1 --output "$images/${picture%%.*}.png" "$picture"
done
