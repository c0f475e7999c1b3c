import json
import subprocess
import sys

import pytest

import nodehour
from nodehour.cli import main

SCENARIO = {"customer": "[red]Acme[/blue]", "training": {"parameters": "13B", "tokens": "300B", "weeks": 6}}


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "deal.json").write_text(json.dumps(SCENARIO))
    (tmp_path / "bad.json").write_text('{"training": {"parameters": "13B", "utilisation": 40}}')

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["nodehour", *arguments])
        with pytest.raises(SystemExit) as exited:
            main()
        return (exited.value.code or 0, *capfd.readouterr())

    return run


def test_the_table_gives_the_answer_and_keeps_text_as_text(cli):
    status, out, _ = cli("size", "deal.json")
    assert status == 0
    assert all(words in out for words in ("[red]Acme[/blue]", "24 H100 SXM GPUs", "18,895 GPU-h", "not a quote"))


def test_json_is_the_summary_and_can_be_sized_again(cli, tmp_path):
    assert cli("size", "deal.json", "--format", "json", "-o", "out.json") == (0, "", "")
    assert json.loads((tmp_path / "out.json").read_bytes()) == nodehour.size(SCENARIO).to_dict()
    assert cli("size", "out.json", "--format", "csv") == cli("size", "deal.json", "--format", "csv")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["size", "bad.json"], "training.utilisation"),
        (["size", "missing.json"], "missing.json"),
        (["size", "."], "."),
        (["size", "deal.json", "--format", "doc"], "csv"),
        (["size", "deal.json", "-o", "nowhere/out.csv"], "nowhere"),
        (["size", "deal.json", "-o", "deal.json"], "own file"),
        (["--port", "x"], "port"),
    ],
)
def test_bad_input_is_one_line_and_status_2(cli, arguments, cause):
    status, out, err = cli(*arguments)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert cause in err


def test_importing_loads_no_page_or_chart_library():
    code = "import sys, nodehour.cli; print({'streamlit', 'altair', 'pandas', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
