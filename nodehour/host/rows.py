"""Making rows of the bill of materials."""

from collections.abc import Iterable
from dataclasses import replace

from nodehour.catalog.equipment import Listed
from nodehour.result.bill import BomRow
from nodehour.scenario.equipment import CODE_KINDS


def row(group: str, kind: str, quantity: int, reason: str, product: Listed | None, specification: str = "") -> BomRow:
    """For a product of the catalogue, or where there is none, for its specification."""
    name = product.id if product else specification
    plain = BomRow(
        id=f"{group.split()[0].lower()}/{kind}/{name}"[:190].rstrip(),
        group=group,
        kind=kind,
        description=specification,
        quantity=quantity,
        sized_quantity=quantity,
        reason=reason,
    )
    if product is None:
        return plain
    return replace(
        with_product(plain, product), description=product.full_name, reason=f"{reason} {product.note}".strip()
    )


def of_workload(plain: BomRow, key: str, title: str) -> BomRow:
    """A row of the serving or training machines, under the key and the name of the workload that they are for."""
    part, _, rest = plain.id.partition("/")
    row_id = plain.id if key == part else f"{key}/{rest}"[:190].rstrip()
    return replace(plain, id=row_id, group=f"{title} {plain.group.split()[-1]}")


def owner_of(row_id: str, sheet_keys: Iterable[str]) -> str | None:
    """The key of the workload whose machines a row or its spare is for. Shared machines count as their first's."""
    return next((key for key in sheet_keys if row_id.removeprefix("spare/").startswith(f"{key}/")), None)


def with_product(plain: BomRow, product: Listed) -> BomRow:
    return replace(
        plain,
        item=product.id,
        code=product.code,
        code_kind=product.code and CODE_KINDS[product.code_kind],
        feature_code=product.feature_code,
        verified=bool(product.code and product.verified),
        link=product.source_url or product.link,
        link_kind="source" if product.source_url else "confirm here" if product.link else None,
    )


def inside(group: str, kind: str, count: int, description: str, reason: str = "In the server.") -> BomRow:
    """What is not to be ordered again."""
    return replace(row(group, kind, 0, reason, None, description), included=count)
