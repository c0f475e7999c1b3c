import csv
import json
import subprocess
import sys

import pytest
import yaml

import nodehour
from nodehour.catalog.paths import DATA
from nodehour.cli import main
from tests.workbooks import xlsx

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


def test_the_manifest_has_every_workload_and_none_replaces_another(cli, tmp_path):
    def manifest(*names):
        uses = [{"name": name, "parameters": "8B", "users": 20} for name in names]
        (tmp_path / "uses.json").write_text(json.dumps({"serving": uses}))
        return cli("size", "uses.json", "--format", "kubernetes")

    names = [each["metadata"]["name"] for each in yaml.safe_load_all(manifest("Mail", "Chat")[1])]
    assert names == ["mail", "mail-api", "chat", "chat-api"]
    status, out, error = manifest("Почта", "Чат")
    assert (status, out) == (2, "") and "serving.name" in error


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
        (["size", "deal.json", "--format", "kubernetes"], "no plan"),
        (["--port", "x"], "port"),
        (["--port", "65536"], "65535"),
        (["size"], "scenario"),
        (["size", "deal.json", "--form", "csv"], "--form"),
        (["resize"], "predict"),
        (["predict", "deal.json"], "header"),
    ],
)
def test_bad_input_is_one_line_and_status_2(cli, arguments, cause):
    status, out, err = cli(*arguments)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize("arguments", [["--help"], ["size", "--help"], ["predict", "--help"], ["accuracy", "--help"]])
def test_every_command_has_help(cli, arguments):
    status, out, _ = cli(*arguments)
    assert status == 0 and " ".join(["nodehour", *arguments[:-1]]) in out


def test_the_version_and_a_format_in_capitals(cli):
    assert cli("--version") == (0, f"{nodehour.__version__}\n", "")
    assert cli("size", "--format=CSV", "deal.json") == cli("size", "deal.json", "--format", "csv")


def test_a_catalogue_is_named_before_the_command_after_it_or_in_the_environment(cli, tmp_path, monkeypatch):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/chips.csv").write_text("id,name,memory_gb,bandwidth_tb_s,bf16_tflops\nx1,Own X1,96,4,900\n")
    (tmp_path / "x1.json").write_text('{"training": {"parameters": "13B", "chip": "x1", "weeks": 6}}')
    assert cli("size", "x1.json")[0] == 2
    assert "Own X1" in cli("--catalog", "own", "size", "x1.json")[1]
    assert "Own X1" in cli("size", "x1.json", "--catalog", "own")[1]
    monkeypatch.setenv("NODEHOUR_CATALOG", "own")
    assert "Own X1" in cli("size", "x1.json")[1]


def test_importing_loads_no_page_or_chart_library():
    code = "import sys, nodehour.cli.commands; print({'streamlit', 'altair', 'pandas', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_sizing_serving_loads_neither_training_nor_the_host():
    sized = "nodehour.size({'serving': {'parameters': '8B', 'users': 10}})"
    code = f"import sys, nodehour.cli.commands; {sized}; print({{'numpy', 'nodehour.host'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("table", "measure"),
    [
        ("training_runs", "tokens_per_s_per_gpu"),
        ("serving_runs", "output_tokens_per_s"),
        ("encoder_runs", "audio_seconds_per_s"),
    ],
)
def test_predict_adds_a_range_without_reading_the_measurement(cli, tmp_path, table, measure):
    with (DATA / f"measured/{table}.csv").open(encoding="utf-8", newline="") as file:
        run = next(csv.DictReader(file))
    with (tmp_path / "runs.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(run))
        writer.writeheader()
        writer.writerows([run, run | {measure: "1", "publisher": "Another"}, run | {"chip": "h900"}])
    status, out, _ = cli("predict", "runs.csv")
    first, second, unknown = csv.DictReader(out.splitlines())
    assert status == 0
    assert float(first[f"low_{measure}"]) < float(first[f"predicted_{measure}"]) < float(first[f"high_{measure}"])
    assert first[f"predicted_{measure}"] == second[f"predicted_{measure}"]
    assert not unknown[f"predicted_{measure}"] and "h900" in unknown["reason"]


def test_accuracy_prints_every_study_beside_its_peers(cli):
    status, out, _ = cli("accuracy")
    assert status == 0
    assert all(words in out for words in ("aiconfigurator", "llm-analysis", "KV capacity", "slmtrainbench.csv"))
    assert all(words in out for words in ("SemiAnalysis", "h100-sxm", "weight_bandwidth", "matrix_share"))


@pytest.mark.parametrize(("name", "status", "words"), [("deal.json", 0, "not a quote"), ("bad.json", 2, "utilisation")])
def test_a_whole_process_writes_everything_before_it_ends(cli, name, status, words):
    command = [sys.executable, "-c", "from nodehour.cli import main; main()", "size", name]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stdout, done.stderr) == cli("size", name)
    assert done.returncode == status and words in done.stdout + done.stderr


