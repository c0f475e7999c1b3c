"""A sized scenario, put into sheets. No number is read back out of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, cast

from nodehour.catalog import Catalog
from nodehour.cost.prices import as_quoted
from nodehour.cost.report.serving import with_serving_cost
from nodehour.errors import InputError
from nodehour.result.compliance import Compliance
from nodehour.result.rules import Chapter
from nodehour.result.summary import Finding, Fix, InUse, Sheet, Summary, plain_key
from nodehour.scenario import Scenario
from nodehour.serving.batch_work import BatchWork
from nodehour.serving.deployment import Deployment
from nodehour.serving.pooling import SharedUse
from nodehour.serving.report.batch_work import BATCH, batch_sheet
from nodehour.serving.report.shared_use import SHARED, shared_use_sheet, with_totals
from nodehour.serving.report.sheet import SERVING_CHAPTERS
from nodehour.serving.report.sites import SITES, sited_sheet
from nodehour.sizing.fixes import Fixes
from nodehour.sizing.sized import Part, Sized, work_out
from nodehour.workload import Kind, StatedWorkload, WorkloadId

if TYPE_CHECKING:
    from nodehour.cost.total_cost import TotalCost
    from nodehour.encoding.sized import SizedEncoding
    from nodehour.training.programme.sized import Programme
    from nodehour.training.sized import SizedTraining


def size(scenario: Scenario | Mapping[str, Any], *, catalog: Catalog | None = None) -> Summary:
    """Returns the summary of every part that the scenario states.

    Bad input raises InputError. A configuration that does not fit is a result, with the state `insufficient`.
    """
    return Reports(work_out(scenario, catalog)).summary()


def _training_sheet(sized: Sized, id: WorkloadId, training: "SizedTraining") -> Sheet:
    from nodehour.cost.report.training import with_training_cost
    from nodehour.training.report.sheet import training_sheet

    footprint = sized.estate.only(lambda pool: pool.workload == id).footprint
    sheet = sized.cache.result(
        ("sheet", id), partial(training_sheet, training, footprint), equal=footprint, same=[training]
    )
    return with_training_cost(sheet, training, sized.prices, sized.budget)


def _training_findings(sized: Sized, id: WorkloadId, training: "SizedTraining") -> Sequence[Finding]:
    from nodehour.cost.report.training import with_training_cost
    from nodehour.training.report.sheet import sheet_of_findings

    sheet = sized.cache.result(("findings", id), partial(sheet_of_findings, training), same=[training])
    return with_training_cost(sheet, training, sized.prices, sized.budget).findings


def _programme_sheet(sized: Sized, id: WorkloadId, programme: "Programme") -> Sheet:
    from nodehour.cost.report.programme import with_programme_cost
    from nodehour.training.report.programme.sheet import programme_sheet

    footprint = sized.estate.only(lambda pool: pool.workload == id).footprint
    work = partial(programme_sheet, programme, footprint)
    sheet = sized.cache.result(("sheet", id), work, equal=footprint, same=[programme])
    return with_programme_cost(sheet, programme, sized.prices, sized.budget)


def _serving_sheet(sized: Sized, id: WorkloadId, deployment: Deployment) -> Sheet:
    sheet = sized.cache.result(("sheet", id), partial(_sheet_of_use, sized, deployment), same=[deployment])
    if why := sized.kept_apart.get(id):
        apart = Finding("serving.kept_apart", "feasible", f"It has replicas of its own, because {why}.", "")
        sheet = replace(sheet, findings=(*sheet.findings, apart))
    sheet = with_serving_cost(sheet, deployment, sized.prices)
    return _with_fixes_for_all(sheet, sized, deployment) if isinstance(deployment, SharedUse) else sheet


def _with_fixes_for_all(sheet: Sheet, sized: Sized, use: SharedUse) -> Sheet:
    """Returns the sheet with fixes that change every use of the replicas, since a use that differs may leave them."""
    uses = [sized.stated[WorkloadId("serving", each.inputs.name or "")].workload for each in use.replicas.demands]

    def for_all(fix: Fix) -> Fix:
        return fix._replace(changes={each.field(name): value for each in uses for name, value in fix.changes.items()})

    findings = (replace(each, candidates=tuple(map(for_all, each.candidates))) for each in sheet.findings)
    return replace(sheet, findings=tuple(findings))


def _sheet_of_use(sized: Sized, use: Deployment) -> Sheet:
    if isinstance(use, BatchWork):
        return batch_sheet(use, sited_sheet(use.added, sized.catalog) if use.added else None)
    if not isinstance(use, SharedUse):
        return sited_sheet(use, sized.catalog)
    of_replicas = sized.cache.result(
        ("sheet of replicas", use.runs_on.pools[0].workload),
        lambda: with_totals(sited_sheet(use.runs_on, sized.catalog), use.replicas),
        same=[use.replicas],
    )
    return shared_use_sheet(use, of_replicas)


def _encoding_sheet(sized: Sized, id: WorkloadId, encoding: "SizedEncoding") -> Sheet:
    from nodehour.cost.report.encoding import with_encoding_cost
    from nodehour.encoding.report.sheet import encoding_sheet

    sheet = sized.cache.result(("sheet", id), partial(encoding_sheet, encoding, sized.catalog), same=[encoding])
    return with_encoding_cost(sheet, encoding, sized.prices)


_SHEETS: Mapping[Kind, Callable[[Sized, WorkloadId, Any], Sheet]] = {
    "training": _training_sheet,
    "serving": _serving_sheet,
    "encoding": _encoding_sheet,
}


class Reports:
    """The sheets of one sized scenario. Each is made when it is first read, and has plain keys until it is exported."""

    def __init__(self, sized: Sized) -> None:
        self.sized = sized
        self._sheets: dict[Part, Sheet] = {}

    def sheet(self, part: Part) -> Sheet:
        """Returns the part's sheet, whose findings size their fixes when they are asked for them."""
        if part not in self._sheets:
            sheet = self._with_budget(self._host_sheet(), part) if part == "host" else self._workload_sheet(part)
            self._sheets[part] = self._fixes.offered_on(sheet, part)
        return self._sheets[part]

    def findings(self, part: Part) -> Sequence[Finding]:
        """Returns the part's findings without their fixes, and with as little else as can be."""
        if part == "host":
            from nodehour.host.report.estate import estate_findings

            return estate_findings(self.sized.estate, lambda: self.sized.bill, self.sized.workloads)
        if part.kind == "training" and not self.sized.stated[part].workload.stages:
            return _training_findings(self.sized, part, cast("SizedTraining", self.sized.workloads[part]))
        return self._workload_sheet(part).findings

    @property
    def first_short(self) -> Part | None:
        """The first part that is insufficient. Workloads come before the host, whose machines follow from them."""
        return next(filter(self.sized.falls_short, self.sized.parts), None)

    @cached_property
    def total_cost(self) -> "TotalCost | InputError | None":
        """The deal's years, or why they cannot be sized. It is None where none are asked for, or nothing has a size."""
        if not (self.sized.prices.inputs.adoption_by_year and self.sized.order.lots):
            return None
        from nodehour.sizing.years import total_cost_of

        try:
            return total_cost_of(self.sized)
        except InputError as refusal:
            return refusal

    @cached_property
    def order_sheet(self) -> Sheet:
        from nodehour.cost.report.sheet import order_sheet

        sheet = order_sheet(self.sized.order, self.total_cost)
        return sheet if sheet.answer else replace(sheet, answer=self.sheet(self.sized.parts[0]).answer)

    @property
    def has_several_uses(self) -> bool:
        return len(self.sized.scenario.servings) > 1

    @cached_property
    def compliance(self) -> Compliance:
        from nodehour.sizing.report.compliance import compliance_of

        return compliance_of(self.sized)

    def summary(self) -> Summary:
        """Returns every sheet. The order gets its own once there is something to add up or to compare."""
        sized, scenario = self.sized, self.sized.scenario
        sheets = {each.workload.sheet_key: self.exported(id) for id, each in sized.stated.items()}
        rates = dict.fromkeys(each.rate for payments in sized.payments.values() for each in payments if each.rate)
        has_order = len(sheets) > 1 or (sheets and (scenario.pricing or scenario.sites or rates))
        sheets |= {"host": self.sheet("host")} if scenario.host else {}
        sheets |= {"deal": self.order_sheet} if has_order else {}
        if self.has_several_uses:
            sheets["deal"] = replace(sheets["deal"], compliance=lambda: self.compliance)
        in_use = InUse(
            chips=tuple(sized.catalog.chip(each.workload.inputs.chip, "chip").id for each in sized.stated.values()),
            rates=tuple(map(as_quoted, rates)),
            listed_prices=tuple(sized.bill.listed_prices) if scenario.host else (),
        )
        return Summary(scenario.as_stated(), sized.catalog.as_of, sheets, in_use)

    def exported(self, id: WorkloadId) -> Sheet:
        """Returns a workload's sheet with the keys and fields that it has among the others."""
        return _under_its_name(self.sheet(id).without_repeats(), self.sized.stated[id].workload)

    @cached_property
    def _fixes(self) -> Fixes:
        catalog, cache = self.sized.base_catalog, self.sized.cache
        return Fixes(
            self.sized.scenario, lambda changed, fields: Reports(work_out(changed, catalog, cache.for_trial(fields)))
        )

    def _workload_sheet(self, id: WorkloadId) -> Sheet:
        stated = self.sized.stated[id].workload
        report: Callable[[Sized, WorkloadId, Any], Sheet] = _programme_sheet if stated.stages else _SHEETS[id.kind]
        sheet = report(self.sized, id, self.sized.workloads[id])
        sheet = sheet if id.kind == "training" else self._with_budget(sheet, id)  # training has fixes of its own
        return replace(sheet, workload=id.title) if stated.is_one_of_several else sheet

    def _with_budget(self, sheet: Sheet, part: Part) -> Sheet:
        if self.sized.budget is None:
            return sheet
        from nodehour.cost.report.budget import with_budget

        return with_budget(sheet, part, self.sized.budget)

    def _host_sheet(self) -> Sheet:
        from nodehour.cost.report.buying import with_price_check
        from nodehour.host.report.estate import estate_sheet

        return with_price_check(
            estate_sheet(self.sized.estate, self.sized.bill, self.sized.workloads), self.sized.order
        )


