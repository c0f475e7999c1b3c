"""The whole bill of materials: the sized rows, spares, the user's changes and rows, and prices."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import NamedTuple

from nodehour.catalog import Catalog
from nodehour.catalog.equipment import Software
from nodehour.host.bill.machine_rows import machine_rows
from nodehour.host.bill.rows import inside, row, with_product
from nodehour.host.estate import Estate
from nodehour.host.fitting import USUAL_SOCKETS
from nodehour.host.group import MachineGroup
from nodehour.host.site import Site
from nodehour.host.software import METRIC_WORDS, licences, resources
from nodehour.result.bill import Bom, BomRow
from nodehour.scenario.equipment import Price, price_key
from nodehour.scenario.quote import ExtraRow, Override
from nodehour.text.rounding import round_up
from nodehour.text.units import count, figure, percent

_SPARED = ("dimm", "drive", "switch_optic", "node_optic", "fibre", "copper", "in_band_cable")


class Bill(NamedTuple):
    bom: Bom
    gpus: dict[str, int]  # that it orders after the user's changes, by the key of each group of machines
    listed_prices: list[Price]  # those of the catalogue that its rows match

    @property
    def price(self) -> float | None:
        """The total, once every row has a price."""
        return None if self.bom.unpriced_rows else self.bom.total or None


def bill_for(estate: Estate) -> Bill:
    """Returns one bill for all the sites, with each site's rows together."""
    host, catalog = estate.host, estate.sites[0].catalog
    overrides = _overrides_by_row(estate)
    matched: list[Price] = []

    def priced(plain: BomRow, chip: str | None) -> BomRow:
        price = _listed_price(plain, chip, host.currency, catalog)
        discount = price.discount if price and price.discount is not None else host.discount
        unit_price = price.unit_price if price else None
        is_as_it_was = (unit_price, discount) == (plain.unit_price, plain.discount)
        return plain if is_as_it_was else replace(plain, unit_price=unit_price, discount=discount)

    def changed(sized: BomRow, chip: str | None) -> BomRow:
        finished = _changed(sized, overrides.get(sized.id), lambda relisted: priced(relisted, chip))
        if catalog.prices and (price := _listed_price(finished, chip, host.currency, catalog)):
            matched.append(price)
        return finished

    rows: list[tuple[BomRow, str | None]] = []
    gpus = {}
    for site in estate.in_use:
        for group in site.groups:
            own = [changed(priced(_at(site, each), group.chip.id), group.chip.id) for each in machine_rows(group)]
            gpus[group.key] = _gpus_ordered(group, own)
            rows += [(each, group.chip.id) for each in own]
        rows += [(changed(priced(_of(site, each), None), None), None) for each in _site_rows(site)]
    rows = list(_with_typed_prices_shared(rows, overrides)) if overrides else rows
    finished: list[BomRow] = []
    for site in estate.in_use or estate.sites[:1]:
        here = [(each, chip) for each, chip in rows if each.site == site.place.name]
        spared = [(each, chip) for each, chip in here if each.kind in _SPARED and each.quantity and host.spares]
        finished += [each for each, _ in here]
        finished += [changed(_spare(each, host.spares), chip) for each, chip in spared]
        is_first = site is (estate.in_use or estate.sites)[0]
        finished += [
            changed(_with_own_price(priced(_of(site, _extra(extra, number, site)), None), extra), None)
            for number, extra in enumerate(host.extra_rows, 1)
            if is_first or extra.per != "deal"
        ]
    return Bill(Bom(tuple(_totalled(_headed(each)) for each in finished), host.currency), gpus, matched)


def _overrides_by_row(estate: Estate) -> dict[str, Override]:
    """Returns the user's changes. One to the first site's row holds at the other sites too, but for its quantity."""
    stated = {override.row: override for override in estate.host.overrides}
    overrides = dict(stated)
    for site in estate.sites[1:]:
        for id, override in stated.items():
            spare = "spare/" * id.startswith("spare/")
            there = f"{spare}{site.place.prefix}{id.removeprefix(spare)}"[: 190 + len(spare)].rstrip()
            own = stated[there].model_dump(exclude_unset=True, exclude={"other_currencies"}) if there in stated else {}
            if own.get("code", override.code) == override.code:  # another part has a price of its own
                overrides[there] = override.model_copy(update={"row": there, "quantity": None, **own})
    return overrides


def _at(site: Site, plain: BomRow) -> BomRow:
    return replace(plain, site=site.place.name) if site.place.name else plain


