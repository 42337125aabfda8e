#!/usr/bin/env python3
"""Checks `pcproc normals` and both outlier filters against Open3D, on scans of your own.

pip install numpy scipy open3d
python tests/open3d_agreement.py target/release/pcproc SCAN...
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import open3d
from scipy.spatial import KDTree

K = 20
DEGREES = 0.1
# Open3D measures in double precision, so a point on the very edge of a rule may go either way.
MOST_DIFFERING = 0.001


def compare(pcproc, scan, folder):
    """The share of points on which each operator differs, and the share whose normal is not determined."""

    def run(command, source, *flags, output="out.npy"):
        subprocess.run([pcproc, command, source, "-q", "-o", folder / output, *map(str, flags)], check=True)
        return np.load(folder / output)

    def differing(kept, *flags):
        run("filter", finite, "--indices", *flags)
        return len(np.setxor1d(np.load(folder / "out.indices.npy"), kept)) / len(points)

    points, finite = run("filter", scan, "--fields", "x,y,z", output="finite.npy").astype(float), folder / "finite.npy"
    # Open3D's covariance loses its digits far from zero.
    points -= np.median(points, axis=0)
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
    cloud.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(K), fast_normal_computation=False)
    sines = np.linalg.norm(np.cross(run("normals", finite, "-k", K)[:, 3:6], cloud.normals), axis=1)

    # A normal is open to choice where the K-th neighbor is tied with the next, or the neighbors lie on a line.
    distances, rows = KDTree(points).query(points, K + 1)
    offsets = points[rows[:, :K]] - points[rows[:, :K]].mean(axis=1, keepdims=True)
    values = np.linalg.eigvalsh(offsets.transpose(0, 2, 1) @ offsets)
    rounding = 4 * np.spacing(np.float32(np.abs(points).max(axis=1)))
    is_open = (distances[:, K] - distances[:, K - 1] <= rounding) | (values[:, 1] - values[:, 0] <= 1e-6 * values[:, 2])

    # Open3D counts the point itself among the neighbors. The radius avoids the distances of a grid.
    radius = np.median(distances[:, 6]) * 1.0137
    return np.mean(is_open), {
        "normals": np.mean(~is_open & ~(sines < np.radians(DEGREES))),
        "outliers": differing(cloud.remove_statistical_outlier(K + 1, 2)[1], "--outliers", f"{K},2"),
        "isolated": differing(cloud.remove_radius_outlier(5, radius)[1], "--isolated", f"{radius},5"),
    }


def main():
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    worst = 0
    for scan in sys.argv[2:]:
        with tempfile.TemporaryDirectory() as folder:
            undetermined, shares = compare(sys.argv[1], scan, Path(folder))
        listed = ", ".join(f"{name} {share:.3%}" for name, share in shares.items())
        print(f"{Path(scan).name}: differing {listed}; {undetermined:.2%} of normals are not determined")
        worst = max(worst, *shares.values())
    sys.exit(int(worst > MOST_DIFFERING))


if __name__ == "__main__":
    main()
