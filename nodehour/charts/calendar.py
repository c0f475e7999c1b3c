"""The axis of days that calendars share."""

from datetime import UTC, datetime, timedelta

import altair as alt

from nodehour.result.summary import Rows


def day_axis(dated: bool) -> alt.X:
    return alt.X(
        f"start_day:{'T' if dated else 'Q'}",
        title="Date" if dated else "Days from the start",
        scale=alt.Scale(type="utc") if dated else alt.Scale(nice=False),
        axis=alt.Axis(tickCount=4, format="%-d %b %y") if dated else alt.Axis(tickCount=5),
    )


def on_calendar(rows: Rows) -> Rows:
    """Returns the rows with their day counts as instants, in milliseconds, for a time axis."""
    first = datetime.fromisoformat(rows[0]["first_day"]).replace(tzinfo=UTC).timestamp()

    def instant(days: float | None) -> float | None:
        return None if days is None else (first + timedelta(days).total_seconds()) * 1_000

    return [row | {field: instant(row[field]) for field in ("start_day", "end_day", "due_day")} for row in rows]
