"""Making rows of the bill of materials."""

from dataclasses import replace

from nodehour.catalog.equipment import Listed
from nodehour.result.bill import BomRow
from nodehour.scenario.equipment import CODE_KINDS


def row(group: str, kind: str, quantity: int, reason: str, product: Listed | None, specification: str = "") -> BomRow:
    """Returns the row for a product of the catalogue, or where there is none, for its specification."""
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


def of_machines(plain: BomRow, key: str, title: str) -> BomRow:
    """Returns a row under the key and the title of the machines that it is for."""
    row_id = f"{key}/{plain.id.partition('/')[2]}"[:190].rstrip()
    return replace(plain, id=row_id, group=f"{title} {plain.group.split()[-1]}")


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
    """Returns the row for something that comes inside another, and is not to be ordered again."""
    return replace(row(group, kind, 0, reason, None, description), included=count)
