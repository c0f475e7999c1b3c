"""What every reverse question returns."""

from dataclasses import dataclass

from nodehour.result.summary import Line


@dataclass(frozen=True)
class Answer:
    question: str
    text: str
    lines: tuple[Line, ...] = ()
