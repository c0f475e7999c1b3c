"""The `nodehour` command."""

import gc
import os
import sys

from nodehour.cli.put_off import put_off


def main() -> None:
    # No large matrix is multiplied here, so numpy's pool of threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Nor is any pydantic plugin used, and the search for them reads every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Imports make many objects and little garbage. Searching them, as they load and at exit, slows a short run.
    gc.disable()
    # pydantic imports these for the plugins and for its secret types, in a twelfth of a short run.
    with put_off("importlib.metadata", "entry_points"), put_off("secrets"):
        from nodehour.cli.commands import run

    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
    run()


def main_and_leave() -> None:
    """The installed command. It skips Python's freeing of every object, which takes a thirtieth of a short run."""
    try:
        main()
    except SystemExit as leaving:
        if not isinstance(leaving.code, int):
            raise
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(leaving.code)
