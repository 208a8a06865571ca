"""The merged JSON that `run report` writes."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """One command's table. A row that lacks `ranks` or `hosts` gets the run's."""

    facts: dict[str, Any]
    rows: list[Row]


class Results:
    def __init__(self, path: Path) -> None:
        merged = json.loads(path.read_text())
        self.cpu = f"{merged['cpu']}, {merged['cores']} cores"
        self._runs: dict[str, Run] = {}
        for name, table in merged["tables"].items():
            facts = table["result"]
            shared = {"ranks": facts["ranks"], "hosts": facts.get("hosts")}
            rows = [{**shared, **row} for row in facts["rows"]]
            self._runs[name] = Run(facts, rows)
        self._join_nvshmem()

    def runs(self, pattern: str) -> list[Run]:
        found = [run for name, run in self._runs.items() if re.fullmatch(pattern, name)]
        return sorted(found, key=lambda run: run.facts["ranks"])

    def rows(self, pattern: str) -> list[Row]:
        return [row for run in self.runs(pattern) for row in run.rows]

    def _join_nvshmem(self) -> None:
        """Moves the timings of NVSHMEM's program into the exchange's rows."""
        ours = {(row["ranks"], row["doubles"]): row for row in self.rows(r"exchange-\d+")}
        for run in self.runs(r"nvshmem-\d+"):
            for theirs in run.rows:
                row = ours.get((theirs["ranks"], theirs["doubles"]))
                for design, column in ("three-kernels", "NVSHMEM"), ("fused", "fused"):
                    if row and theirs.get(design):
                        row[column] = theirs[design]
                        row[f"x-{column}"] = median(row, column) / median(row, "gsnccl")
            run.rows.clear()


def median(row: Row, column: str) -> float:
    return float(row[column]["median_us"])
