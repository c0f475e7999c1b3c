"""The whole bill of materials: the sized rows, spares, the user's changes and rows, and prices."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal, localcontext

from nodehour.catalog import Catalog
from nodehour.catalog.equipment import Software
from nodehour.host.fabric import SOURCE
from nodehour.host.fitting import USUAL_SOCKETS
from nodehour.host.machine_rows import machine_rows
from nodehour.host.pool import Pool
from nodehour.host.rows import inside, of_workload, owner_of, row, with_product
from nodehour.host.site import Site
from nodehour.host.software import METRIC_WORDS, licences, resources
from nodehour.result.bill import Bom, BomRow
from nodehour.scenario.equipment import Price, price_key, split_names
from nodehour.scenario.quote import ExtraRow, Override
from nodehour.text.rounding import round_up
from nodehour.text.units import count, figure, percent

_SPARED = ("dimm", "drive", "switch_optic", "node_optic", "fibre", "copper", "in_band_cable")


def bom_for(site: Site, catalog: Catalog) -> Bom:
    host = site.host
    overrides = {override.row: override for override in host.overrides}
    chips = {pool.demand.key: pool.chip.id for pool in site.pools}

    def priced(plain: BomRow) -> BomRow:
        chip = chips.get(owner_of(plain.id, chips) or "")
        price = listed_price(plain, chip, host.currency, catalog)
        discount = price.discount if price and price.discount is not None else host.discount
        unit_price = price.unit_price if price else None
        is_as_it_was = (unit_price, discount) == (plain.unit_price, plain.discount)
        return plain if is_as_it_was else replace(plain, unit_price=unit_price, discount=discount)

    def finished(plain: BomRow) -> BomRow:
        return _changed(priced(plain), overrides.get(plain.id), priced)

    rows = [finished(each) for each in _sized_rows(site, catalog)]
    spares = [_spare(each, host.spares) for each in rows if each.kind in _SPARED and each.quantity and host.spares]
    rows += [_changed(spare, overrides.get(spare.id), priced) for spare in spares]
    for number, extra in enumerate(host.extra_rows, 1):
        own = _with_own_price(priced(_extra(extra, number, site, catalog)), extra)
        rows.append(_changed(own, overrides.get(own.id), priced))
    return Bom(tuple(map(_totalled, rows)), host.currency)


def _sized_rows(site: Site, catalog: Catalog) -> Iterator[BomRow]:
    for hosted in site.workloads:
        # A row with no link of its own can be confirmed in the server's guide or the fabric's reference design.
        rows = [_confirmed_at(each, hosted.pool.server.link) for each in machine_rows(hosted.pool, catalog)]
        rows += [_confirmed_at(each, SOURCE if hosted.network.fabric else None) for each in hosted.network.rows]
        yield from (of_workload(each, hosted.pool.demand.key, hosted.pool.demand.title) for each in rows)
    group = "Management and site"
    if site.management_servers:
        reason = "Provisioning, scheduling and login, as in NVIDIA's reference designs from four nodes up."
        yield row(group, "management_node", site.management_servers, reason, None, "Management server, dual-socket")
    for program in site.stack.programs:
        if program.kind == "management":
            node = row(group, "management_node", program.min_nodes, "Takes nothing from the GPU machines.", program)
            form = "server" if program.physical else "VM"
            yield replace(node, description=f"{program.name}: {form} with {resources(program)}")
    for pool in site.pools:
        if pool.demand.workload == "training" and pool.machines > 1:
            storage = site.storage(pool)
            read, write = (storage.units * each for each in (storage.read_gb_s_per_unit, storage.write_gb_s_per_unit))
            specification = f"Shared storage, {figure(read)} GB/s read and {figure(write)} GB/s write"
            yield row(group, "storage", 1, "Its capacity, racks and power depend on the data.", None, specification)
    if site.machines > 1 and (racks := sum(each.count for each in site.racks if not each.contents[0].is_a_rack)):
        specification = f"{site.host.rack_units}U rack with power distribution for {figure(site.host.rack_kw)} kW"
        yield row(group, "rack", racks, "Leave it out where the site has racks.", None, specification)
    for program in site.stack.programs:
        yield from _licence_rows(program, site)


def gpus_billed(pool: Pool, bom: Bom) -> int:
    """The GPUs that the bill orders for these machines, after the user's changes to its servers or cards."""
    rows = [each for each in bom.rows if each.id.startswith((f"{pool.demand.key}/server/", f"{pool.demand.key}/gpu/"))]
    kind = "gpu" if pool.takes_cards and pool.most_gpus else "server"
    counted = next((each for each in rows if each.kind == kind and each.sized_quantity), None)
    return pool.gpus_fitted * counted.quantity // (counted.sized_quantity or 1) if counted else pool.gpus_fitted


