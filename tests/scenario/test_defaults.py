from nodehour.scenario.engine import Engine


def test_other_defaults_are_not_stated_and_leave_the_original_as_it_was():
    engine = Engine(tp=2)
    filled = engine.with_defaults({"memory_utilisation": 0.5})
    assert (filled.tp, filled.memory_utilisation, filled.model_fields_set) == (2, 0.5, {"tp"})
    assert (engine.memory_utilisation, engine.model_fields_set) == (Engine().memory_utilisation, {"tp"})
