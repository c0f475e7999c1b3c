"""The fonts that a PDF can use on this computer, and the characters that none of them has."""

import json
import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import typst

# The first three share their metrics with the font that charts are measured in. The last comes inside Typst.
_FAMILIES = ("Arial", "Liberation Sans", "Helvetica", "Noto Sans", "DejaVu Sans", "Libertinus Serif")
_PROBE = b"#for character in json(bytes(sys.inputs.characters)) [#character ]"
_UNDRAWN = re.compile(r'the text `"(.+?)"` could not be displayed')


@cache
def installed_fonts() -> "typst.Fonts":
    import typst

    return typst.Fonts()


def text_family() -> str:
    installed = set(installed_fonts().families())
    return next(family for family in _FAMILIES if family in installed)


def missing_font_warning(text: str) -> str | None:
    characters = "".join(sorted({character for character in text if not character.isascii()}))
    missing = _missing(characters, installed_fonts()) if characters else ""
    if not missing:
        return None
    codes = ", ".join(f"U+{ord(character):04X}" for character in missing[:8])
    more = f" and {len(missing) - 8} more" if len(missing) > 8 else ""
    return (
        f"A font is missing for {codes}{more}, so the PDF shows boxes in their place. "
        "Install one that has them, such as Noto, and restart Nodehour."
    )


@lru_cache(maxsize=64)
def _missing(characters: str, fonts: "typst.Fonts") -> str:
    """Typst draws a box and says nothing, except in an archival PDF, where it names each character that it lacks."""
    import typst

    probe = typst.Compiler(_PROBE, font_paths=fonts, sys_inputs={"characters": json.dumps(list(characters))})
    try:
        probe.compile(format="pdf", pdf_standards=["a-2b"], timestamp=0)
    except typst.TypstError as error:
        named = " ".join(_UNDRAWN.findall(error.diagnostic))
        return "".join(each for each in characters if each in named or f"\\u{{{ord(each):x}}}" in named)
    return ""
