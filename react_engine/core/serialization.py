"""Converts a handler's return value to JSON data.

Types are recognized by their attributes, so no ORM or data library is imported. An object's attributes whose names
start with an underscore are omitted; a mapping's keys are data, and are all kept.
"""

from __future__ import annotations

import dataclasses
import inspect
import json
import math
from collections.abc import Iterable, Mapping
from enum import Enum
from itertools import islice
from typing import Any

MAX_ITEMS = 10_000  # items read from an iterator, which may be infinite
MAX_DEPTH = 64
MAX_OBJECTS = 500_000  # an object graph with shared references can expand exponentially

_MISSING_VALUE_TYPES = ("NAType", "NaTType")  # pandas


class SerializationError(ValueError):
    """A value has no JSON form. The message names types only, because values may be secrets."""


def to_json_data(value: object) -> Any:
    """Convert `value` to dicts, lists and scalars. Raises SerializationError."""
    try:
        return _Converter().convert(value)
    except SerializationError:
        raise
    except Exception as error:  # lazy queries, generators and expired ORM attributes run code when they are read
        raise SerializationError(f"{type(value).__name__}: {type(error).__name__}") from error


class _Converter:
    def __init__(self) -> None:
        self._ancestors: dict[int, object] = {}
        self._object_count = 0

    def convert(self, value: Any) -> Any:
        if isinstance(value, Enum):
            return self.convert(value.value)
        if isinstance(value, float):
            return None if math.isnan(value) else float(value)
        if value is None or isinstance(value, (str, int)):
            return value
        if id(value) in self._ancestors or len(self._ancestors) > MAX_DEPTH:
            return _format_placeholder(value)
        self._object_count += 1
        if self._object_count > MAX_OBJECTS:
            raise SerializationError(f"{type(value).__name__}: MAX_OBJECTS={MAX_OBJECTS}")
        self._ancestors[id(value)] = value
        converted = self._convert_children(value if type(value) in (dict, list) else self._unwrap_value(value))
        del self._ancestors[id(value)]
        return converted

    def _convert_children(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._convert_key(key): self.convert(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.convert(item) for item in value]
        return self.convert(value)

    def _convert_key(self, key: object) -> Any:
        converted = self.convert(key)
        return json.dumps(converted, ensure_ascii=False) if isinstance(converted, (dict, list)) else converted

    def _unwrap_value(self, value: Any) -> Any:
        """Convert one level of `value` to a dict, a list or a scalar."""
        if isinstance(value, (bytes, bytearray, memoryview)):
            return bytes(value).decode(errors="replace")
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, (set, frozenset)):
            return sorted(value, key=str)
        if type(value).__name__ in _MISSING_VALUE_TYPES:
            return None
        if not (inspect.isclass(value) or inspect.isroutine(value) or inspect.ismodule(value)):
            for read_content in (
                self._read_orm_instance,
                _read_table,
                _read_record,
                _read_iterable,
                _read_plain_object,
            ):
                if (content := read_content(value)) is not NotImplemented:
                    return content
        # One opaque attribute, such as a lock, does not invalidate the other attributes.
        if any(not isinstance(parent, (list, tuple)) for parent in self._ancestors.values() if parent is not value):
            return _format_placeholder(value)
        raise SerializationError(type(value).__name__)

    def _read_orm_instance(self, value: Any) -> Any:
        if _class_has(value, "__mapper__"):  # SQLAlchemy
            names = [column.key for column in value.__mapper__.column_attrs if not column.deferred]
            # Loaded relationships are followed for one level only: back references reach the whole session.
            if sum(_class_has(parent, "__mapper__") for parent in self._ancestors.values()) == 1:
                names += vars(value)
            return _read_attributes(value, names)
        if _class_has(value, "_meta", "refresh_from_db"):  # Django
            return _read_attributes(value, vars(value))
        if _class_has(value, "_meta", "dirty_fields"):  # peewee
            return _omit_private({**value.__data__, **vars(value)})
        return NotImplemented


