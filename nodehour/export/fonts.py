"""The fonts that a PDF can use on this computer, and the characters that none of them has."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import typst

# The first three share their metrics with the font that charts are measured in. The last comes inside Typst.
_FAMILIES = ("Arial", "Liberation Sans", "Helvetica", "Noto Sans", "DejaVu Sans", "Libertinus Serif")


@cache
def installed_fonts() -> "typst.Fonts":
    import typst

    return typst.Fonts()


def text_family() -> str:
    installed = set(installed_fonts().families())
    return next(family for family in _FAMILIES if family in installed)


def missing_font_warning(text: str) -> str | None:
    missing = [each for each in sorted(set(text)) if not (each.isascii() or _is_drawn(each, installed_fonts()))]
    if not missing:
        return None
    codes = ", ".join(f"U+{ord(character):04X}" for character in missing[:8])
    more = f" and {len(missing) - 8} more" if len(missing) > 8 else ""
    return (
        f"A font is missing for {codes}{more}, so the PDF shows boxes in their place. "
        "Install one that has them, such as Noto, and restart Nodehour."
    )


@lru_cache(maxsize=4_096)
def _is_drawn(character: str, fonts: "typst.Fonts") -> bool:
    """Returns whether some font has the character. Typst refuses to put one that it cannot draw in an archival PDF.

    fontTools cannot tell, because the fonts that come inside Typst have no files.
    """
    import typst

    probe = typst.Compiler(b"#sys.inputs.character", font_paths=fonts, sys_inputs={"character": character})
    try:
        probe.compile(format="pdf", pdf_standards=["a-2b"], timestamp=0)
    except typst.TypstError:
        return False
    return True
