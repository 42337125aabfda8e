"""What people write in place of `pcproc sample`: sample_script.py INPUT OUTPUT SAMPLES TREE_HEIGHT"""

import os
import sys
from functools import partial
from pathlib import Path

import fpsample
import numpy as np
from plyfile import PlyData, PlyElement


def sample(source: Path, output: Path, samples: int, height: int) -> None:
    if source.suffix == ".bin":
        rows = np.fromfile(source, np.float32).reshape(-1, 4)
        rows[fpsample.bucket_fps_kdline_sampling(rows[:, :3], samples, height)].tofile(output / source.name)
    else:
        rows = PlyData.read(source)["vertex"].data
        picks = fpsample.bucket_fps_kdline_sampling(np.stack([rows[axis] for axis in "xyz"], axis=1), samples, height)
        PlyData([PlyElement.describe(rows[picks], "vertex")]).write(output / source.name)


if __name__ == "__main__":
    source = Path(sys.argv[1])
    job = partial(sample, output=Path(sys.argv[2]), samples=int(sys.argv[3]), height=int(sys.argv[4]))
    if source.is_dir():
        from multiprocessing import Pool

        with Pool(int(os.environ.get("OMP_NUM_THREADS", "0")) or None) as pool:
            pool.map(job, sorted(source.iterdir()))
    else:
        job(source)
