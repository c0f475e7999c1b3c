from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.hub"]

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=5_000)
settings.load_profile("seeded")