def test_import_prints_each_kind_as_json_and_names_what_it_did_not_read(cli, tmp_path):
    def imported(content, *options):
        (tmp_path / "file").write_text(content)
        status, out, err = cli("import", *options, "file")
        assert status == 0
        return json.loads(out), err

    runs, err = imported("GPU,num_gpus,output_tokens_per_s,Who\nH100,2,900,me")
    assert (runs[0]["gpus"], runs[0]["tokens_per_s"], err) == (2, 900, "nodehour: file: columns not read: 'Who'\n")
    rates, err = imported("GPU,GPUs,Spot price\nH100,8,$16\nZ1,1,1", "--kind", "rates")
    assert rates == [{"chip": "h100-sxm", "per_gpu_hour": 2, "kind": "spot", "currency": "USD", "instance": "8 GPUs"}]
    assert "'Z1'" in err
    prices, _ = imported('[{"id": "m", "pricing": {"prompt": "1e-6", "completion": "2e-6"}}]', "--kind", "api-prices")
    assert prices == [{"model": "m", "input_per_million": 1, "output_per_million": 2}]
    log, _ = imported("t,isl,osl\n0,10,1\n100,30,3", "--kind", "requests", "--column", "t=timestamp in s")
    lengths = {"prompt_tokens": 20, "output_tokens": 2, "longest_context_tokens": 33}
    assert log == {"requests": 2, **lengths, "mean_requests_per_s": 0.02, "peak_requests_per_s": 0.02}


def test_a_column_that_may_change_a_price_stops_the_command_until_it_is_left_out(cli, tmp_path):
    (tmp_path / "r.xlsx").write_bytes(xlsx({name: [["GPU", "Price", "Markup"], ["H100", 2, 1.2]] for name in "AB"}))
    command = ("import", "--kind", "rates", "r.xlsx")
    for options, cause in (((), "--sheet NAME"), (("--sheet", "B"), "row 1, column Markup")):
        status, out, err = cli(*command, *options)
        assert (status, out, len(err.splitlines())) == (2, "", 1) and cause in err
    assert cli(*command, "--sheet", "B", "--column", "Markup=")[::2] == (0, "")


def test_predict_reads_a_count_of_gpus_under_another_name(cli, tmp_path):
    def predicted(heading):
        run = "meta-llama/Llama-3.1-8B-Instruct,NVIDIA H100 80GB HBM3,4,1000,200,32"
        (tmp_path / "runs.csv").write_text(f"model,chip,{heading},prompt_tokens,output_tokens,concurrency\n{run}")
        _, out, err = cli("predict", "runs.csv")
        return next(csv.DictReader(out.splitlines()))["predicted_output_tokens_per_s"], err

    assert predicted("num_gpus") == predicted("gpus") and not predicted("gpus")[1]
    assert predicted("boards")[0] != predicted("gpus")[0] and "'boards'" in predicted("boards")[1]


def test_a_table_of_uses_is_printed_as_workloads_once_its_requests_are_settled(cli, tmp_path):
    (tmp_path / "uses.csv").write_text("Use case,Owner,Users,Requests/day,LLM\nChat,HR,200,5,70B\n")
    command = ("import", "--kind", "uses", "uses.csv")
    status, _, err = cli(*command)
    assert status == 2 and "column Requests/day" in err and "--column" in err
    status, out, err = cli(*command, "--column", "Requests/day=requests_per_person")
    assert status == 0 and "columns not read: 'Owner'" in err
    assert nodehour.size(json.loads(out)).lines["serving_demand.requests_per_employee_per_day"].value == 5
