"""Puts a plan's commands and its manifest on the sheet, each made only when a surface asks."""

from nodehour.result.summary import Rows
from nodehour.result.worksheet import Worksheet
from nodehour.serving.launch.benchmark import benchmark_command
from nodehour.serving.launch.commands import placed_commands
from nodehour.serving.launch.settings import Launch


def add_launch(sheet: Worksheet, launch: Launch, replicas: int) -> None:
    def kubernetes() -> Rows:
        # Late, since YAML is slow to import.
        from nodehour.serving.launch.kubernetes import has_manifest, manifest, manifest_name

        return [{"name": manifest_name(launch), "manifest": manifest(launch, replicas)}] if has_manifest(launch) else []

    sheet.tables["launch"] = lambda: [{"place": at, "command": str(each)} for at, each in placed_commands(launch)]
    sheet.tables["kubernetes"] = kubernetes
    if launch.model.generates:
        sheet.tables["benchmark"] = lambda: [{"command": str(benchmark_command(launch))}]
