"""The catalogue's models and chips that a request names."""

import re
from collections.abc import Iterator

from nodehour.catalog import Catalog
from nodehour.catalog.model_names import ids_by_spoken_name
from nodehour.imports.pasted_request.mentions import NUMBER, Mention, Request, numbers_in

# With more to its name, as in "R1-Distill" or "8B-AWQ", it is another checkpoint than the catalogue's.
_NAME_ENDS = r"(?:-instruct|-it|-chat|-based?|-hf)?+(?![a-z\d]|\.\d|-\w| (?:distill|thinking|coder|lite|air)\b)"
_CHIP = (
    r"(?<![\w-])(?:(?!20[12]\d )(?P<count>{number})(?: ?x ?| )(?:nvidia |amd |intel )?)?"
    r"(?P<name>(?:{models})(?:'?s)?(?:[ -](?:sxm\d?|pcie|nvl(?:72)?|\d{{2,3}} ?gb))*)\b"
    r"(?! (?:motorway|road|paper))(?: gpus| cards)?(?P<multiplied> (?:each|per|nodes?|servers?|machines?|systems?)\b)?"
)
_MACHINES_OF = re.compile(r"(?:servers|nodes|machines|systems|racks)\b[ a-z,]{0,15}$|\d ?x ?$")
_MACHINE_COUNT = re.compile(rf"(?<![\w.,-])({NUMBER}) (?:servers|nodes|machines|systems),? (each with|with|of) $")


def _spelt_any_way(name: str) -> str:
    """Returns a pattern that finds "Qwen3 32B" as "qwen 3-32b" too."""
    return "[ -]?".join(map(re.escape, re.findall(r"[a-z]+|\d+(?:\.\d+)?", name.lower())))


def models(request: Request, catalog: Catalog) -> Iterator[Mention]:
    """Yields every checkpoint that a name may mean. The longest name wins."""
    ids_by_name = ids_by_spoken_name(catalog.models)
    for name in sorted(filter(re.compile(r"[\d ]").search, ids_by_name), key=len, reverse=True):
        if name[:3] in request.unread:
            for match in request.take(rf"(?<![a-z\d])(?:[\w-]{{1,40}}/)?{_spelt_any_way(name)}{_NAME_ENDS}"):
                yield from (Mention("model", model_id, *match.span()) for model_id in ids_by_name[name])


def chips(request: Request, catalog: Catalog) -> Iterator[Mention]:
    """Yields each chip, with its count unless that may be for one machine of an unknown number."""
    names = {
        re.sub(r"(?i) (?:sxm|pcie|nvl\d*|\d+ ?gb)\b", "", name)
        for chip in catalog.chips.values()
        for name in (chip.name, *chip.aliases.split("|"))
    }
    longest_first = sorted(filter(re.compile("[0-9 ]").search, names), key=len, reverse=True)
    known = "|".join(filter(None, map(_spelt_any_way, longest_first)))
    for match in request.take(_CHIP.format(number=NUMBER, models=known)):
        if chip := catalog.find_chip(re.sub(r"(?<=\d)'?s\b", "", match["name"])) or catalog.find_chip(match["name"]):
            exact = catalog.find_chip(match["name"])  # an L40S is no plural of L40
            yield Mention("chip", (exact or chip).id, *match.span("name"))
            if match["count"]:
                (count,) = numbers_in(match["count"], is_whole=True)
                machines, start = _machines_before(match, request)
                if 1 <= count * machines < 1e6 and not count % 1:
                    yield Mention("gpus", round(count * machines), start, match.end())


def _machines_before(match: re.Match[str], request: Request) -> tuple[float, int]:
    """Returns how many times a count of chips is meant, or 0 if that is unclear, and where the words for it start."""
    before = request.whole[: match.start()]
    machines = _MACHINE_COUNT.search(before, max(0, len(before) - 60))
    if machines and (machines[2] != "with" or match["multiplied"] == " each"):
        return numbers_in(machines[1], is_whole=True)[0], machines.start()
    return 0 if match["multiplied"] or _MACHINES_OF.search(before[-40:]) else 1, match.start()
