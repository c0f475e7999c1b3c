"""Local Streamlit servers, and the slider that is moved on each sizing page."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, build_opener

from nodehour.catalog.paths import ROOT

APP = ROOT / "app.py"
SLIDERS = {
    "training": "training.tokens",
    "serving": "serving.users",
    "host": "host.ram_gb",
    "cluster": "training.parameters",
    "deal": "training.tokens",
}
unproxied = build_opener(ProxyHandler({}))


@dataclass(frozen=True)
class Server:
    address: str
    pid: int
    log: Path

    def resident_bytes(self) -> int:
        return 1_024 * int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self.pid)]))

    def processor_s(self) -> float:
        clock = subprocess.check_output(["ps", "-o", "time=", "-p", str(self.pid)], text=True)
        return sum(float(part) * 60.0**place for place, part in enumerate(reversed(clock.split(":"))))


@contextmanager
def running_server(script: Path, port: int = 0) -> Iterator[Server]:
    """Yields a server that runs the script under the app's own .streamlit/config.toml. Port 0 takes a free one."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind(("127.0.0.1", port))  # fails if another server is there, which must not be the one measured
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "streamlit", "run", str(script), "--server.headless=true", f"--server.port={port}"]
    with TemporaryDirectory() as folder, (Path(folder) / "server.log").open("wb") as log:
        process = subprocess.Popen(command, cwd=ROOT, stdout=log, stderr=log)
        server = Server(f"http://127.0.0.1:{port}", process.pid, Path(log.name))
        try:
            while not _answers(server):
                if process.poll() is not None:
                    raise RuntimeError(f"the server stopped:\n{server.log.read_text()}")
                time.sleep(0.1)
            yield server
        finally:
            process.kill()
            process.wait()


def _answers(server: Server) -> bool:
    try:
        unproxied.open(f"{server.address}/_stcore/health").close()
    except OSError:
        return False
    return True
