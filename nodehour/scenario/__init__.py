"""The inputs."""

from nodehour.scenario.whole import Scenario, read_scenario

__all__ = ["Scenario", "read_scenario"]
