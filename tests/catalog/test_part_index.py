from hypothesis import given
from hypothesis import strategies as st

from nodehour.catalog.equipment import Part, Server
from nodehour.catalog.part_index import PartIndex
from tests.strategies import one_of

FITTING = (None, "ACME", "box|other", "other; Tall")
vendors = one_of(None, "Acme", "Other")
parts = st.fixed_dictionaries(
    {
        "kind": one_of("dimm", "nic"),
        "size": one_of(32, 64),
        "vendor": vendors,
        "own": st.booleans(),
        "code_kind": one_of("pn", "model"),
        "fits": one_of(*FITTING, "other", "|"),
    }
)


@given(st.lists(parts, max_size=20), one_of(1, 32, 33, 65))
def test_the_index_picks_what_a_pass_over_every_part_would(described, least):
    server = Server(id="box", name="Box", vendor="Acme", tags="tall", chips="l4", max_gpus=2)
    every = [Part(id=f"p{number}", name="Part", **each) for number, each in enumerate(described)]
    enough = [part for part in every if part.kind == "dimm" and part.fits in FITTING and part.size >= least]
    enough.sort(key=lambda part: (part.size, not part.own, part.vendor != "Acme", part.code_kind != "pn", part.id))
    assert PartIndex(every).at_least("dimm", least, server) is next(iter(enough), None)
