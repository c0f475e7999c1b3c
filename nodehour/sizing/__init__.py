"""From a scenario to its summary: the workloads, then the site, then the order, and the reports last.

Training, the host and the order are imported when a scenario needs them. With numpy, they would add a quarter to the
time that `nodehour size` takes for serving.
"""

from nodehour.sizing.reports import chapter_title, chapters, size

__all__ = ["chapter_title", "chapters", "size"]
