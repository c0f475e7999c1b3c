"""Findings for a reader of a deal with many workloads, most of which find the same things."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from nodehour.result.summary import Finding

_MOST_ALIKE = 6


def said_briefly(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Yields the findings. Where many are of one kind, the first stands for them all."""
    listed = list(findings)
    alike, said = Counter((each.code, each.state) for each in listed), set()
    for each in listed:
        if alike[kind := (each.code, each.state)] <= _MOST_ALIKE:
            yield each
        elif kind not in said:
            said.add(kind)
            yield replace(each, text=f"{each.text} Likewise for {alike[kind] - 1:,} more.")
