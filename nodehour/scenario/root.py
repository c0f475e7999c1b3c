"""The root of the inputs: one scenario holds all that was stated about one deal."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import ValidationError, field_validator, model_validator

from nodehour.errors import InputError, check_unique, quoted
from nodehour.scenario.chips_sold import on_usual_chip
from nodehour.scenario.custom import DetailedChip, Term
from nodehour.scenario.encoding import Encoding
from nodehour.scenario.equipment import CustomPart, CustomServer, Price
from nodehour.scenario.fields import Count, Day, Inputs, Switch, Text, field, field_spec
from nodehour.scenario.host import Host
from nodehour.scenario.messages import input_error
from nodehour.scenario.pricing import Pricing, check_signs
from nodehour.scenario.quote import Proposal
from nodehour.scenario.serving import Serving
from nodehour.scenario.servings import MAX_WORKLOADS, read_servings
from nodehour.scenario.sites import Sites
from nodehour.scenario.stages import MAX_STAGES, read_stages
from nodehour.scenario.training import Training

VERSION = 1


class SentWorkload(Inputs):
    name: Text = field(..., "Name", "The workload's name.")
    gpus: Count | None = field(None, "Serving", "Its answer.", unit="GPUs", limits=(0, 1e30))


class Sent(Inputs):
    """This is what a link or file said when it was made, so that reopening it can show what has changed."""

    release: Text = field(..., "Release", "The release of Nodehour that made it.")
    catalogue_date: Day = field(..., "Catalogue", "The date of the catalogue that it used.")
    day: Day | None = field(None, "Sent on", "The day on which a link was made, which dates its proposal.")
    training_gpus: Count | None = field(None, "Training", "Its training answer.", unit="GPUs", limits=(0, 1e30))
    serving_gpus: Count | None = field(None, "Serving", "Its serving answer.", unit="GPUs", limits=(0, 1e30))
    encoding_gpus: Count | None = field(None, "Encoding", "Its encoding answer.", unit="GPUs", limits=(0, 1e30))
    workloads: tuple[SentWorkload, ...] = field(
        (), "Further workloads", "Its answers for the serving workloads after the first.", most=MAX_WORKLOADS
    )


class Scenario(Inputs):
    """A scenario is everything that was stated about a deal. Bad input raises InputError."""

    version: Count = field(VERSION, "Version", "The format of this scenario.", limits=(1, VERSION))
    customer: Text | None = field(None, "Customer", "Printed on exports, and left out of links unless you tick it.")
    training: Training | tuple[Training, ...] | None = field(
        None, "Training", f"A training run, or a list of up to {MAX_STAGES} stages, named from the second on."
    )
    serving: Serving | tuple[Serving, ...] | None = field(
        None, "Serving", f"A serving deployment, or a list of up to {MAX_WORKLOADS}, named from the second on."
    )
    share_machines: Switch = field(
        False,
        "Share machines",
        "Serving workloads on the same chip may run in the same machines, each on its own GPUs.",
    )
    share_replicas: Switch = field(
        False,
        "Share replicas",
        "Serving workloads with the same model, precision, engine settings, chip and term run on the same replicas, "
        "wherever that takes no more GPUs. Each gets its share of the cost.",
    )
    encoding: Encoding | None = field(None, "Encoding", "An embedder, a reranker, a guard and speech-to-text.")
    host: Host | None = field(None, "Host", "The machines behind it.")
    sites: Sites | None = field(None, "Sites", "Two or more sites, and the load that must survive the loss of one.")
    pricing: Pricing | None = field(None, "Pricing", "Rates, a budget, and the prices of buying or of an API.")
    chips_sold: tuple[Text, ...] = field(
        (), "Chips that you sell", "Charts, tables, options and fixes offer no others. With none, all count.", most=50
    )
    custom_chips: tuple[DetailedChip, ...] = field((), "Your chips", "Chips that are not in the catalogue.", most=50)
    custom_terms: tuple[Term, ...] = field((), "Your terms", "Terms beyond the usual six.", most=50)
    custom_servers: tuple[CustomServer, ...] = field((), "Your servers", "Servers beyond the catalogue's.", most=200)
    custom_parts: tuple[CustomPart, ...] = field((), "Your parts", "Parts beyond the catalogue's.", most=500)
    custom_prices: tuple[Price, ...] = field((), "Your prices", "Prices of servers, parts and licences.", most=500)
    proposal: Proposal | None = field(None, "Proposal", "What the proposal says about itself.")
    sent: Sent | None = field(None, "As sent", "What a saved file or link answered when it was made.")

    def __init__(self, /, **given: Any) -> None:
        version = given.get("version")
        # Checked first, because a later format's new fields would otherwise be reported as misspellings.
        if isinstance(version, int | float) and version > VERSION:
            raise InputError(
                "version", f"got {quoted(version)}; accepted: up to {VERSION}. Upgrade Nodehour to open this"
            )
        try:
            super().__init__(**on_usual_chip(given))
        except ValidationError as failure:
            raise input_error(Scenario, failure, given) from None
        check_signs(given.get("pricing"), self.currency)

    @field_validator("training", mode="before")
    @classmethod
    def _one_run_or_stages(cls, given: object) -> object:
        return read_stages(given)

    @field_validator("serving", mode="before")
    @classmethod
    def _one_or_several(cls, given: object) -> object:
        return read_servings(given)

    @model_validator(mode="after")
    def _names_are_unique(self) -> Self:
        check_unique((chip.id.lower() for chip in self.custom_chips), "custom_chips")
        check_unique((term.name.lower() for term in self.custom_terms), "custom_terms")
        check_unique((server.id.lower() for server in self.custom_servers), "custom_servers")
        check_unique((part.id.lower() for part in self.custom_parts), "custom_parts")
        check_unique((price.key for price in self.custom_prices), "custom_prices")
        return self

    @model_validator(mode="after")
    def _one_currency(self) -> Self:
        if self.pricing and self.host and self.host.stated("currency") and self.host.currency != self.currency:
            raise InputError("pricing.currency", f"got {self.currency}; accepted: the host's, {self.host.currency}")
        return self

    @property
    def currency(self) -> str:
        """The deal has one currency, which may be stated under `pricing` or under `host`."""
        stating = (part.currency for part in (self.pricing, self.host) if part and part.stated("currency"))
        return next(stating, "USD")

    @property
    def servings(self) -> tuple[Serving, ...]:
        """The serving workloads are always a tuple here, whether none, one or several were stated."""
        return (self.serving,) if isinstance(self.serving, Serving) else self.serving or ()

    @property
    def stages(self) -> tuple[Training, ...]:
        """The stages of training are always a tuple here. A single run is one stage."""
        return (self.training,) if isinstance(self.training, Training) else self.training or ()

    def as_stated(self) -> dict[str, Any]:
        """Returns only what was stated, ready for JSON."""
        return {"version": VERSION, **self.model_dump(mode="json", exclude_unset=True, exclude={"sent"})}


def read_scenario(given: object) -> Scenario:
    if isinstance(given, Scenario):
        return given
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise InputError("scenario", f"got {quoted(given)}; accepted: an object with training, serving or host")
    return Scenario(**given)


def group_and_name(path: str) -> tuple[type[Inputs], str]:
    """Returns the class that declares a path such as `serving.engine.tp` or `serving.1.users`, and the field's name."""
    group: type[Inputs] = Scenario
    *parents, name = path.split(".")
    for parent in parents:
        group = group if parent.isdecimal() else field_spec(group, parent).group or group
    return group, name
