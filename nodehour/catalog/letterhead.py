"""The reseller's name and logo. A logo is redrawn as a plain PNG, and never enters a scenario or a link."""

import io
import re
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from nodehour.errors import InputError, check_size
from nodehour.text.saved import saved_text

MAX_LOGO_BYTES = 2_000_000
MAX_DRAWING_SECONDS = 15
_MAX_PIXELS = 25_000_000
_DRAWN_WITHIN = (900, 300)
_ACCEPTED = "accepted: a PNG, JPEG or SVG image"
_EMBEDDED = ("#", "data:image/png", "data:image/jpeg")
_OUTSIDE = re.compile(r"@import|url\((?![\s'\"]*+#)", re.IGNORECASE)
_DRAW_SVG = Path(__file__).with_name("draw_svg.py")


@dataclass(frozen=True)
class Letterhead:
    name: str | None = None
    logo_png: bytes | None = field(default=None, repr=False)


def read_logo(content: bytes, name: str) -> bytes:
    from PIL import Image, ImageOps  # slow to import, and most sizing has no logo

    check_size(content, name, MAX_LOGO_BYTES)
    text = ""
    with suppress(InputError):  # a PNG or a JPEG is not text
        text = saved_text(content, name).lstrip()
    if text.startswith("<"):
        content = _drawn_svg(text, name)
    too_large = InputError(name, f"it has too many pixels; accepted: up to {_MAX_PIXELS:,}")
    try:
        with Image.open(io.BytesIO(content), formats=("PNG", "JPEG")) as image:
            fits = image.width * image.height <= _MAX_PIXELS
            logo = image.convert("RGBA") if fits else None
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError):
        raise InputError(name, f"this image cannot be read; {_ACCEPTED}") from None
    if logo is None:
        raise too_large
    with suppress(Exception):  # damaged EXIF fails in many ways, and the picture is whole without it
        ImageOps.exif_transpose(logo, in_place=True)
    logo.thumbnail(_DRAWN_WITHIN)
    logo.info.clear()
    logo.save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def _drawn_svg(text: str, name: str) -> bytes:
    import subprocess
    import tempfile

    from defusedxml import ElementTree

    try:
        root = ElementTree.fromstring(text)
    except (ValueError, LookupError, ElementTree.ParseError):
        raise InputError(name, f"this is not plain SVG, without entities; {_ACCEPTED}") from None
    for element in root.iter():
        targets = [value.strip() for key, value in element.attrib.items() if key.endswith("href")]
        styles = " ".join([*element.attrib.values(), element.text or ""])
        if _OUTSIDE.search(styles) or not all(target.startswith(_EMBEDDED) for target in targets):
            raise InputError(name, "it refers to another file or address; accepted: an SVG that is complete in itself")
    try:
        with tempfile.TemporaryDirectory() as nothing_to_read:
            drawing = subprocess.run(
                [sys.executable, "-P", _DRAW_SVG],
                input=text.encode(),
                capture_output=True,
                cwd=nothing_to_read,
                timeout=MAX_DRAWING_SECONDS,
            )
    except subprocess.TimeoutExpired:
        raise InputError(name, f"this SVG takes over {MAX_DRAWING_SECONDS} s to draw; save it as a PNG") from None
    if drawing.returncode:
        raise InputError(name, f"this SVG cannot be drawn; {_ACCEPTED}")
    return drawing.stdout
