"""`ingroup_inds_cuda`, with which DSVT numbers the voxels of each window."""

from torch import Tensor

from pcproc.compat._checks import Arguments
from pcproc.compat._packed import ranks


def forward(groups: Tensor, out: Tensor) -> None:
    """Numbers the members of each group from 0, in row order."""
    check = Arguments()
    check.integers("group_inds", groups, "N")
    check.integers("out_inds", out, "N")
    ascending, order = groups.sort(stable=True)
    out[order] = ranks(ascending).to(out.dtype)
