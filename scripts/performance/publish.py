#!/usr/bin/env python3
"""Renews the tables and plots of docs/performance.md from the JSON of `run report`.

A block lies between `<!-- NAME -->` and `<!-- end -->`. One that the report has no data for stays.
"""

import argparse
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from plots import PLOTS
from results import Results
from tables import TABLES

BLOCK = re.compile(r"(<!-- ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def figure(folder: Path, name: str, results: Results) -> str:
    svg = PLOTS[name](results)
    if not svg:
        return ""
    (folder / f"{name}.svg").write_text(svg)
    return f"![The {name} times of the table, plotted]({name}.svg)"


def publish(results: Results, page: Path) -> None:
    blocks: dict[str, Callable[[Results], str]] = dict(TABLES)
    blocks |= {f"{name}-plot": partial(figure, page.parent, name) for name in PLOTS}

    def renew(match: re.Match[str]) -> str:
        content = blocks[match[2]](results)
        if not content:
            print(f"no data for {match[2]}, which stays as it was")
        return f"{match[1]}\n{content}\n\n{match[3]}" if content else match[0]

    page.write_text(BLOCK.sub(renew, page.read_text()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, help="report.json")
    default = Path(__file__).resolve().parents[2] / "docs/performance.md"
    parser.add_argument("--page", type=Path, default=default, help="the plots go beside it")
    arguments = parser.parse_args()
    publish(Results(arguments.report), arguments.page)


if __name__ == "__main__":
    main()
