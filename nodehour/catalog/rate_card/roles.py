"""Works out what each column of a price list holds, from its heading and, where that leaves doubt, from its cells."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from nodehour.catalog.cells import column_name, is_known
from nodehour.catalog.columns import Column, examples_of, is_aside, is_discount, may_change_price
from nodehour.catalog.commitment import Commitment, read_commitment, spaced_words
from nodehour.catalog.grid import Choices
from nodehour.catalog.rate_card.wording import HOUR, PRICE_WORDS, Meaning, read_wording
from nodehour.scenario.spelling import SWITCH_WORDS
from nodehour.text.dates import order_shown, read_date
from nodehour.text.numerals import CURRENCY_SIGNS

PRICE = "price"
_GPU = "(gpus?|accelerators?|chips?|cards?)"
_LENGTH_UNIT = "( in)?( (days|weeks|months?|mos?|years|yrs))?"
# The headings of each role, as `spaced_words` gives them.
_ROLES = {
    "chip": f"(?!gpus$)({_GPU}|hardware)( (type|model|name|id))?|model",
    "gpus": f"(instance |total )?(gpus|accelerators|chips|cards)( (per|a))? (node|instance|server|machine|vm)|"
    f"(instance|node) gpus|{_GPU} (count|qty|"
    f"quantity|num|number)|(n|num|no|number|count)( of)? ?{_GPU}|gpus|count|qty|quantity",
    "gpu memory": f"(total )?({_GPU} ?(memory|mem|ram|vram|info)|vram|hbm|memory|(mem|ram|gb)(?=(per )?gpu))"
    f"( ((per )?{_GPU}|size|total|in|gb|gib|mb|mib))*",
    "form": "form( factor)?|interface|interconnect|variant",
    "instance": "(instance|machine|vm|server|node)( (type|name|size|family))?|(arm )?sku( name)?|shape|flavou?r|size",
    "description": "name|description|item|product( name)?|service|offering|config(uration)?",
    "term": "((min|minimum) )?((term|commit(ment)?|contract|reservation|lease)( (term|length|period|duration))?|"
    f"duration){_LENGTH_UNIT}|months|years|weeks",
    "kind": "kind|((price|pricing|rate|billing|purchase|offer|contract|commitment|term|capacity) )?(type|model|option)|"
    "plan|tier|market|offer|pricing|lifecycle",
    "unit": "((price|pricing|billing|rate) )?(unit|period|basis|cycle|interval|frequency)|billing|billed|per|uom|"
    "unit of measure",
    "currency": "((price|billing) )?(currency|ccy|cur|curr)( code)?",
    "region": "(arm )?region( (name|code))?|(geo)?location|data ?cent(er|re)|dc|site|country",
    "zone": "(availability )?zone|az",
    "provider": "(cloud )?provider|cloud|supplier|vendor|seller",
    "date": "as of|(price |quote |effective )?date|(last )?updated|valid from",
}
_SHOWN_AS = {"description": "instance", "zone": "region"}
_FOR_ONE = [f"per {per}-{period}" for period in ("hour", "month") for per in ("GPU", "instance")]
TARGETS = (
    *(f"{kind}price {each}" for kind in ("", "on-demand ", "spot ", "1y ", "3y ") for each in _FOR_ONE),
    *("chip", "gpus", "gpu memory", "form", "instance", "kind", "term", "term in months", "unit", "currency"),
    *("discount", "discount %", "region", "provider", "date"),
)
_AMOUNT = re.compile(
    r"(?i)(?:from )?(?:[a-z]{0,3}[$€£¥₹₩]|[a-z]{3} )? ?-?[.,]?\d[\d.,' ]*(?:e-?\d+)?(?:k?$|[-$€£¥₹₩*/]|[a-z]{3}\b)"
)
_MAKERS = {"nvidia", "amd", "intel"}

NamesChip = Callable[[str], bool]


@dataclass
class ColumnRoles:
    """The columns of one table, by their places from 0."""

    headings: Sequence[str]  # as they are read, after the user's choices
    places: dict[str, int] = field(default_factory=dict)  # by role
    prices: dict[int, Meaning] = field(default_factory=dict)
    price_chips: dict[int, str] = field(default_factory=dict)  # where each chip has a column of its own
    switches: dict[int, Commitment] = field(default_factory=dict)  # a column such as "Spot" that holds yes or no
    columns: list[Column] = field(default_factory=list)

    @cached_property
    def is_skypilot(self) -> bool:
        return {"acceleratorname", "acceleratorcount"} <= {column_name(each).replace("_", "") for each in self.headings}


def is_amount(cell: str) -> bool:
    """Returns whether the cell holds a number or a price, and not a heading such as "12 months"."""
    return bool(_AMOUNT.match(cell)) and not any(read_wording(cell).meaning.commitment) if len(cell) < 100 else False


@lru_cache(maxsize=4_096)
def role_of(heading: str) -> str:
    """Returns the role that the heading alone suggests, or "" for none."""
    words = spaced_words(heading.replace("#", " num ").replace("GiB", "gib").replace("MiB", "mib"))
    if role := next(
        (role for role, pattern in _ROLES.items() if re.fullmatch(_unspaced(pattern), _unspaced(words))), ""
    ):
        return role
    wording = read_wording(heading)
    if wording.names_a_price and not wording.unknown:
        return PRICE
    return "discount" if is_discount(words.split()) else ""


def _unspaced(text: str) -> str:
    """Returns the text without spaces, because ACCELERATORCOUNT does not show where its words part."""
    return re.sub(r" \??", "", text)


def find_roles(
    header: Sequence[str], rows: Sequence[Sequence[str]], choices: Choices, names_chip: NamesChip
) -> ColumnRoles:
    chosen = [choices.for_heading(heading) for heading in header]
    headings = [heading if choice is None else choice for heading, choice in zip(header, chosen, strict=True)]
    cells = [[row[place] for row in rows if place < len(row)] for place in range(len(header))]
    filled = [{cell for cell in column if is_known(cell)} for column in cells]
    by_hand = {place for place, choice in enumerate(chosen) if choice is not None}
    table = ColumnRoles(headings)
    roles = [
        role_of(heading) if place in by_hand else _role_by_cells(heading, filled[place], headings, names_chip)
        for place, heading in enumerate(headings)
    ]
    _find_chips(table, roles, filled, by_hand, names_chip)
    if PRICE not in roles:  # the one column that speaks of a price is it, whatever else its heading says
        loose = [place for place, role in enumerate(roles) if not role and _may_be_the_price(headings[place])]
        if len(loose) == 1:
            roles[loose[0]] = PRICE
    for place in sorted(range(len(roles)), key=lambda place: (place not in by_hand, headings[place] != roles[place])):
        if roles[place] == PRICE:
            own = read_wording(header[place]).meaning if place in by_hand else Meaning()
            table.prices[place] = read_wording(headings[place]).meaning.over(own)
        elif roles[place] == "switch":
            table.switches[place] = read_wording(headings[place]).meaning.commitment
        elif roles[place]:
            table.places.setdefault(roles[place], place)
    harmless = _drop_repeated_prices(table, by_hand)
    lacks_count = "gpus" not in table.places and not all(meaning.per for meaning in table.prices.values())
    for place, heading in enumerate(header):
        read_as = _read_as(table, place)
        is_risk = roles[place] in (PRICE, "discount", "term", "kind", "unit", "gpus") and bool(filled[place])
        is_risk |= lacks_count and _looks_like_counts(heading, filled[place])
        is_risk = (is_risk or may_change_price(heading, filled[place])) and place not in harmless
        if heading or filled[place]:
            is_left_out = chosen[place] == ""
            may_change = is_risk and not read_as and not is_left_out
            table.columns.append(Column(heading, read_as, examples_of(cells[place]), may_change, is_left_out))
    return table


def _role_by_cells(heading: str, cells: Collection[str], headings: Sequence[str], names_chip: NamesChip) -> str:
    role, words = role_of(heading), spaced_words(heading)
    if not cells or words in ("kind", "term", "chip", "currency", "provider", "as of") or is_own_heading(heading):
        return role
    are_counts = all(re.fullmatch(r"(?i)x? ?[\d.]+ ?(x|×|gpus?)?", cell) for cell in cells)
    if role == "chip" and are_counts and not any(map(names_chip, cells)):
        return "gpus"
    if role == "gpus" and any(names_chip(cell) and not cell.isdecimal() for cell in cells):
        return "chip"
    if role == PRICE and all(cell.lower() in SWITCH_WORDS for cell in cells) and read_commitment(heading):
        return "switch"
    if role == PRICE and any(map(is_amount, cells)) and not all(cell.endswith("%") for cell in cells):
        return role
    if role == "unit" and not any(read_wording(cell).unknown for cell in cells):
        return role
    if role in ("kind", "unit", PRICE, "chip") and any(map(read_commitment, cells)):
        return "kind"
    if role in ("kind", "unit") or (role == PRICE and all(cell.endswith("%") for cell in cells)):
        return ""
    if role == "gpu memory" and words.startswith("memory") and any("cpu" in each.lower() for each in headings):
        return ""  # the machine's
    if role == "provider" and all(cell.lower() in _MAKERS for cell in cells):
        return ""
    if role == "date" and not _are_dates(cells):
        return ""
    if role or is_aside(heading):
        return role
    if all(cell.upper() in CURRENCY_SIGNS for cell in cells):
        return "currency"
    return "kind" if all((found := read_commitment(cell)) and found.kind for cell in cells) else ""


def _find_chips(
    table: ColumnRoles, roles: list[str], filled: Sequence[set[str]], by_hand: set[int], names_chip: NamesChip
) -> None:
    """Gives the role of chip to the column that names most chips, or a price to each column that is headed by one."""
    if "chip" not in roles:
        table.price_chips = {place: each for place, each in enumerate(table.headings) if names_chip(each)}
    for place in table.price_chips:
        roles[place] = PRICE
    open_to_it = ("chip", "instance", "description", "")
    places = [
        place for place, role in enumerate(roles) if role == "chip" or (role in open_to_it and place not in by_hand)
    ]

    def rank(place: int) -> tuple[bool, bool, int, bool]:
        named, is_headed = sum(map(names_chip, filled[place])), roles[place] == "chip"
        return place in by_hand, is_headed and named > 0, named, is_headed

    best = max(places, key=rank, default=None)
    if best is not None and any(rank(best)):
        roles[:] = ["chip" if place == best else "" if role == "chip" else role for place, role in enumerate(roles)]


def _drop_repeated_prices(table: ColumnRoles, by_hand: set[int]) -> set[int]:
    """Returns the places of the spare columns, having kept the best of those that price the same thing."""
    has_own = any(is_own_heading(table.headings[place]) for place in table.prices)
    unsigned = {meaning.commitment for meaning in table.prices.values() if not meaning.currency}
    alike = defaultdict(list)
    for place, meaning in table.prices.items():
        period = None if has_own or any(meaning.commitment) else meaning.recurring or meaning.period or HOUR
        currency, chip = meaning.commitment not in unsigned and meaning.currency, table.price_chips.get(place)
        alike[meaning.commitment, period, currency, meaning.region, meaning.provider, chip].append(place)

    def rank(place: int) -> tuple[bool, ...]:
        meaning, is_own = table.prices[place], is_own_heading(table.headings[place])
        return (
            place in by_hand,
            meaning.is_net,
            is_own,
            not meaning.is_second_best,
            meaning.per == "gpu",
            meaning.period == HOUR,
        )

    spare = set()
    for places in alike.values():
        best, *others = sorted(places, key=rank, reverse=True)
        spare |= {place for place in others if rank(place) < rank(best)}
        for place in others:
            del table.prices[place]
    is_net = bool(table.prices) and all(meaning.is_net for meaning in table.prices.values())
    if is_net and "discount" in table.places and table.places["discount"] not in by_hand:
        spare.add(table.places.pop("discount"))
    return spare


def _read_as(table: ColumnRoles, place: int) -> str:
    if meaning := table.prices.get(place):
        kind, term = meaning.commitment
        period = meaning.period or meaning.recurring
        each = {1: "hour", 24: "day", 168: "week", 730: "month", 8_760: "year"}.get(int(period.hours)) if period else ""
        is_for_instance = meaning.per == "instance" or (
            not meaning.per and "gpus" in table.places and "unit" not in table.places
        )
        per = "-".join(filter(None, ("instance" if is_for_instance else meaning.per and "GPU", each)))
        words = (term or (kind or "").replace("_", "-"), "price", per and f"per {per}")
        return " ".join(filter(None, words))
    roles = [_SHOWN_AS.get(role, role) for role, at in table.places.items() if at == place]
    if roles and not any(_SHOWN_AS.get(role) in table.places for role, at in table.places.items() if at == place):
        return roles[0]
    return "kind" if place in table.switches else ""


def _looks_like_counts(heading: str, cells: set[str]) -> bool:
    is_of_another = is_aside(heading) or re.search(r"(?i)\bmin|cpu|core|ram|mem|stock|[gt]i?b\b|#$|^no\b", heading)
    return bool(cells - {"1"}) and cells <= {"1", "2", "4", "8", "16"} and not is_of_another


def is_own_heading(heading: str) -> bool:
    """Returns whether this is the heading of Nodehour's own rate card."""
    return column_name(heading) == "per_gpu_hour"


def _may_be_the_price(heading: str) -> bool:
    words = spaced_words(heading).split()
    is_priced = bool(PRICE_WORDS.intersection(words) or read_wording(heading).meaning.currency)
    return (
        is_priced
        and not is_aside(heading)
        and not re.search(r"(?i)cpu|core|[gt]i?b\b|token|purchase|buy|cent|pence|000|\bk\b", heading)
    )


def _are_dates(cells: Collection[str]) -> bool:
    order = order_shown(cells)
    try:
        return all(read_date(cell, order) for cell in cells)
    except ValueError:
        return False
