"""What workloads share: a model, and the chip that it runs on."""

import json
from typing import Any, Self

from pydantic import field_validator, model_validator

from nodehour.errors import InputError
from nodehour.scenario.fields import Inputs, Quantity, Text, field

MODEL_FIELDS = ("model", "config", "parameters")
MAX_GPUS = 10_000_000


class ModelInputs(Inputs):
    model: Text | None = field(None, "Model", "A model from the catalogue, by its Hugging Face id.")
    config: dict[str, Any] | None = field(None, "Model config", "The contents of the model's config.json.")
    parameters: Quantity | None = field(
        None,
        "Model size",
        "All the model's parameters, such as 13B or 405 billion.",
        unit="parameters",
        limits=(1e6, 1e13),
        slider=(1e8, 2e12),
    )

    @field_validator("config")
    @classmethod
    def _plain_json(cls, config: dict[str, Any]) -> Any:
        """Returns a copy that any JSON reader takes. Nemotron-H's config holds a bare Infinity, which becomes null."""
        try:
            text = json.dumps(config, ensure_ascii=False).encode()
        except (TypeError, ValueError, RecursionError):
            raise ValueError("it holds something that JSON cannot") from None
        return json.loads(text, parse_constant=lambda _: None)

    @property
    def has_model(self) -> bool:
        return not (self.model is None and self.config is None and self.parameters is None)

    @property
    def needs_model(self) -> bool:
        return True

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        given = [name for name in MODEL_FIELDS if getattr(self, name) is not None]
        if not given and self.needs_model:
            raise InputError("parameters", "missing; accepted: a size such as 13B, or else a model id or a config")
        if len(given) > 1:
            raise InputError(given[-1], f"got {' and '.join(given)}; accepted: just one of {', '.join(MODEL_FIELDS)}")
        return self


class ModelOnChip(ModelInputs):
    chip: Text = field("h100-sxm", "Chip", "The GPU on offer, from the catalogue or your own.")