def _under_its_name(sheet: Sheet, workload: StatedWorkload) -> Sheet:
    return replace(
        sheet,
        headline=tuple(map(workload.key, sheet.headline)),
        assumptions={workload.key(key): line for key, line in sheet.assumptions.items()},
        results={workload.key(key): line for key, line in sheet.results.items()},
        questions=tuple(replace(each, field=workload.field(each.field)) for each in sheet.questions),
    )


@cache
def chapters() -> tuple[Chapter, ...]:
    from nodehour.cost.report.sheet import COST_CHAPTERS
    from nodehour.encoding.report.rules import ENCODING
    from nodehour.host.report.sheet import HOST_CHAPTERS
    from nodehour.training.report.programme.sheet import PROGRAMME_CHAPTERS
    from nodehour.training.report.sheet import TRAINING_CHAPTERS

    return (
        *TRAINING_CHAPTERS,
        *PROGRAMME_CHAPTERS,
        *SERVING_CHAPTERS,
        SHARED,
        BATCH,
        ENCODING,
        SITES,
        *HOST_CHAPTERS,
        *COST_CHAPTERS,
    )


def chapter_title(key: str) -> str:
    """Returns the heading that a worked line stands under."""
    return next(chapter.title for chapter in chapters() if plain_key(key).startswith(f"{chapter.prefix}."))
