"""Text and JSON from bytes. The files are short, because a guess at their encoding is most often wrong."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodehour import InputError
from nodehour.text.saved import json_values, saved_text

WORDS = ("é", "ü", "Zoë", "€", "€2,50", "£60,000", "ÉÈÀÜÖÄ", "“Câble” – 25 °C")
FILES = ('{"customer":"%s"}', "name\n%s", "name;unit_price\r\n%s;2,50\r\n", "a,b\n" * 2_000 + "%s")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_a_few_accents_or_signs_read_back_as_they_were_written(encoding):
    texts = [file % word for file in FILES for word in WORDS]
    assert [saved_text(text.encode(encoding), "file") for text in texts] == texts


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\x1a\ufeff`")))
def test_any_text_in_utf_8_or_marked_utf_16_reads_back(text):
    assert [saved_text(text.encode(each), "file") for each in ("utf-8", "utf-8-sig", "utf-16")] == [text] * 3


def test_a_declared_encoding_does_not_outweigh_the_bytes():
    text = '<?xml version="1.0" encoding="windows-1252"?><svg>Zoë</svg>'
    assert saved_text(text.encode(), "logo.svg") == text


def test_values_one_after_another_are_read_past_comments_and_a_fault_keeps_its_place():
    text = '{"a": "é}{"}{"a": 2,}\n// again {\n[3] /* last */\n'
    assert list(json_values(text, "file")) == [{"a": "é}{"}, {"a": 2}, [3]]
    with pytest.raises(InputError, match="line 4, column 7"):
        list(json_values(text + '{"a": }', "file"))