def _of(site: Site, plain: BomRow) -> BomRow:
    """Returns a row that each site may have, under this site's own id."""
    return replace(_at(site, plain), id=f"{site.place.prefix}{plain.id}"[:190].rstrip()) if site.place.name else plain


def _headed(of: BomRow) -> BomRow:
    return replace(of, group=f"{of.site}: {of.group}") if of.site else of


def _with_typed_prices_shared(
    rows: list[tuple[BomRow, str | None]], overrides: Mapping[str, Override]
) -> Iterator[tuple[BomRow, str | None]]:
    """Yields the rows. One with no price takes the price that was typed for the same part in another."""

    def part(of: BomRow, chip: str | None) -> tuple[str | None, ...]:
        return of.kind, of.id.rpartition(f"/{of.kind}/")[2], of.code, chip if of.kind == "server" else None

    has_own = {id for id, override in overrides.items() if override.unit_price is not None}
    typed = {part(each, chip): each for each, chip in reversed(rows) if each.id in has_own}
    for each, chip in rows:
        if each.lacks_price and (same := typed.get(part(each, chip))):
            shared = replace(each, unit_price=same.unit_price, discount=same.discount)
            yield (_with_own_price(shared, overrides[each.id]) if each.id in overrides else shared), chip
        else:
            yield each, chip


def _gpus_ordered(group: MachineGroup, rows: list[BomRow]) -> int:
    kind = "gpu" if group.takes_cards and group.most_gpus else "server"
    counted = next(each for each in rows if each.kind == kind)
    return group.gpus_fitted * counted.quantity // (counted.sized_quantity or 1)


def _site_rows(site: Site) -> Iterator[BomRow]:
    heading = "Management and site"
    if site.management_servers:
        reason = "Provisioning, scheduling and login, as in NVIDIA's reference designs from four nodes up."
        yield row(heading, "management_node", site.management_servers, reason, None, "Management server, dual-socket")
    for program in site.stack.programs:
        if program.kind == "management":
            node = row(heading, "management_node", program.min_nodes, "Takes nothing from the GPU machines.", program)
            form = "server" if program.physical else "VM"
            yield replace(node, description=f"{program.name}: {form} with {resources(program)}")
    for group in site.groups:
        yield from _storage_rows(group, heading)
    if site.machines > 1 and (racks := sum(each.count for each in site.racks if not each.contents[0].is_a_rack)):
        specification = f"{site.host.rack_units}U rack with power distribution for {figure(site.host.rack_kw)} kW"
        yield row(heading, "rack", racks, "Leave it out where the site has racks.", None, specification)
    for program in site.stack.programs:
        yield from _licence_rows(program, site)


def _storage_rows(group: MachineGroup, heading: str) -> Iterator[BomRow]:
    """Yields a job's storage. One machine needs none where its own drives have room."""
    rates, needs = group.shared_storage, group.main_pool.job and group.main_pool.job.storage
    free_tb = ((group.drives.amount or 0) - group.budgets.storage_gb) / 1_000
    if not rates or (group.machines == 1 and (not needs or needs.total_tb <= free_tb)):
        return
    read, write = (rates.units * each for each in (rates.read_gb_s_per_unit, rates.write_gb_s_per_unit))
    specification = f"Shared storage, {figure(read)} GB/s read and {figure(write)} GB/s write"
    storage = row(heading, "storage", 1, "Its capacity, racks and power depend on the data.", None, specification)
    if needs:  # its id stays that of the rates, so that what is typed into the row outlives a change of tokens
        speeds = f"{figure(read)} GB/s read and {figure(max(write, round_up(needs.write_gb_per_s)))} GB/s write"
        storage = replace(
            storage,
            description=f"Shared storage, {round_up(needs.total_tb):,} TB usable, {speeds}",
            reason=f"{figure(needs.dataset_tb, 3)} TB of data and {figure(needs.checkpoints_tb, 3)} TB of checkpoints, "
            f"whose interval needs {figure(needs.write_gb_per_s, 2)} GB/s. Its racks and power are not counted.",
        )
    yield storage


def _licences(program: Software, group: MachineGroup) -> int:
    sockets, cores = group.server.sockets or USUAL_SOCKETS, round_up(group.cpus.amount or group.budgets.cores)
    return licences(program, machines=group.machines_fitted, gpus=group.gpus_fitted, sockets=sockets, cores=cores)


