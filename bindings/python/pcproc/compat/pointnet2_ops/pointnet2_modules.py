"""PointNet++'s set abstraction (SA) and feature propagation (FP) layers.

Checkpoints name the attributes `mlps` and `mlp`, and count the layers in them.
"""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from . import pointnet2_utils


def build_shared_mlp(mlp_spec: Sequence[int], bn: bool = True) -> nn.Sequential:
    """A perceptron applied to every point, with these widths from input to output."""
    layers: list[nn.Module] = []
    for narrow, wide in zip(mlp_spec, mlp_spec[1:]):
        layers.append(nn.Conv2d(narrow, wide, 1, bias=not bn))
        layers += [nn.BatchNorm2d(wide), nn.ReLU(inplace=True)] if bn else [nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


def _pooled(mlp: nn.Module, groups: Tensor) -> Tensor:
    """Each group's greatest features after `mlp`: (B, C, M, K) to (B, C', M)."""
    # With channels first, cuDNN normalizes each channel in one block, and narrow layers leave most of a GPU idle.
    # A program's own layers may count on that order, though.
    if type(mlp) is nn.Sequential and all(type(layer) in (nn.Conv2d, nn.BatchNorm2d, nn.ReLU) for layer in mlp):
        features = mlp(groups.contiguous(memory_format=torch.channels_last))
        return features.permute(0, 2, 3, 1).max(2).values.transpose(1, 2)
    return mlp(groups).max(3).values


class _PointnetSAModuleBase(nn.Module):
    """The forward pass of set abstraction. Programs derive from it, and set the three attributes."""

    npoint: int | None = None
    groupers: nn.ModuleList
    mlps: nn.ModuleList

    def forward(self, xyz: Tensor, features: Tensor | None) -> tuple[Tensor | None, Tensor]:
        """Takes (B, N, 3) and (B, C, N). Gives the centers (B, npoint, 3), and all scales' features joined."""
        centers = None
        if self.npoint is not None:
            picks = pointnet2_utils.furthest_point_sample(xyz, self.npoint)
            centers = xyz.gather(1, picks.long().unsqueeze(2).expand(-1, -1, 3))
        scales = [_pooled(mlp, grouper(xyz, centers, features)) for grouper, mlp in zip(self.groupers, self.mlps)]
        return centers, torch.cat(scales, 1).contiguous()


class PointnetSAModuleMSG(_PointnetSAModuleBase):
    """Set abstraction with multi-scale grouping. Without `npoint`, each cloud is one group."""

    def __init__(
        self,
        npoint: int | None,
        radii: Sequence[float | None],
        nsamples: Sequence[int | None],
        mlps: Sequence[list[int]],
        bn: bool = True,
        use_xyz: bool = True,
    ) -> None:
        super().__init__()
        if not len(radii) == len(nsamples) == len(mlps):
            raise AssertionError("`radii`, `nsamples` and `mlps` must each have one entry for each scale")
        self.npoint = npoint
        self.groupers = nn.ModuleList()
        self.mlps = nn.ModuleList()
        for radius, nsample, widths in zip(radii, nsamples, mlps):
            if npoint is None:
                self.groupers.append(pointnet2_utils.GroupAll(use_xyz))
            elif radius is None or nsample is None:
                raise ValueError("with `npoint`, each scale needs a `radius` and an `nsample`")
            else:
                self.groupers.append(pointnet2_utils.QueryAndGroup(radius, nsample, use_xyz))
            if use_xyz:
                # The original changes the caller's list, and checkpoints' shapes may depend on that.
                widths[0] += 3
            self.mlps.append(build_shared_mlp(widths, bn))


class PointnetSAModule(PointnetSAModuleMSG):
    """Set abstraction at one scale."""

    def __init__(
        self,
        mlp: list[int],
        npoint: int | None = None,
        radius: float | None = None,
        nsample: int | None = None,
        bn: bool = True,
        use_xyz: bool = True,
    ) -> None:
        super().__init__(npoint, [radius], [nsample], [mlp], bn, use_xyz)


class PointnetFPModule(nn.Module):
    """Feature propagation: carries features from the `known` points to the `unknown` ones."""

    def __init__(self, mlp: Sequence[int], bn: bool = True) -> None:
        super().__init__()
        self.mlp = build_shared_mlp(mlp, bn)

    def forward(
        self, unknown: Tensor, known: Tensor | None, unknow_feats: Tensor | None, known_feats: Tensor
    ) -> Tensor:
        """Takes (B, n, 3), (B, m, 3), (B, C1, n) and (B, C2, m). Without `known`, m is 1 and all points share it."""
        if known is None:
            features = known_feats.expand(-1, -1, unknown.shape[1])
        else:
            distances, rows = pointnet2_utils.three_nn(unknown, known)
            closeness = (distances + 1e-8).reciprocal()
            features = pointnet2_utils.three_interpolate(known_feats, rows, closeness / closeness.sum(2, keepdim=True))
        if unknow_feats is not None:
            features = torch.cat([features, unknow_feats], 1)
        propagated: Tensor = self.mlp(features.unsqueeze(3))
        return propagated.squeeze(3)
