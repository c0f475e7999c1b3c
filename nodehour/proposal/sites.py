"""The proposal's section for a deal at several sites."""

from collections.abc import Iterator
from typing import NamedTuple

from nodehour.cost.order import Order
from nodehour.proposal.blocks import Block, Cell, Column, Heading, Paragraph, Table
from nodehour.text import units
from nodehour.workload import Footprint, SiteLoss


class SiteFigures(NamedTuple):
    name: str
    gpus: int  # proposed
    machines: int
    footprint: Footprint | None  # None where the deal has no host
    loss: SiteLoss
    stands_by: bool


def site_figures(order: Order) -> list[SiteFigures]:
    """Returns each site's figures. A deal with one site has none."""
    is_standby = order.estate.inputs is not None and order.estate.inputs.mode == "standby"
    return [
        SiteFigures(
            name=loss.site,
            gpus=sum(lot.gpus for lot in order.lots if lot.group.request.site == site.place),
            machines=site.machines,
            footprint=site.footprint if order.bill else None,
            loss=loss,
            stands_by=is_standby and site is not order.estate.sites[0],
        )
        for site, loss in zip(order.estate.sites, order.losses, strict=False)
    ]


def sites_section(sites: list[SiteFigures]) -> Iterator[Block]:
    if not sites:
        return
    yield Heading("The sites")
    columns = (
        Column("Site", 1.2),
        Column("GPUs", 0.6, True),
        Column("Machines", 0.8, True),
        Column("What a loss leaves", 3),
    )
    yield Table(
        columns,
        [
            (
                Cell(each.name, _racks(each.footprint), True),
                Cell(f"{each.gpus:,}"),
                Cell(f"{each.machines:,}"),
                Cell(str(each.loss)),
            )
            for each in sites
        ],
    )
    asked = f"{units.percent(sites[0].loss.surviving_share, 3)} of the peak must survive the loss of any one site."
    standing_by = [each.name for each in sites if each.stands_by]
    mode = "The sites are active-active, and split the demand evenly."
    if standing_by:
        mode = f"{sites[0].name} carries the demand, with {units.listed(standing_by)} on standby."
    yield Paragraph(f"{mode} {asked} Moving traffic and copying data between sites are not included.", "quiet")


def _racks(footprint: Footprint | None) -> str:
    return f"{units.count(footprint.racks, 'rack')}, {power_in_words(footprint)}" if footprint else ""


def power_in_words(footprint: Footprint) -> str:
    return f"{'about ' * footprint.is_estimated}{units.figure(footprint.kw, 3)} kW"
