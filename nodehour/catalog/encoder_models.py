"""The usual embedders, rerankers, guard models and speech-to-text models, in data/encoder_models.csv."""

from collections.abc import Mapping
from datetime import date
from functools import cache

from pydantic import BaseModel

from nodehour.catalog.table import read_table
from nodehour.scenario.encoding import Task


class EncoderModel(BaseModel, frozen=True):
    """A row with no `parameters` only lists a model of data/models.json under its task."""

    id: str
    task: Task
    parameters: int | None = None
    table_parameters: int = 0  # in embedding tables and a language head, which a token is not multiplied by
    layers: int | None = None
    decoder_layers: int | None = None
    hidden: int | None = None
    max_tokens: int | None = None
    cache_bytes_per_token: int = 0
    as_of: date | None = None
    source_url: str = ""
    note: str = ""


@cache
def encoder_models() -> Mapping[str, EncoderModel]:
    """Returns the models by their id in lower case. The first of each task is the one that a page offers first."""
    return {row.id.lower(): row for row in read_table("encoder_models.csv", EncoderModel)}


def usual_models(task: Task) -> list[str]:
    return [row.id for row in encoder_models().values() if row.task == task]
