import importlib
import pkgutil

from hypothesis import HealthCheck, settings

import nodehour

pytest_plugins = ["tests.hub"]

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=5_000)
settings.load_profile("seeded")


def pytest_collection_finish(session):
    """Hypothesis draws on the constants of the modules loaded so far, so its examples would follow the tests' order."""
    if any(item.get_closest_marker("hypothesis") for item in session.items):
        for module in pkgutil.walk_packages(nodehour.__path__, "nodehour."):
            importlib.import_module(module.name)
