"""A network that calls every operator that does not wait."""

import torch

import pcproc


class SetAbstraction(torch.nn.Module):
    """Samples, groups and pools; then interpolates back, and measures the Chamfer distance of moved points."""

    def __init__(self, centers=16, radius=0.5):
        super().__init__()
        torch.manual_seed(0)
        self.centers, self.radius = centers, radius
        self.embed, self.mix = torch.nn.Linear(3, 8), torch.nn.Linear(11, 3)

    def forward(self, xyz):
        centers = pcproc.gather(xyz, pcproc.fps(xyz, self.centers))
        groups = pcproc.ball_query(xyz, centers, self.radius, 8, order="row", pad="first").indices
        features = pcproc.gather(self.embed(xyz), groups)
        offsets = (pcproc.gather(xyz, groups) - centers[:, :, None]).to(features.dtype)
        pooled = self.mix(torch.cat([offsets, features], -1)).amax(2)
        moved = xyz + 0.1 * pcproc.interpolate(centers, pooled, xyz)
        return pcproc.chamfer(moved, xyz).mean() + pcproc.knn(moved, 2).squared_distances.mean()


def step(network, xyz):
    """The loss, and then each parameter's gradient."""
    loss = network(xyz)
    return [loss.detach(), *torch.autograd.grad(loss, list(network.parameters()))]
