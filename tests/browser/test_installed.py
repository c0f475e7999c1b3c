"""An installed copy runs the app and the command line from another folder."""

import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.driving import ROOT, figure, go_to, serving_app


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    return str(next(folder.glob("*.whl")))


def git_address(folder):
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_address])
def test_an_installed_copy(source, tmp_path, page, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("STREAMLIT_SERVER_HEADLESS", "true")
    home = tmp_path / "environment"
    venv.create(home)
    paths = sysconfig.get_paths("venv", vars={"base": home, "platbase": home})
    scripts = Path(paths["scripts"])
    run(sys.executable, "-m", "pip", "--python", home, "install", "--quiet", "--no-deps", source(tmp_path))
    # The dependencies are borrowed from this environment. Its link to the checkout is not followed.
    (Path(paths["purelib"]) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    assert str(home) in run(
        scripts / "python", "-c", "import nodehour.catalog.paths as p; print(p.DATA)", cwd=elsewhere
    )

    (elsewhere / "app.py").write_text("raise SystemExit('this is some other project')")
    (elsewhere / "deal.json").write_text('{"training": {"parameters": "13B", "tokens": "300B", "weeks": 6}}')
    exported = json.loads(run(scripts / "nodehour", "size", "deal.json", "--format", "json", cwd=elsewhere))
    assert exported["lines"]["training.gpus"]["value"] == 24

    with serving_app([scripts / "nodehour", "--port"], elsewhere) as address:
        page.goto(address)
        go_to(page, "Training")
        expect(figure(page, "GPUs")).to_have_text("24")
        for title in ("Serving", "Host"):
            go_to(page, title)
            expect(page.get_by_test_id("stVegaLiteChart").first).to_be_visible()
        # A server on every interface would also answer at this other loopback address.
        with pytest.raises(OSError):
            socket.create_connection(("127.0.0.2", int(address.rpartition(":")[2])), timeout=2).close()
