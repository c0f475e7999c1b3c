"""Finds the model that a cell names. A name that could mean several is never settled here."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from nodehour.catalog import Catalog
from nodehour.catalog.encoder_models import encoder_models
from nodehour.catalog.model_names import ids_by_spoken_name, name_in_a_sentence, name_in_words
from nodehour.errors import quoted
from nodehour.text import units

_MAKER = re.compile(r"^(?:meta|google|openai|microsoft|alibaba|ibm|nvidia)(?:'s)? ")
_WITH_WEIGHTS = re.compile(r"(.+?)[ ,(-]+(bf16|fp8|int8|int4|nvfp4|mxfp4)\)?")
_SIZE_ALONE = re.compile(r"(?:any |an? |~ ?)?(\d+(?:\.\d+)? ?(?:b|t|bn|billion))(?:[ -](?:class|model|parameters?))*")
_MOST_NAMED = 5


def model_inputs(written: str, catalog: Catalog) -> dict[str, Any] | None:
    """Returns `model` or `parameters`, with `weights` if the cell gives them, or None if it names no one model."""
    text = " ".join(written[:200].lower().split())
    if found := _named(text, catalog):
        return found
    parts = _WITH_WEIGHTS.fullmatch(text)
    return found | {"weights": parts[2]} if parts and (found := _named(parts[1], catalog)) else None


def near_models(written: str, catalog: Catalog) -> list[str]:
    """Returns the models whose names hold every word and number of the cell."""
    wanted = set(_words(written))
    return [id for id in catalog.models if wanted and wanted <= set(_words(name_in_words(id)))]


def encoder_named(written: str) -> dict[str, Any] | None:
    """Returns `model` if the cell names just one of the usual encoders, in full or without its maker and version."""
    wanted, names = _words(written), {row.id: _words(row.id.rpartition("/")[2]) for row in encoder_models().values()}
    ids = [id for id, words in names.items() if wanted in (words, _words(id))]
    ids = ids or [id for id, words in names.items() if len(wanted) > 1 and wanted == words[: len(wanted)]]
    return {"model": ids[0]} if len(ids) == 1 else None


def why_no_model(written: str, catalog: Catalog) -> str:
    accepted = "accepted: a model of the catalogue, such as Llama 3.3 70B, or a size such as 70B"
    if not written:
        return f"it names no model; {accepted}"
    if near := near_models(written, catalog):
        names = ", ".join(map(name_in_words, near[:_MOST_NAMED])) + " and others" * (len(near) > _MOST_NAMED)
        return f"got {quoted(written)}, which may mean {names}; accepted: one model's full name"
    return f"got {quoted(written)}, which is not in the catalogue; {accepted}"


def model_cell(model_id: str, catalog: Catalog) -> str:
    """Returns the shortest name that is read back as this model."""
    names = (name_in_a_sentence(model_id), name_in_words(model_id))
    return next((name for name in names if model_inputs(name, catalog) == {"model": model_id}), model_id)


def _named(text: str, catalog: Catalog) -> dict[str, Any] | None:
    if size := _SIZE_ALONE.fullmatch(text):
        return {"parameters": units.read_quantity(size[1])}
    by_name = _ids_by_name(tuple(catalog.models))
    ids = by_name.get(_words(text)) or by_name.get(_words(_MAKER.sub("", text.replace("-", " ")))) or []
    if len(ids) > 1:
        # People who serve a model mean its tuned checkpoint, which has the same shape as the base.
        ids = [id for id in ids if re.search("-(Instruct|it)$", id)]
    return {"model": ids[0]} if len(ids) == 1 else None


@lru_cache(maxsize=4)
def _ids_by_name(model_ids: Iterable[str]) -> dict[tuple[str, ...], list[str]]:
    spoken = {_words(name): ids for name, ids in ids_by_spoken_name(model_ids).items()}
    return spoken | {_words(id): [id] for id in model_ids}


def _words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W\d_]+|\d+(?:\.\d+)?|\+", name[:200].lower()))
