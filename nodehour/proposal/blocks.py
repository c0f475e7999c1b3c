"""The pieces that a proposal is laid out in. The page, the PDF and the Word file each know how to draw them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from nodehour.proposal.machines import DrawnMachine
from nodehour.result.summary import State


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1
    starts_page: bool = False


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: Literal["lead", "plain", "strong", "quiet", "code"] = "plain"


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    beneath: str = ""


@dataclass(frozen=True)
class Figures:
    items: Sequence[Figure]


@dataclass(frozen=True)
class Callout:
    state: State
    label: str  # says in a word what the colour does
    text: str


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""  # in small type, beneath
    is_strong: bool = False
    link: str | None = None
    link_name: str | None = None


@dataclass(frozen=True)
class Column:
    title: str
    width: float  # against the others'
    holds_numbers: bool = False


@dataclass(frozen=True)
class Table:
    """A row of one cell is the title of the rows below it."""

    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    is_dense: bool = False


@dataclass(frozen=True)
class PictureRow:
    title: str
    caption: str
    machines: Sequence[DrawnMachine]
    more: str  # for the machines that are not drawn


@dataclass(frozen=True)
class Picture:
    rows: Sequence[PictureRow]

    @property
    def in_words(self) -> str:
        return " ".join(f"{row.title}: {row.caption}." for row in self.rows)


@dataclass(frozen=True)
class ChartsOf:
    """The place for one sheet's charts."""

    sheet: str


Block = Heading | Paragraph | Figures | Callout | Table | Picture | ChartsOf
