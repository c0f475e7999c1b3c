"""Finds the chip that a row prices, from its name and from the memory and the form in the cells beside it."""

import re
from collections.abc import Collection, Sequence

from nodehour.catalog.chip_names import ChipName, parse_chip_name, split_count
from nodehour.catalog.chips import Chip
from nodehour.catalog.rate_card.row import PriceRow
from nodehour.catalog.root import Catalog

_MIB_PER_GIB = 1_024
_MOST_GB = 4_096  # a bare number beyond this is in MiB


def counted_chip(cell: str, catalog: Catalog) -> tuple[int | None, str]:
    """Returns the count and the chip's name in a cell such as "8x H100"."""
    return (None, cell) if catalog.find_chip(cell) else split_count(cell)


def models_named_as_sxm(rows: Sequence[PriceRow]) -> set[str]:
    """Returns the models whose bare name means the PCIe card, as H100 does in a SkyPilot list that has H100-SXM too."""
    names = {row.cell("chip") for row in rows} if rows[0].table.is_skypilot else set()
    return {parsed.model for parsed in map(parse_chip_name, names) if parsed.form == "sxm"}


def chip_of(row: PriceRow, name: str, gpus: float, catalog: Catalog, named_as_sxm: Collection[str]) -> Chip | None:
    """Returns the chip, or None if the catalogue has none of that model with the memory that the row gives."""
    by_name, parsed = catalog.find_chip(name), parse_chip_name(name)
    if by_name and (by_name.checked == "user" or (name == by_name.id and "-" in name)):
        return by_name  # such a name leaves no variant open
    beside = parse_chip_name(f"{row.cell('form')} {row.instance}")
    usual_form = beside.form or ("pcie" if parsed.model in named_as_sxm else None)
    for memory_gb in _memory_readings(row, parsed, beside, gpus):
        for form in (parsed.form or usual_form, parsed.form):
            if chip := catalog.chips_by_model.find(ChipName(parsed.model, form, memory_gb)):
                return chip
    return by_name if parsed.memory_gb or not listed_memory_gb(row) else None


def listed_memory_gb(row: PriceRow) -> float | None:
    """Returns the figure in the row's column of GPU memory."""
    cell = re.sub(r"(?<=\d),(?=\d{3})", "", row.cell("gpu memory"))
    if in_gpu_info := re.search(r"SizeInMiB\W+(\d{1,9})", cell):
        return int(in_gpu_info[1]) / _MIB_PER_GIB if int(in_gpu_info[1]) >= _MIB_PER_GIB else None
    if re.fullmatch(r"\d{1,9}(\.\d+)?", cell):
        return float(cell) / (_MIB_PER_GIB if float(cell) > _MOST_GB else 1)
    return parse_chip_name(cell).memory_gb


def _memory_readings(row: PriceRow, parsed: ChipName, beside: ChipName, gpus: float) -> list[float | None]:
    """Returns the sizes that one GPU's memory may have, the likeliest first. None stands for any."""
    stated = parsed.memory_gb or listed_memory_gb(row)
    readings: list[float | None] = [stated, stated / gpus] if stated else []
    is_skypilot = row.table.is_skypilot  # whose GpuInfo is not always one GPU's
    if not stated or (is_skypilot and not parsed.memory_gb):
        if beside.memory_gb:
            readings.append(beside.memory_gb)
        # SkyPilot's A100 is the 40 GB card, and it calls the other A100-80GB.
        readings.append(40 if is_skypilot and parsed.model == "a100" else None)
    return readings
