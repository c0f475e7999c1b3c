"""Time each reader on a file and on one with ten times the rows. Run it as `python -m tools.reader_scaling`."""

import argparse
import gc
import os
import sys
import time

from tools.readers import READERS, Reader

MOST_GROWTH = 15


def cpu_clock() -> float:
    """With child processes, in which SVG logos are drawn."""
    return time.process_time() + os.times().children_user + os.times().children_system


def cpu_seconds(reader: Reader, rows: int) -> float:
    """The least of three runs, since other work only ever adds to it."""
    content, times = reader.sample(rows), []
    for _ in range(3):
        gc.collect()
        start = cpu_clock()
        reader.read(content)
        times.append(cpu_clock() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readers", nargs="*", metavar="READER", help="all, if none is named: " + ", ".join(READERS))
    print("| Reader | Rows | A tenth, ms | All, ms | Growth |\n|---|---|---|---|---|")
    too_steep = []
    for name in parser.parse_args().readers or READERS:
        reader = READERS[name]
        few, many = (cpu_seconds(reader, rows) for rows in (reader.most_rows // 10, reader.most_rows))
        print(
            f"| {name} | {reader.most_rows:,} | {few * 1e3:,.1f} | {many * 1e3:,.0f} | {many / few:.1f} × |", flush=True
        )
        too_steep += [name] * (many / few > MOST_GROWTH)
    if too_steep:
        sys.exit(f"Over {MOST_GROWTH} times as slow: {', '.join(too_steep)}")


if __name__ == "__main__":
    main()
