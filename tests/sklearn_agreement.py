#!/usr/bin/env python3
"""Checks `pcproc evaluate labels` against scikit-learn on seeded folders of NPY, text, .bin and .label files.

pip install numpy scikit-learn
python tests/sklearn_agreement.py target/release/pcproc
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import accuracy_score, jaccard_score

DATASETS = 24
TOLERANCE = 1e-12

WRITERS = {
    "npy": lambda path, labels: np.save(path, labels),
    "txt": lambda path, labels: np.savetxt(path, labels),
    "label": lambda path, labels: (labels | 5 << 16).astype("<u4").tofile(path),
    "bin": lambda path, labels: labels.astype(np.uint8).tofile(path),
}


def difference(binary, folder, seed):
    """Some classes are rare, some are never predicted, and some are only predicted."""
    rng = np.random.default_rng(seed)
    classes = rng.choice(256, rng.integers(4, 40), replace=False)
    shares = rng.dirichlet(np.full(len(classes) - 1, 0.3))
    truth = rng.choice(classes[1:], 20_000, p=shares)
    predicted = np.where(rng.random(len(truth)) < rng.random(), truth, rng.choice(classes[:-1], len(truth)))
    cuts = np.sort(rng.choice(np.arange(100, len(truth), 100), 4, replace=False))
    for name, labels, extension in [
        ("ours", predicted, list(WRITERS)[seed % 4]),
        ("truth", truth, list(WRITERS)[seed % 3]),
    ]:
        (folder / name).mkdir(parents=True)
        for index, part in enumerate(np.split(labels, cuts)):
            WRITERS[extension](folder / name / f"{index}.{extension}", part)

    ignored = classes[1:3] if seed % 5 < 3 else classes[:0]
    flags = [word for label in ignored for word in ("--ignore", str(label))]
    command = [binary, "evaluate", "labels", folder / "ours", folder / "truth", "--json", "--quiet", *flags]
    ours = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    kept = ~np.isin(truth, ignored)
    truth, predicted = truth[kept], predicted[kept]
    present, points = np.unique(truth, return_counts=True)
    counts = sorted([int(label), scores["points"]] for label, scores in ours["classes"].items())
    if counts != np.column_stack([present, points]).tolist():
        sys.exit(f"seed {seed}: the classes are not those of the truth")
    theirs = [
        accuracy_score(truth, predicted),
        jaccard_score(truth, predicted, labels=present, average="macro"),
        *jaccard_score(truth, predicted, labels=present, average=None),
    ]
    found = [ours["accuracy"], ours["miou"], *(ours["classes"][str(label)]["iou"] for label in present)]
    return np.abs(np.subtract(found, theirs)).max()


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        errors = np.array([difference(sys.argv[1], Path(folder) / str(seed), seed) for seed in range(DATASETS)])
    print(f"accuracy, mIoU and IoU: the largest difference in {DATASETS} datasets is {errors.max():.1e}")
    if not errors.max() <= TOLERANCE:
        sys.exit(f"they disagree on seed {errors.argmax()}")


if __name__ == "__main__":
    main()
