"""One serving workload, worked out. Numbers only; its sheet is made from it afterwards."""

from typing import NamedTuple

from nodehour.catalog import Catalog, Chip
from nodehour.scenario.serving import Serving
from nodehour.serving.desk import Desk, desk_for
from nodehour.serving.plan import ServingPlan, asks_for_plan, plan_for
from nodehour.serving.replica.service import Service, service_for
from nodehour.workload import Placement


class Deployment(NamedTuple):
    """A service on a chip: by the rule of thumb always, and by the plan once users or hardware are stated."""

    service: Service
    desk: Desk
    plan: ServingPlan | None

    @property
    def chip(self) -> Chip:
        return self.desk.chip

    @property
    def placement(self) -> Placement:
        return (self.plan or self.desk).placement


def deploy(serving: Serving, catalog: Catalog) -> Deployment:
    service, chip = service_for(serving, catalog), catalog.chip(serving.chip, "serving.chip")
    return Deployment(service, desk_for(service, chip), plan_for(service, chip) if asks_for_plan(service) else None)
