"""Pictures of clouds and boxes, with no display."""

from __future__ import annotations

import pathlib
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from _pcproc import native

from . import _checks as check
from ._cloud import Cloud, as_cloud, to_native, to_numpy
from ._files import Boxes, Path
from ._gpus import cpu_threads


class Picture:
    """What `render` draws. It shows itself in a notebook.

    `numpy.asarray` gives (height, width, 3) uint8, with a fourth channel if the background is transparent.
    """

    def __init__(self, drawn: native.Picture) -> None:
        self._drawn = drawn

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self._drawn.size

    def save(self, path: Path) -> None:
        """Writes a PNG file."""
        if pathlib.Path(path).suffix.lower() != ".png":
            raise ValueError(f"path must end in .png, not {str(path)!r}; for other formats use `numpy.asarray`")
        self._drawn.save(path)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        width, height = self.size
        parts = [part for part in (self._drawn.pixels(), self._drawn.alpha()) if part is not None]
        return np.asarray(
            np.dstack([np.frombuffer(part, np.uint8).reshape(height, width, -1) for part in parts]), dtype
        )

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
    truth: Any = None,
    iou: float | Mapping[Any, float] = 0.5,
    bev: bool = False,
    min_score: float | None = None,
    tags: bool = True,
    color: Any = "auto",
    color_range: tuple[float, float] | None = None,
    class_names: Sequence[str] | Mapping[int, str] = (),
    size: tuple[int, int] | None = None,
    view: str | tuple[float, float] = "iso",
    up: str | None = None,
    zoom: float = 1.0,
    center: Any = None,
    point_size: float | None = None,
    background: str | tuple[int, int, int] | None = None,
    cutaway: bool | None = None,
    title: str = "",
    annotate: bool = True,
) -> Picture:
    """Draws a `Cloud` or (N, 3) points, as `pcproc render` does.

    A dict of them, such as `{"predicted": a, "truth": b}`, gives named panels with one camera and one color scale.

    Args:
        boxes: What `read_boxes` gives, a `Boxes(boxes, scores, labels)` of your own, or (M, 7).
        truth: True boxes, which are dashed. Beside `boxes`, colors tell correct, false and missed ones apart.
        iou: What a match with the truth needs: one number, or such as `{"Car": 0.7}`.
        bev: Whether matches are by footprints, and not volumes.
        min_score: Boxes with a lower score are left out.
        tags: Whether boxes get tags with their label and score.
        color: "auto", "rgb", "height", "#4477aa" or a field's name; or (N,) values or classes, or (N, 3) colors.
        color_range: The numbers at the two ends of the color bar.
        class_names: Names for the classes from 0, or by their numbers. They also name the numeric labels of boxes.
        size: Width and height. The default is (1280, 960), or (720, 640) for each panel.
        view: "iso", "top", "front" or "side"; or azimuth and elevation in degrees.
        up: The axis that points up, such as "y" or "-y".
        center: The place to put in the middle of the picture.
        point_size: A point's diameter in pixels.
        background: "black", "white", "gray", "transparent", "#RRGGBB", or red, green and blue from 0 to 255.
        cutaway: Whether to remove the ceiling and the near walls. By default they are removed from a room.
        title: The first words of the caption. Panels have their names instead.
        annotate: Whether to draw the caption, the scale and the legend.
    """
    panels = cloud_or_points if isinstance(cloud_or_points, Mapping) else {title: cloud_or_points}
    if not panels:
        raise ValueError("there is no cloud to draw in an empty dict")
    clouds = [as_cloud(cloud) for cloud in panels.values()]
    if not isinstance(color, str):
        colored = [_colored(cloud, to_numpy(color)) for cloud in clouds]
        clouds, color = [cloud for cloud, _ in colored], colored[0][1]
    options = {
        "truth": _box_parts("truth", truth),
        "iou": _ious(iou),
        "bev": bool(bev),
        "min_score": None if min_score is None else check.real("min_score", min_score),
        "tags": bool(tags),
        "color": color,
        "color_range": None if color_range is None else check.vector("color_range", color_range, 2, "(low, high)"),
        "class_names": _class_names(class_names),
        "size": None if size is None else check.image_size(size),
        "view": view if isinstance(view, str) else check.vector("view", view, 2, "a name or (azimuth, elevation)"),
        "up": None if up is None else str(up),
        "zoom": check.real("zoom", zoom),
        "center": None if center is None else check.vector("center", center, 3, "three numbers"),
        "point_size": None if point_size is None else check.real("point_size", point_size),
        "background": background if background is None or isinstance(background, str) else _joined(background),
        "cutaway": None if cutaway is None else bool(cutaway),
        "annotate": bool(annotate),
    }
    named = [(str(name), to_native(cloud)) for name, cloud in zip(panels, clouds)]
    return Picture(native.render(cpu_threads(), named, _box_parts("boxes", boxes), options))


def _ious(iou: Any) -> float | dict[str, float]:
    if isinstance(iou, Mapping):
        return {str(label): check.real("each of iou", value) for label, value in iou.items()}
    return check.real("iou", iou)


def _class_names(names: Any) -> dict[int, str]:
    if not isinstance(names, Mapping) and not check.is_sequence(names):
        raise TypeError(f"class_names must be a list or a dict of names, not {names!r}")
    pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
    return {check.integer("each key of class_names", key, -(2**63), 2**63 - 1): str(name) for key, name in pairs}


def _joined(background: Any) -> str:
    return ",".join(map(str, check.integer_list("background", background)))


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
