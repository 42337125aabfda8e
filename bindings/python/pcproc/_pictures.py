"""Pictures of clouds and boxes, with no display."""

from __future__ import annotations

import pathlib
import tempfile
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from _pcproc import native

from ._cloud import Cloud, as_cloud, to_native, to_numpy
from ._files import Boxes, Path
from ._gpus import cpu_threads


class Picture:
    """What `render` draws. It shows itself in a notebook, and `numpy.asarray` gives (height, width, 3) uint8."""

    def __init__(self, drawn: native.Picture) -> None:
        self._drawn = drawn

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self._drawn.size

    def save(self, path: Path) -> None:
        """Writes a PNG file."""
        self._drawn.save(path)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        width, height = self.size
        return np.asarray(np.frombuffer(self._drawn.pixels(), np.uint8).reshape(height, width, -1), dtype)

    def __repr__(self) -> str:
        return "Picture({} x {})".format(*self.size)

    def _repr_png_(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            path = pathlib.Path(folder, "picture.png")
            self.save(path)
            return path.read_bytes()


def render(
    cloud_or_points: Any,
    *,
    boxes: Any = None,
    color: Any = "auto",
    size: tuple[int, int] = (1280, 960),
    view: str | tuple[float, float] = "iso",
    up: str | None = None,
    zoom: float = 1.0,
    point_size: float | None = None,
    background: tuple[int, int, int] | None = None,
    cutaway: bool | None = None,
    title: str = "",
    annotate: bool = True,
) -> Picture:
    """Draws a `Cloud` or (N, 3) points, as `pcproc render` does.

    Args:
        boxes: What `read_boxes` gives, or (M, 7).
        color: "auto", "rgb", "height", or a field's name; or (N,) values or classes, or (N, 3) colors.
        size: Width and height.
        view: "iso", "top", "front" or "side"; or azimuth and elevation in degrees.
        up: The axis that points up, such as "y" or "-y".
        point_size: A point's diameter in pixels.
        background: Red, green and blue, from 0 to 255.
        cutaway: Whether to remove the ceiling and the near walls. By default they are removed from a room.
        annotate: Whether to draw the caption, the scale and the legend.
    """
    cloud = as_cloud(cloud_or_points)
    if not isinstance(color, str):
        cloud, color = _colored(cloud, to_numpy(color))
    options = {
        "color": color,
        "size": size,
        "view": view,
        "up": up,
        "zoom": zoom,
        "point_size": point_size,
        "background": background,
        "cutaway": cutaway,
        "title": title,
        "annotate": annotate,
    }
    return Picture(native.render(cpu_threads(), to_native(cloud), _box_parts("boxes", boxes), options))


def _colored(cloud: Cloud, color: NDArray[Any]) -> tuple[Cloud, str]:
    if color.shape == (len(cloud), 3):
        return Cloud(cloud.xyz, red=color[:, 0], green=color[:, 1], blue=color[:, 2]), "rgb"
    if color.shape != (len(cloud),):
        raise ValueError(
            f"color must be a name, or of the shape ({len(cloud)},) or ({len(cloud)}, 3), not {color.shape}"
        )
    name = "value" if color.dtype.kind == "f" else "label"
    return Cloud(cloud.xyz, **{name: color}), name


def _box_parts(name: str, boxes: Any) -> Any:
    """`BoxParts` in the extension."""
    if boxes is None:
        return None
    shapes, scores, labels = boxes if isinstance(boxes, Boxes) else (boxes, None, None)
    shapes = to_numpy(shapes)
    if shapes.ndim != 2 or shapes.shape[1] != 7:
        raise ValueError(f"{name} must have the shape (M, 7), not {shapes.shape}")
    return (
        shapes.tolist(),
        None if scores is None else to_numpy(scores).tolist(),
        None if labels is None else [str(label) for label in to_numpy(labels).tolist()],
    )
