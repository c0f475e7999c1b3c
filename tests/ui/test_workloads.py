"""Several serving workloads on the pages."""

from tests.ui.driving import figures, open_page, run, stated, text_of, type_in, widget

CHAT = {"model": "meta-llama/Llama-3.1-70B-Instruct", "chip": "h200", "users": 100}
CODE = {"name": "Code", "parameters": 8e9, "chip": "h200", "users": 20}
MAIL = {"name": "Mail", "parameters": 8e9, "chip": "l40s", "users": 5}


def from_menu(app, menu, button=None):
    keys = (f"workloads/{menu}/{app.session_state.draft.generation}", "menu/Menu", f"section/{menu}")
    for key in keys:
        app.session_state[key] = True
    run(app)
    for key in keys:
        app.session_state[key] = True
    return run(widget(app.button, button).click()) if button else app


def test_a_workload_is_added_named_changed_and_removed_and_comes_back():
    app = open_page("serving", {"serving": CHAT})
    alone = figures(app)
    from_menu(app, "Add a workload", "Add a copy")
    type_in(app, "Users at once", "2000")
    type_in(from_menu(app, "Edit"), "Name", "$Code$ *x*")
    run(widget(app.toggle, "Share machines").set_value(True))
    both = {"version": 1, "serving": [CHAT, CHAT | {"name": "$Code$ *x*", "users": 2000}], "share_machines": True}
    assert stated(app) == both
    second = figures(app)
    assert second != alone
    assert figures(open_page("serving", **{name: "".join(each) for name, each in app.query_params.items()})) == second

    assert figures(run(widget(app.selectbox, "Workload 2 of 2").set_value("Serving"))) == alone
    from_menu(app, "Edit", "Remove this workload")
    assert "Serving was removed." in text_of(app)
    assert (stated(app)["serving"], figures(app)) == (both["serving"][1], second)
    run(widget(app.button, "Undo").click())
    assert (stated(app), figures(app)) == (both, alone)


def test_an_edit_that_arrives_with_a_change_of_view_stays_with_its_workload():
    app = open_page("serving", {"serving": [CHAT, CODE]})
    widget(app.selectbox, "Workload 1 of 2").set_value("Code")
    type_in(app, "Users at once", "7")
    assert stated(app)["serving"] == [CHAT | {"users": 7}, CODE]


def test_modes_and_values_set_aside_or_refused_stay_with_their_workload():
    app = open_page("serving", {"serving": [CHAT, CODE]})
    run(widget(app.selectbox, "Size by").set_value("Throughput"))
    type_in(app, "Target throughput", "lots")
    run(widget(app.selectbox, "Workload").set_value("Code"))
    assert widget(app.selectbox, "Size by").value == "Users at once"
    assert "Not accepted" not in text_of(app)
    for mode in ("Throughput", "Users at once"):
        run(widget(app.selectbox, "Size by").set_value(mode))
    run(widget(app.selectbox, "Workload").set_value("Serving"))
    assert "Target throughput: got 'lots'" in text_of(app)
    run(widget(app.selectbox, "Size by").set_value("Users at once"))
    assert stated(app)["serving"] == [CHAT, CODE]


def test_the_host_page_gives_each_workload_its_own_machines_until_they_share():
    app = open_page("host", {"serving": [CHAT, CODE, MAIL], "training": {"parameters": 7e9, "gpus": 8}})
    run(widget(app.selectbox, "Machines for").set_value("Mail"))
    run(widget(app.selectbox, "Server").set_value("sr675-v3"))
    assert "RAM fitted per machine: got 'lots'" in text_of(type_in(app, "RAM fitted", "lots"))
    run(widget(app.selectbox, "Machines for").set_value("Training"))
    assert "lots" not in text_of(app)
    run(widget(app.selectbox, "Server").set_value("dgx-h100"))
    own = {"workloads": [{"name": "Mail", "server": "sr675-v3"}], "training": {"server": "dgx-h100"}}
    assert stated(app)["host"] == own
    assert figures(app)["Machines in all"] == "4"
    run(widget(app.toggle, "Share machines").set_value(True))
    assert figures(app)["Machines in all"] == "3"
    assert "It runs on the machines of Serving" in text_of(run(widget(app.selectbox, "Machines for").set_value("Code")))
    for tab, words in (("Servers", "DGX H200"), ("Bill of materials", "Mail machines"), ("Racks", "Machines in all")):
        app.session_state["host panel"] = tab
        assert words in text_of(run(app))


def test_an_option_for_shared_replicas_is_adopted_by_all_that_run_on_them():
    model = {"model": CHAT["model"], "chip": "h200"}
    uses = [model | {"name": name, "staff": 100} for name in "AB"] + [model | {"name": "C", "documents_per_night": 9}]
    app = open_page("deal", {"serving": uses, "share_replicas": True})
    assert figures(app)["GPUs in all"] == "2"
    run(widget(app.button, "Adopt the cheapest").click())
    assert figures(app)["GPUs in all"] == "1"
    assert len({each["weights"] for each in stated(app)["serving"]}) == 1
    run(widget(app.button, "Undo").click())
    assert stated(app)["serving"] == uses


def test_sharing_is_offered_in_one_click_and_batch_work_runs_on_what_is_shared():
    uses = [CODE | {"name": name, "users": None, "staff": 100} for name in ("A", "B", "C")]
    app = open_page("serving", {"serving": uses})
    assert "Sharing replicas saves 2 of 3 GPUs." in text_of(app)
    run(widget(app.button, "Share replicas").click())
    assert "33% of 1 H200 GPU, shared with B and C" in text_of(app)
    run(widget(app.selectbox, "Size by").set_value("Documents per night"))
    type_in(app, "Hours", "8pm to 5am")
    assert stated(app)["serving"][0]["hours"] == "20:00-05:00"
    assert "on the idle GPUs of B and C" in text_of(app)


def test_many_uses_that_share_open_as_a_table_which_sets_them_all_and_shows_what_falls_short():
    uses = [CODE | {"name": name} for name in "AB"] + [CODE | {"name": "C", "first_token_s": 0.001}]
    app = open_page("serving", {"serving": uses, "share_replicas": True})
    assert "C: Even a lone user waits" in text_of(app)
    run(widget(app.selectbox, "Chip, for every use").set_value("b200"))
    assert {each["chip"] for each in stated(app)["serving"]} == {"b200"}
    run(widget(app.button, "Add an embedder, guard or speech").click())
    assert "An embedder takes 1 B200 GPU" in text_of(app)
