"""The inputs that spread a deal over several sites."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from nodehour.errors import InputError, check_unique, quoted
from nodehour.scenario.fields import ANY_CASE, Inputs, Quantity, Share, Text, field
from nodehour.scenario.servings import MAX_NAME

MAX_SITES = 6


class Location(Inputs):
    name: Text = field(..., "Site's name", "What to call this site.")
    rack_kw: Quantity | None = field(
        None,
        "Power per rack here",
        "What this site can feed and cool in one rack, if not the host's figure.",
        unit="kW",
        limits=(0.5, 2_000),
    )

    @model_validator(mode="after")
    def _short_name(self) -> Self:
        if len(self.name) > MAX_NAME:
            raise InputError("name", f"got {quoted(self.name)}; accepted: up to {MAX_NAME} characters")
        return self


class Sites(Inputs):
    locations: tuple[Location, ...] = field(..., "Sites", f"A list of 2 to {MAX_SITES} named sites.", most=MAX_SITES)
    mode: Annotated[Literal["active", "standby"], ANY_CASE] = field(
        "active",
        "How they share the load",
        "Active sites split the demand evenly. With standby, the first site carries all of it, and each other site "
        "can take over alone.",
        choices={"active": "Active-active", "standby": "Standby"},
    )
    surviving_share: Share = field(
        1,
        "Load that must survive",
        "The share of the peak that is still served after the loss of any one site.",
        limits=(0, 1),
    )
    jobs_at: Text | None = field(
        None, "Training and batch run at", "The one site for training and batch work. It is the first, if not stated."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.locations) < 2:
            raise InputError("locations", f"got a list of {len(self.locations)}; accepted: 2 to {MAX_SITES} sites")
        check_unique((name.casefold() for name in self.names), "locations", "name")
        if self.jobs_at and self.jobs_at.casefold() not in map(str.casefold, self.names):
            raise InputError("jobs_at", f"got {quoted(self.jobs_at)}; accepted: one of {', '.join(self.names)}")
        if self.mode == "standby" and not self.surviving_share:
            raise InputError("surviving_share", "got 0%; accepted: more than that, or a standby site carries nothing")
        return self

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.locations]

    @property
    def job_site(self) -> str:
        """This is the name of the site that runs training and batch work."""
        return next(name for name in self.names if name.casefold() == (self.jobs_at or name).casefold())
