"""Whether a peer's answer is pcproc's, within what the peer's own arithmetic allows."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from workloads import Array

from .inputs import Case
from .peers.features import CHECK_STRIDE

COVERAGE_PROBES = 100_000


@dataclass(frozen=True)
class Agreement:
    agrees: bool
    evidence: str


def of_operator(case: Case, ours: Path, theirs: Array, their_order: str) -> Agreement:
    """`theirs` may be only the first share of the answer."""
    match case.workload.operator:
        case "fps":
            return _samples(case.each("points"), np.fromfile(ours, "<i4"), theirs)
        case "neighbors" | "knn-all":
            clouds, k = case.workload.inputs["points"].clouds, case.option("k")
            theirs = theirs.reshape(clouds, -1, k)
            groups = np.fromfile(ours, "<i4").reshape(clouds, -1, k)[:, : theirs.shape[1]]
            if their_order != (case.option("order") or "nearest"):
                return _mostly_equal((groups >= 0).sum(axis=2), (theirs >= 0).sum(axis=2), "group sizes")
            return _mostly((np.sort(groups) == np.sort(theirs)).all(axis=2), "groups", 0.995)
        case "chamfer":
            return _close(np.fromfile(ours, "<f8") / theirs.ravel(), np.ones(theirs.size), 1e-3)
        case "emd":
            excess = np.fromfile(ours, "<f8") / theirs - 1
            return Agreement(bool(excess.min() > -1e-12 and excess.max() <= 1e-3), f"{excess.max():.4%} above")
        case "gather" | "gather-backward" | "interpolate" | "interpolate-backward":
            # A peer's own search may round a point across the edge of a ball.
            values = np.memmap(ours, "<f4", "r")[::CHECK_STRIDE]
            return _mostly(np.isclose(values, theirs, rtol=1e-4, atol=1e-4), "values")
        case "voxel" | "read":
            return _close(np.fromfile(ours, "<f4"), theirs.ravel(), 1e-4)
        case "iou":
            return _close(np.fromfile(ours, "<f4", theirs.size), theirs.ravel(), 1e-3)
        case "nms" | "outliers" | "isolated":
            kept = np.fromfile(ours, "<i4")
            return _mostly(np.isin(np.union1d(kept, theirs), np.intersect1d(kept, theirs)), "kept rows")
        case "normals":
            # Open3D leaves the sign open.
            sines = np.linalg.norm(np.cross(np.fromfile(ours, "<f4").reshape(-1, 3), theirs), axis=1)
            return _mostly(sines < np.radians(0.01), "normals")
        case "surface":
            return _spread(case.workload.inputs["mesh"].plain.load(case.folder), np.fromfile(ours, "<f4"), theirs)
        case "inbox":
            return _mostly_equal(np.fromfile(ours, "<i4"), theirs, "points", 0.9999)
        case "project":
            return _mostly(np.abs(np.fromfile(ours, "<f4") - theirs.ravel()) < 1e-4, "pixels")
        case other:
            raise ValueError(f"no check for the operator {other}")


def of_sample_job(case: Case, ours: Path, theirs: Path) -> Agreement:
    """Both wrote a file for each input, and the first of them covers its input equally well."""
    source = case.path("cloud")
    sources = sorted(source.iterdir()) if source.is_dir() else [source]
    outputs = [sorted(folder.glob(f"*{sources[0].suffix}")) for folder in (ours, theirs)]
    if any(len(files) != len(sources) for files in outputs):
        return Agreement(False, f"{len(outputs[0])} and {len(outputs[1])} outputs for {len(sources)} inputs")
    return _coverage(_read(sources[0]), _read(outputs[0][0]), _read(outputs[1][0]))


def _read(path: Path) -> Array:
    if path.suffix == ".bin":
        return np.fromfile(path, "<f4").reshape(-1, 4)[:, :3]
    return np.frombuffer(path.read_bytes().split(b"end_header\n", 1)[1], "<f4").reshape(-1, 3)


def _samples(clouds: list[Array], ours: Array, theirs: Array) -> Agreement:
    ours = ours.reshape(len(clouds), -1)[:, : theirs.shape[1]]
    differing = (ours != theirs).sum(axis=1)
    if not differing.any():
        return Agreement(True, "the same rows")
    # A peer that starts elsewhere, or rounds one distance differently, goes on to pick other rows.
    worst = differing.argmax()
    return _coverage(clouds[worst], clouds[worst][ours[worst]], clouds[worst][theirs[worst]])


def _coverage(points: Array, ours: Array, theirs: Array) -> Agreement:
    from scipy.spatial import KDTree

    probes = points[:: len(points) // COVERAGE_PROBES + 1]
    our_gap, their_gap = (KDTree(picks).query(probes, workers=-1)[0].max() for picks in (ours, theirs))
    excess = float(our_gap / their_gap - 1)
    return Agreement(len(ours) == len(theirs) and abs(excess) < 0.05, f"largest gap {excess:+.2%}")


def _spread(vertices: Array, ours: Array, theirs: Array) -> Agreement:
    """Two samples of a surface differ, but leave the average vertex equally far from a point."""
    from scipy.spatial import KDTree

    our_gap, their_gap = (KDTree(picks.reshape(-1, 3)).query(vertices)[0].mean() for picks in (ours, theirs))
    excess = float(our_gap / their_gap - 1)
    return Agreement(ours.size == theirs.size and abs(excess) < 0.05, f"mean gap {excess:+.2%}")


def _mostly(same: Array, what: str, least: float = 0.999) -> Agreement:
    return Agreement(bool(same.mean() >= least), f"{same.size - same.sum()} of {same.size} {what} differ")


def _mostly_equal(ours: Array, theirs: Array, what: str, least: float = 0.999) -> Agreement:
    return _mostly(ours == theirs, what, least)


def _close(ours: Array, theirs: Array, tolerance: float) -> Agreement:
    if ours.shape != theirs.shape:
        return Agreement(False, f"{ours.size} numbers against {theirs.size}")
    largest = float(np.abs(ours - theirs).max())
    return Agreement(largest <= tolerance, f"within {largest:.1e}")
