"""Logos that once stopped the server or raised another error than InputError."""

import io

import pytest
from PIL import Image

from nodehour import InputError
from nodehour.catalog import letterhead
from nodehour.catalog.letterhead import read_logo

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}">{}</svg>'
BOX = '<rect width="120" height="40" filter="url(#f)"/>'


def test_an_svg_that_aborts_the_renderer_is_refused():
    with pytest.raises(InputError, match="cannot be drawn"):
        read_logo(SVG.format(0.001, 1e9, BOX).encode(), "logo.svg")


def test_an_svg_that_would_take_minutes_is_given_up(monkeypatch):
    monkeypatch.setattr(letterhead, "MAX_DRAWING_SECONDS", 1)
    slow = '<filter id="f"><feMorphology radius="50" operator="dilate"/></filter>'
    with pytest.raises(InputError, match="takes over 1 s to draw"):
        read_logo(SVG.format(120, 40, slow + BOX).encode(), "logo.svg")


@pytest.mark.parametrize(
    "resolution", [b"\x05\0\x01\0\0\0\0\0\0\0", b"\x02\0\x02\0\0\0a\0\0\0"], ids=["number", "text"]
)
def test_a_photo_is_turned_upright_even_if_its_exif_is_damaged(resolution):
    quarter_turn = b"\x12\x01\x03\0\x01\0\0\0\x06\0\0\0"
    exif = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + quarter_turn + b"\x1a\x01" + resolution + b"\0\0\0\0"
    Image.new("RGB", (50, 20)).save(photo := io.BytesIO(), "JPEG", exif=exif)
    assert Image.open(io.BytesIO(read_logo(photo.getvalue(), "logo.jpg"))).size == (20, 50)