def _confirmed_at(of: BomRow, link: str | None) -> BomRow:
    return replace(of, link=link, link_kind="confirm here") if link and of.quantity and not of.link else of


def comes_with(program: Software, pool: Pool) -> bool:
    return not {pool.chip.id, pool.server.id}.isdisjoint(split_names(program.included_with))


def runs_on(program: Software, pool: Pool) -> bool:
    vendor = pool.chip.vendor.lower()
    return not (program.chip_vendor and vendor) or program.chip_vendor.lower() == vendor


def _licences(program: Software, pool: Pool) -> int:
    sockets, cores = pool.server.sockets or USUAL_SOCKETS, round_up(pool.cpus.amount or pool.budgets.cores)
    return licences(program, machines=pool.machines_fitted, gpus=pool.gpus_fitted, sockets=sockets, cores=cores)


def _licence_rows(program: Software, site: Site) -> Iterator[BomRow]:
    pools = [pool for pool in site.pools if runs_on(program, pool)]
    if program.metric is None or not pools:
        return
    brought = f" {site.stack.brought_by[program.id].name} needs it." if program.id in site.stack.brought_by else ""
    if program.metric == "unknown":
        reason = f"The vendor's licence metric is not known, so ask for a quote for {count(site.machines, 'machine')}."
        yield row("Licences", "licence", 1, reason + brought, program)
        return
    if free := sum(_licences(program, pool) for pool in pools if comes_with(program, pool)):
        yield inside("Licences", "licence", free, program.name, "Comes with the GPU, so it is not charged again.")
    charged = sum(_licences(program, pool) for pool in pools if not comes_with(program, pool))
    if charged and program.metric != "included":
        words = METRIC_WORDS[program.metric]
        yield row("Licences", "licence", charged, f"{words[0].upper()}{words[1:]}.{brought}", program)


def _spare(of: BomRow, share: float) -> BomRow:
    """It follows its row's quantity, code and price."""
    quantity = round_up(share * of.quantity)
    group = of.group.lower() if of.group.rpartition(" ")[0] in ("Serving", "Training") else of.group  # else a name
    return replace(
        of,
        id=f"spare/{of.id}",
        group="Spares",
        kind="spare",
        quantity=quantity,
        sized_quantity=quantity,
        reason=f"{percent(share)} of {of.quantity:,} in the {group}, rounded up.",
        spare_of=of.id,
    )


def _extra(extra: ExtraRow, number: int, site: Site, catalog: Catalog) -> BomRow:
    gpus = sum(pool.gpus_fitted for pool in site.pools)
    machines = sum(pool.machines_fitted for pool in site.pools)
    times, noun = {"machine": (machines, "machine"), "gpu": (gpus, "GPU"), "rack": (site.rack_count, "rack")}.get(
        extra.per, (1, "")
    )
    plain = BomRow(
        id=f"own/{number}",
        group="Added rows",
        kind="own",
        description=extra.description,
        quantity=extra.quantity * times,
        reason=f"{extra.quantity:,} a {noun} × {count(times, noun)}." if noun else "As stated.",
        code=extra.code,
        code_kind=extra.code and "P/N",
    )
    wanted = (extra.code or "").lower()
    known = (part for part in catalog.parts.values() if wanted in (part.id.lower(), (part.code or part.id).lower()))
    return with_product(plain, part) if wanted and (part := next(known, None)) else plain


def listed_price(of: BomRow, chip: str | None, currency: str, catalog: Catalog) -> Price | None:
    """By id or by code, and a card with no code by its chip; a price for this chip comes before one for any."""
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
    """To the cent, halves up, as a spreadsheet's ROUND does."""
    if of.unit_price is None or not of.quantity:
        return of
    with localcontext(prec=80):
        exact = of.quantity * Decimal(str(of.unit_price)) * (1 - Decimal(str(of.discount)))
        return replace(of, total=float(exact.quantize(Decimal("0.01"), ROUND_HALF_UP)))