def _licence_rows(program: Software, site: Site) -> Iterator[BomRow]:
    groups = [group for group in site.groups if group.runs(program)]
    if program.metric is None or not groups:
        return
    brought = f" {site.stack.brought_by[program.id].name} needs it." if program.id in site.stack.brought_by else ""
    if program.metric == "unknown":
        reason = f"The vendor's licence metric is not known, so ask for a quote for {count(site.machines, 'machine')}."
        yield row("Licences", "licence", 1, reason + brought, program)
        return
    if free := sum(_licences(program, group) for group in groups if group.comes_with(program)):
        yield inside("Licences", "licence", free, program.name, "Comes with the GPU, so it is not charged again.")
    charged = sum(_licences(program, group) for group in groups if not group.comes_with(program))
    if charged and program.metric != "included":
        words = METRIC_WORDS[program.metric]
        yield row("Licences", "licence", charged, f"{words[0].upper()}{words[1:]}.{brought}", program)


def _spare(of: BomRow, share: float) -> BomRow:
    """Returns the spares for a row, which follow its quantity, code and price."""
    quantity = round_up(share * of.quantity)
    return replace(
        of,
        id=f"spare/{of.id}",
        group="Spares",
        kind="spare",
        quantity=quantity,
        sized_quantity=quantity,
        reason=f"{percent(share)} of {of.quantity:,} under {of.group}, rounded up.",
        spare_of=of.id,
    )


def _extra(extra: ExtraRow, number: int, site: Site) -> BomRow:
    gpus, racks = site.gpus_fitted, site.footprint.racks if site.footprint else 0
    machines = sum(group.machines_fitted for group in site.groups)
    times, noun = {"machine": (machines, "machine"), "gpu": (gpus, "GPU"), "rack": (racks, "rack")}.get(
        extra.per, (1, "")
    )
    plain = BomRow(
        id=f"own/{number}",
        group="Added rows",
        kind="own",
        description=extra.description,
        quantity=extra.quantity * times,
        reason=f"{extra.quantity:,} per {noun} × {count(times, noun)}." if noun else "As stated.",
        code=extra.code,
        code_kind=extra.code and "P/N",
    )
    wanted = (extra.code or "").lower()
    known = (
        part for part in site.catalog.parts.values() if wanted in (part.id.lower(), (part.code or part.id).lower())
    )
    return with_product(plain, part) if wanted and (part := next(known, None)) else plain


def _listed_price(of: BomRow, chip: str | None, currency: str, catalog: Catalog) -> Price | None:
    """Returns the price by id or code, or a codeless card's by its chip. One for this chip comes before one for any."""
    names = (of.item, of.code, chip if of.kind == "gpu" and of.quantity and not of.code else None)
    keys = (price_key(name, each, currency) for each in (chip, None) for name in names if name)
    return next((catalog.prices[key] for key in keys if key in catalog.prices), None)


def _changed(sized: BomRow, override: Override | None, priced: Callable[[BomRow], BomRow]) -> BomRow:
    if override is None:
        return sized
    changed = replace(sized, description=override.description or sized.description)
    if override.code and override.code.lower() != (sized.code or "").lower():
        # Nothing that was known of the old code holds for the new one, its listed price included.
        changed = replace(
            changed, code=override.code, code_kind="P/N", feature_code=None, verified=False, link=None, link_kind=None
        )
        relisted = priced(replace(changed, item=""))
        if sized.code or relisted.unit_price is not None:  # naming a code for a specification changes no part
            changed = relisted
    changed = _with_own_price(changed, override)
    if override.quantity is not None and override.quantity != sized.quantity:
        reason = f"As stated; sizing gives {sized.quantity:,}. {sized.reason}"
        changed = replace(changed, quantity=override.quantity, reason=reason)
    return changed


def _with_own_price(of: BomRow, own: Override | ExtraRow) -> BomRow:
    return replace(
        of,
        unit_price=of.unit_price if own.unit_price is None else own.unit_price,
        discount=of.discount if own.discount is None else own.discount,
    )


def _totalled(of: BomRow) -> BomRow:
    """Returns the row with its total, to the cent, halves up, as a spreadsheet's ROUND does."""
    if of.unit_price is None or not of.quantity:
        return of
    with localcontext(prec=80):
        exact = of.quantity * Decimal(str(of.unit_price)) * (1 - Decimal(str(of.discount)))
        return replace(of, total=float(exact.quantize(Decimal("0.01"), ROUND_HALF_UP)))