def _read_table(value: Any) -> Any:
    if _class_has(value, "to_dicts"):  # polars
        return value.to_dicts()
    if _class_has(value, "to_pylist"):  # Arrow
        return value.to_pylist()
    if _class_has(value, "itertuples"):  # a pandas DataFrame; an unnamed integer index is only the row number
        has_labels = any(value.index.names) or value.index.dtype.kind != "i"
        frame = value.reset_index(allow_duplicates=True) if has_labels else value
        return [_zip_columns(frame.columns, row) for row in frame.itertuples(index=False, name=None)]
    if _class_has(value, "to_frame", "items"):  # a pandas Series
        has_labels = any(value.index.names) or value.index.dtype.kind != "i"
        return _zip_columns(value.index, value) if has_labels else list(value)
    if _class_has(value, "dtype", "tolist", "flat"):
        return _read_numpy_value(value)
    return NotImplemented


def _read_numpy_value(value: Any) -> Any:
    dtype = value.dtype
    if dtype.names:
        return list(value) if value.ndim else {name: value[name] for name in dtype.names}
    if dtype.kind in "mM":  # tolist() gives nanoseconds as plain integers
        return list(value) if value.ndim else str(value)
    if dtype.kind == "f":  # tolist() widens the float32 0.1 to 0.10000000149
        return value.astype(str).astype(float).tolist()
    return value.tolist()


def _read_record(value: Any) -> Any:
    if _class_has(value, "_fields", "_asdict"):  # a named tuple or a SQLAlchemy row
        return _zip_columns(value._fields, value)
    if _class_has(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value):
        return _read_attributes(value, (field.name for field in dataclasses.fields(value)))
    if _class_has(value, "__attrs_attrs__"):
        return _read_attributes(value, (field.name for field in value.__attrs_attrs__))
    if _class_has(value, "keys", "__getitem__"):  # a database driver's row
        names = list(value.keys())
        has_duplicates = len(set(names)) < len(names)
        return _zip_columns(names, (value[key] for key in (range(len(names)) if has_duplicates else names)))
    if _class_has(value, "raise_for_status", "text"):  # an HTTP response, whose other attributes hold credentials
        return _read_attributes(value, ("status_code", "text"))
    return NotImplemented


def _read_iterable(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return list(value)
    # An IP network is iterable, but means its text. The text of a peewee query is its SQL.
    if isinstance(value, Iterable) and (not _overrides_method(value, "__str__") or _class_has(value, "execute")):
        return list(islice(value, MAX_ITEMS))
    return NotImplemented


def _read_plain_object(value: Any) -> Any:
    if _overrides_method(value, "__str__"):  # dates, decimals, UUIDs, paths
        return str(value)
    names = list(getattr(value, "__dict__", ()))
    for base in reversed(type(value).__mro__):
        names += [name for name, member in vars(base).items() if inspect.ismemberdescriptor(member)]
    # A property is read only if it exposes a stored attribute: any other may have side effects.
    names += [name[1:] for name in names if name[:1] == "_" and _class_has(value, name[1:])]
    attributes = _read_attributes(value, (name for name in names if hasattr(value, name)))
    if attributes := {name: item for name, item in attributes.items() if not callable(item)}:
        return attributes
    return repr(value) if _overrides_method(value, "__repr__") and " at 0x" not in repr(value) else NotImplemented


def _class_has(value: object, *names: str) -> bool:
    """Check the class, because an instance with `__getattr__` may appear to have every attribute."""
    return all(hasattr(type(value), name) for name in names)


def _overrides_method(value: object, method_name: str) -> bool:
    return getattr(type(value), method_name) is not getattr(object, method_name)


def _read_attributes(value: object, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(value, name) for name in list(names) if not name.startswith("_")}


def _omit_private(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: item for name, item in attributes.items() if not name.startswith("_")}


def _zip_columns(names: Iterable[Any], values: Iterable[Any]) -> dict[Any, Any]:
    """A repeated column name, as from a join, gets a numeric suffix."""
    row: dict[Any, Any] = {}
    for index, (name, value) in enumerate(zip(names, values, strict=True), 1):
        row[f"{name}_{index}" if name in row else name] = value
    return row


def _format_placeholder(value: object) -> str:
    return f"<{type(value).__name__}>"
