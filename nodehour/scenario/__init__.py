"""The inputs."""

from nodehour.scenario.root import Scenario, read_scenario

__all__ = ["Scenario", "read_scenario"]
