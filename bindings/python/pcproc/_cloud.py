"""A cloud with its attributes, in NumPy arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _pcproc import native

from ._numpy import refuse_masked


def to_numpy(values: Any) -> NDArray[Any]:
    """An array, a sequence, or a tensor of any device."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() and values.element_size() < 4 else values
    return np.asarray(values)


def _column(name: str, values: Any) -> NDArray[Any]:
    """A copy of `values` in a type that files can hold."""
    refuse_masked(name, values)
    array = to_numpy(values)
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise TypeError(f"{name} must hold integers or floats, not {array.dtype}")
    dtype = {"b1": "u1", "f2": "f4"}.get(array.dtype.str[1:], array.dtype.str[1:])
    return array.astype(dtype, order="C")


class Cloud:
    """Points with named attributes, and whatever else their file said, such as a LAS file's coordinate system.

    `cloud["intensity"]` is a field: an array (N,) or (N, count) that can be changed in place, assigned or deleted.
    `cloud[rows]` is a new cloud of the rows that a slice, a mask or indices select. An index of -1 is none, so the
    padding of `fps` selects nothing.

    Args:
        xyz: (N, 3) coordinates. Like the fields, they are copied.
        fields: An array (N,) or (N, count) for each name.
    """

    # Pickles hold these attributes by name, so the names must stay.
    def __init__(self, xyz: Any, **fields: Any) -> None:
        self._xyz = _coordinates(xyz)
        self._axes = ("x", "y", "z")
        # In the file's order. For a coordinate, only the type that the file had.
        self._fields: dict[str, Any] = dict.fromkeys(self._axes, self._xyz.dtype)
        self._metadata: dict[str, Any] | None = None
        self._assigned: set[str] = set()
        for name, values in fields.items():
            self[name] = values

    @property
    def xyz(self) -> NDArray[Any]:
        """(N, 3) coordinates: float32, or float64 if the file has more precision than that."""
        return self._xyz

    @xyz.setter
    def xyz(self, xyz: Any) -> None:
        if xyz is not self._xyz:
            points = _coordinates(xyz)
            if len(points) != len(self):
                raise ValueError(f"xyz must have the cloud's {len(self)} rows, not {len(points)}")
            self._xyz = points
            self._fields.update(dict.fromkeys(self._axes, points.dtype))

    @property
    def fields(self) -> list[str]:
        """The names of all fields, the coordinates included."""
        return list(self._fields)

    def __len__(self) -> int:
        return len(self._xyz)

    def __repr__(self) -> str:
        return f"Cloud({len(self):,} points; {', '.join(self._fields)})"

    def __copy__(self) -> Cloud:
        """Shares the arrays, but has its own list of fields."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), _fields=dict(self._fields), _assigned=set(self._assigned))
        return other

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._find(name) is not None

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return self._select(key)
        name = self._require(key)
        return self._xyz[:, self._axes.index(name)] if name in self._axes else self._fields[name]

    def __setitem__(self, name: str, values: Any) -> None:
        if not isinstance(name, str) or not name:
            raise TypeError(f"a field needs a name, not {name!r}")
        name, column = self._find(name) or name, _column(name, values)
        is_constant = column.ndim == 0
        if is_constant:
            column = np.full(len(self), column)
        is_axis = name in self._axes
        if len(column) != len(self) or column.ndim > (1 if is_axis else 2) or 0 in column.shape[1:]:
            raise ValueError(
                f"{name} must have a value or a row for each of {len(self)} points, not the shape {column.shape}"
            )
        if is_axis:
            # As in NumPy, a single number takes the array's precision.
            if not is_constant and not _fits(column, self._xyz.dtype):
                self.xyz = self._xyz.astype(np.float64)
            self._xyz[:, self._axes.index(name)] = column
        else:
            self._fields[name] = column
            self._assigned.add(name)

    def __delitem__(self, name: str) -> None:
        name = self._require(name)
        if name in self._axes:
            raise ValueError(f"{name} is a coordinate, which a cloud cannot do without")
        del self._fields[name]

    def _find(self, name: str) -> str | None:
        if name in self._fields:
            return name
        return next((own for own in self._fields if own.lower() == name.lower()), None)

    def _require(self, name: str) -> str:
        found = self._find(name)
        if found is None:
            raise KeyError(f"the cloud has no field {name!r}, only {', '.join(self._fields)}")
        return found

    def _select(self, key: Any) -> Cloud:
        rows = np.arange(len(self))[key] if isinstance(key, slice) else to_numpy(key)
        if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "biu"):
            raise TypeError("a cloud takes a field's name, a slice, or a mask or indices of one dimension")
        if rows.dtype.kind == "b":
            if len(rows) != len(self):
                raise IndexError(f"the mask has {len(rows)} entries, and the cloud {len(self)} points")
            rows = np.flatnonzero(rows)
        outside = rows[(rows < -1) | (rows >= len(self))]
        if outside.size:
            raise IndexError(f"the index {outside[0]} is outside the cloud's {len(self)} points; -1 is none")
        rows = rows[rows >= 0].astype(np.intp, copy=False)
        selected = self.__copy__()
        selected._xyz = self._xyz.take(rows, axis=0)
        selected._fields = {
            name: column if name in self._axes else column.take(rows, axis=0) for name, column in self._fields.items()
        }
        selected._metadata = self._metadata and native.metadata_for_other_rows(self._metadata)
        return selected


def _fits(column: NDArray[Any], dtype: np.dtype[Any]) -> bool:
    """Whether that type holds every value exactly."""
    with np.errstate(all="ignore"):
        return column.dtype == dtype or np.array_equal(column.astype(dtype), column, equal_nan=True)


def _coordinates(xyz: Any, name: str = "xyz") -> NDArray[Any]:
    points = _column(name, xyz)
    if points.ndim != 2 or points.shape[1] != 3:
        hint = "; a `Cloud` takes attributes as named fields" if points.ndim == 2 and points.shape[1] > 3 else ""
        raise ValueError(f"{name} must have the shape (N, 3), not {points.shape}{hint}")
    return points.astype(np.result_type(points.dtype, np.float32), copy=False)


def as_cloud(cloud_or_points: Any) -> Cloud:
    if isinstance(cloud_or_points, Cloud):
        return cloud_or_points
    return Cloud(_coordinates(cloud_or_points, "cloud_or_points"))


def from_native(columns: Sequence[tuple[str, str, int, bytearray]], metadata: dict[str, Any]) -> Cloud:
    cloud = Cloud(np.empty((0, 3)))
    cloud._fields, cloud._metadata = {}, metadata
    for name, scalar, count, data in columns:
        column = np.frombuffer(data, f"{scalar[0]}{int(scalar[1:]) // 8}")
        cloud._fields[name] = column if count == 1 else column.reshape(-1, count)
    cloud._axes = (cloud._require("x"), cloud._require("y"), cloud._require("z"))
    axes = [cloud._fields[name] for name in cloud._axes]
    cloud._xyz = np.stack(axes, axis=1).astype(np.result_type(*axes, np.float32), copy=False)
    cloud._fields.update({name: axis.dtype for name, axis in zip(cloud._axes, axes)})
    return cloud


def to_native(cloud: Cloud) -> Any:
    """`Parts` in the extension."""
    columns = []
    for name, stored in cloud._fields.items():
        column = cloud[name]
        # A coordinate goes back to its file's type, unless it has been changed beyond that.
        if name in cloud._axes and _fits(column, stored):
            column = column.astype(stored, copy=False)
        scalar, count = f"{column.dtype.kind}{8 * column.dtype.itemsize}", column.shape[1] if column.ndim == 2 else 1
        columns.append((name, scalar, count, column.tobytes(), name in cloud._assigned))
    return columns, cloud._metadata
