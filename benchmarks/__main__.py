"""Measures the tables of docs/benchmarks.md, and writes each into that page. It resumes where it stopped.

python -m benchmarks DATA [GROUP or TABLE ...]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.caching import RESULTS, keyed, stamps
from benchmarks.page import publish
from benchmarks.tables import GROUPS, TABLES, measure
from earmark.io.storage import write_whole


def kept_table(name: str, data: Path) -> str:
    """Each is measured in a process of its own, so that no other leaves it memory or warm caches."""
    is_trained = name in GROUPS["small-models"] | GROUPS["adapters"]
    weights = [*Path("exp").glob("*/adapter/*"), *Path("exp/small").rglob("*")] if is_trained else []
    inputs = [path for path in data.parent.glob("*/*") if path.is_file()]
    path = keyed(RESULTS / "tables", stamps([*inputs, *weights])) / f"{name}.md"
    if not path.exists():
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            write_whole(path, process.submit(measure, name, data).result())
    return path.read_text("utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", help=f"by default public; or {', '.join([*GROUPS, *TABLES][1:])}")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*GROUPS, *TABLES}:
        parser.error(f'there is no group or table "{min(unknown)}"')
    if not (arguments.data / "test-other.jsonl").exists():
        parser.error(f"{arguments.data} has no test-other.jsonl: run python -m benchmarks.prepare first")
    for given in arguments.names or ["public"]:
        for name in GROUPS.get(given, [given]):
            publish(name, table := kept_table(name, arguments.data))
            print(f"{name}\n\n{table}\n", flush=True)
