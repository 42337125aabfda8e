from collections.abc import Callable
from typing import Any, NoReturn

from _typeshed import StrPath

VERSION: str
TYPES: list[str]

class Error(ValueError): ...

class Gpu:
    def __init__(self, ordinal: int) -> None: ...
    def stage(self, array: tuple[int, int, int], is_input: bool) -> GpuBuffer: ...

class GpuBuffer:
    address: int
    def download(self, array: tuple[int, int, int]) -> None: ...

class Picture:
    size: tuple[int, int]
    def pixels(self) -> bytearray: ...
    def alpha(self) -> bytearray | None: ...
    def save(self, path: StrPath) -> None: ...

def main() -> NoReturn: ...
def metadata_for_other_rows(metadata: dict[str, Any]) -> dict[str, Any]: ...
def read_cloud(
    threads: int, path: StrPath, columns: str | None, decimal: str | None
) -> tuple[list[tuple[str, str, int, bytearray]], dict[str, Any], list[str]]: ...
def write_cloud(
    threads: int, path: StrPath, cloud: Any, encoding: str, columns: str | None, double: bool | None
) -> list[str]: ...
def read_boxes(
    threads: int, path: StrPath, calib: StrPath | None, box_columns: list[str] | None, decimal: str | None
) -> tuple[list[list[float]], list[float] | None, list[str] | None, list[str]]: ...
def render(threads: int, clouds: list[tuple[str, Any]], boxes: Any, options: dict[str, Any]) -> Picture: ...

# Operators, which only `Backend.run` calls.
box_overlap: Callable[..., None]
cell_centroids: Callable[..., None]
cell_centroids_backward: Callable[..., None]
chamfer: Callable[..., None]
chamfer_backward: Callable[..., None]
correlation: Callable[..., None]
correlation_backward: Callable[..., None]
cut_off_auction: Callable[..., None]
double_chamfer: Callable[..., None]
double_distances: Callable[..., None]
edge_dots: Callable[..., None]
edge_sums: Callable[..., None]
emd: Callable[..., None]
fps: Callable[..., None]
gather: Callable[..., None]
gather_backward: Callable[..., None]
grid_corners: Callable[..., None]
grid_corners_backward: Callable[..., None]
interpolate: Callable[..., None]
inverse_distance_weights: Callable[..., None]
neighbors: Callable[..., None]
nms: Callable[..., None]
normals: Callable[..., None]
occlusion_filter: Callable[..., None]
origins: Callable[..., None]
points_in_boxes: Callable[..., None]
project: Callable[..., None]
radius_inliers: Callable[..., None]
recenter: Callable[..., None]
region_members: Callable[..., None]
squared_distances_backward: Callable[..., None]
statistical_inliers: Callable[..., None]
voxel_query: Callable[..., None]
voxelize: Callable[..., list[int]]
weighted_sum: Callable[..., None]
weighted_sum_backward: Callable[..., None]
z_buffer: Callable[..., None]
