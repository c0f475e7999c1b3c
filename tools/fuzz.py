"""Fuzz one reader with atheris: `python -m tools.fuzz READER [FOLDER...] [-max_total_time=SECONDS]`.

Files in the folders are further seeds. A fault is any error but InputError, a result that holds a NaN or an infinity,
or an input that takes over 20 seconds. Each kind of fault is saved once, and the run goes on.
"""

import argparse
import json
import re
import sys
import tempfile
import traceback
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["nodehour"]):
    from nodehour import InputError
    from tools.readers import READERS

# Bytes changed at random seldom leave a file that parses, so half of the changes swap one value for one of these.
_VALUES = (
    *(
        "0",
        "-1",
        "1",
        "2",
        "3",
        "0.5",
        "7",
        "1024",
        "4194304",
        "99999999",
        "1e-320",
        "1e15",
        "1e308",
        "1e999",
        "9" * 400,
    ),
    *("NaN", "Infinity", "null", "true", "[]", "{}", "[[]]", '""', '"x"', '"\\ud800"', '"re:(a*)*$"', '"*"', ""),
    *("$5", "€1.500", "40%", "1,500", "n/a", "Total", "04/01/2027", "31 Dec 9999", "fp4", "l4", "²", "٣"),
    *("POA", "$2/mo", "8x H100", "spot", "monthly", "3 years", "GPU", "Price", "25:61", "9999-12-31 23:59+14:00"),
)
_VALUE = re.compile(rb'"[^"\n]*"(?P<is_key>\s*:)?|(?<![^\s,:;\[])[\w.+/-]+')


def mutated(content: bytes, most: int, seed: int) -> bytes:
    values = [found for found in _VALUE.finditer(content) if not found["is_key"]]
    if seed % 2 or not values:
        return atheris.Mutate(content, most)
    rest, place = divmod(seed // 2, len(values))
    start, end = values[place].span()
    return (content[:start] + _VALUES[rest % len(_VALUES)].encode() + content[end:])[:most]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reader", choices=READERS)
    parser.add_argument("folders", nargs="*")
    given, flags = parser.parse_known_args()
    reader, work = READERS[given.reader], Path(tempfile.mkdtemp(prefix="nodehour-fuzz-"))
    (corpus := work / "corpus").mkdir()
    (corpus / "sample").write_bytes(reader.sample(2))
    reader.read(reader.sample(2))  # loads the catalogue before the clock starts

    def try_one(content: bytes) -> None:
        try:
            json.dumps(reader.read(content), allow_nan=False, default=str)
        except InputError:
            pass
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            saved = work / f"{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}"
            if not saved.exists():
                saved.write_bytes(content)
                print(f"FAULT {saved}: {error!r:.200}", file=sys.stderr)

    usual = ["-max_total_time=120", "-timeout=20", f"-artifact_prefix={work}/", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], *usual, *flags, str(corpus), *given.folders], try_one, custom_mutator=mutated)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
