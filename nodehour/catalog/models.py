"""The built-in models: Nodehour's own architecture records, in data/models.json.

A record holds the fields of `Architecture` that differ from their defaults. Each distinct layer is written once under
a letter, and `order` spells out the stack in those letters.
"""

import dataclasses
import json
import string
from collections.abc import Iterator, Mapping
from datetime import date
from functools import cache
from typing import Any, NamedTuple

from nodehour.catalog.paths import DATA
from nodehour.errors import InputError
from nodehour.model import (
    Architecture,
    Attention,
    CompressedAttention,
    Experts,
    FeedForward,
    Indexer,
    LatentAttention,
    Layer,
    LinearAttention,
    Mamba,
    Mamba2,
    Quantisation,
    ShortConvolution,
    WeightFormat,
)
from nodehour.model.formats import Quantised

_MIXERS: dict[str, type] = {
    "attention": Attention,
    "latent": LatentAttention,
    "compressed": CompressedAttention,
    "linear": LinearAttention,
    "mamba": Mamba,
    "mamba2": Mamba2,
    "convolution": ShortConvolution,
}
_MIXER_NAMES = {kind: name for name, kind in _MIXERS.items()}
# The type of the object, or of each object in the list, that a key holds.
_NESTED: dict[str, type] = {
    "feed_forward": FeedForward,
    "experts": Experts,
    "indexer": Indexer,
    "quantisation": Quantisation,
    "quantised": Quantised,
    "format": WeightFormat,
    "weights": WeightFormat,
    "head": WeightFormat,
}


class ModelRecord(NamedTuple):
    id: str  # its Hugging Face id
    source_url: str  # where the config was read
    as_of: date
    architecture: Architecture


class _Records(Mapping[str, ModelRecord]):
    """Builds a record when it is first asked for, since a deal uses one or two of them."""

    def __init__(self, entries: Mapping[str, Any]) -> None:
        self._entries = entries
        self._built: dict[str, ModelRecord] = {}

    def __getitem__(self, model_id: str) -> ModelRecord:
        if model_id not in self._built:
            self._built[model_id] = read_record(model_id, self._entries[model_id])
        return self._built[model_id]

    def __contains__(self, model_id: object) -> bool:
        return model_id in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


@cache
def builtin_models() -> Mapping[str, ModelRecord]:
    return _Records(json.loads((DATA / "models.json").read_text(encoding="utf-8")))


def read_record(model_id: str, entry: Mapping[str, Any]) -> ModelRecord:
    try:
        shape = dict(entry)
        source_url, as_of = shape.pop("source_url"), date.fromisoformat(shape.pop("as_of"))
        kinds = {
            letter: Layer(hidden_size=shape["hidden_size"], **_arguments(layer))
            for letter, layer in shape.pop("layers").items()
        }
        layers = tuple(kinds[letter] for letter in shape.pop("order"))
        architecture = Architecture(layers=layers, **_arguments(shape))
        if not isinstance(architecture.parameters, int) or not layers:
            raise ValueError("it needs layers, and sizes that are whole numbers")
    except (AttributeError, KeyError, TypeError, ValueError) as mistake:
        cause = f"{mistake} is missing or unknown" if isinstance(mistake, KeyError) else mistake
        raise InputError("data/models.json", f"the record of {model_id} cannot be read: {cause}") from mistake
    return ModelRecord(model_id, source_url, as_of, architecture)


def record_entry(record: ModelRecord) -> dict[str, Any]:
    """The inverse of `read_record`."""
    layers = record.architecture.layers
    letters = dict(zip(dict.fromkeys(layers), string.ascii_letters, strict=False))
    return {
        "source_url": record.source_url,
        "as_of": record.as_of.isoformat(),
        **_plain_fields(record.architecture, without="layers"),
        "order": "".join(letters[layer] for layer in layers),
        "layers": {letter: _plain_fields(layer, without="hidden_size") for layer, letter in letters.items()},
    }


def _arguments(entry: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _typed(key, value) for key, value in entry.items()}


def _typed(key: str, value: Any) -> Any:
    if isinstance(value, list):
        return tuple(_typed(key, item) for item in value)
    if not isinstance(value, dict):
        return value
    arguments = _arguments(value)
    kind = _MIXERS[arguments.pop("kind")] if key == "mixer" else _NESTED[key]
    return kind(**arguments)


def _plain_fields(part: Any, without: str = "") -> dict[str, Any]:
    entry = {"kind": _MIXER_NAMES[type(part)]} if type(part) in _MIXER_NAMES else {}
    for field in dataclasses.fields(part):
        default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        if field.name != without and (value := getattr(part, field.name)) != default:
            entry[field.name] = _plain(value)
    return entry


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return _plain_fields(value) if dataclasses.is_dataclass(value) else value
