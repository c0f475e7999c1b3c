"""Puts a plan's commands and its manifest on the sheet, each made only when a surface asks."""

from nodehour.result.summary import Rows
from nodehour.result.worksheet import Worksheet
from nodehour.serving.launch.benchmark import benchmark_command
from nodehour.serving.launch.commands import placed_commands
from nodehour.serving.launch.settings import Launch


def add_launch(sheet: Worksheet, launch: Launch, replicas: int) -> None:
    def kubernetes() -> Rows:
        from nodehour.serving.launch.kubernetes import has_manifest, manifest  # late, since YAML is slow to import

        return [{"manifest": manifest(launch, replicas)}] if has_manifest(launch) else []

    sheet.tables["launch"] = lambda: [{"place": at, "command": str(each)} for at, each in placed_commands(launch)]
    sheet.tables["kubernetes"] = kubernetes
    if launch.model.generates and not launch.shape.pool:  # a benchmark of two pools is not one of a replica
        sheet.tables["benchmark"] = lambda: [{"command": str(benchmark_command(launch))}]
