"""The `nodehour` command."""

import gc
import os


def main() -> None:
    # No large matrix is multiplied here, so numpy's pool of threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Nor is any pydantic plugin used, and the search for them reads every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Imports make many objects and little garbage. Searching them, as they load and at exit, slows a short run.
    gc.set_threshold(20_000)
    from nodehour.cli.commands import run

    gc.freeze()
    run()
