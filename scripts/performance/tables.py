"""The Markdown for each marked block of the performance page."""

from collections.abc import Callable

from results import Results, Row, Run

# A speed-up below the first, and a time over the tuned case's above the second, is set in bold.
LEAST_SPEED_UP = 1.0
MOST_OVER_TUNED = 1.5
WORST_SHOWN = 12


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.{1 if abs(value) >= 10 else 2}f}"


def cell(row: Row, column: str) -> str:
    value = row.get(column)
    if isinstance(value, dict):
        spread = (value["slowest_us"] - value["fastest_us"]) / value["median_us"]
        note = " **WRONG**" if value["wrong"] else f" ({spread:.0%})" if spread else ""
        return number(value["median_us"]) + note
    if isinstance(value, float):
        loss = "x-" in column and round(value, 2) < LEAST_SPEED_UP
        loss |= column == "over-tuned" and value > MOST_OVER_TUNED
        return f"**{number(value)}**" if loss else number(value)
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def markdown(rows: list[Row], columns: list[str]) -> str:
    """Columns that no row has are left out."""
    shown = [column for column in columns if any(row.get(column) is not None for row in rows)]
    rule = ["---" if isinstance(rows[0].get(column), str) else "--:" for column in shown]
    lines = [shown, rule, *([cell(row, column) for column in shown] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def provenance(results: Results, runs: list[Run]) -> str:
    """The commands, under the hardware that they ran on."""
    commands: dict[str, list[str]] = {}
    for run in runs:
        facts = run.facts
        hardware = facts.get("gpu", results.cpu)
        if "gpu" in facts and facts["ranks"] > 1:
            hardware += "; " + facts["sharing"].lstrip("0123456789 ")
        commands.setdefault(hardware, []).append(run.command)
    facts = {key: value for run in runs for key, value in run.facts.items()}
    versions = "".join(
        f" {key.upper()} {facts[key]}." for key in ("nccl", "nvshmem") if key in facts
    )
    return "\n\n".join(
        f"{hardware}.{versions}\n\n```sh\n" + "\n".join(lines) + "\n```"
        for hardware, lines in commands.items()
    )


def table(
    pattern: str, columns: str, choose: Callable[[list[Row]], list[Row]] = list
) -> Callable[[Results], str]:
    """`choose` picks from each run's rows."""

    def block(results: Results) -> str:
        runs = results.runs(pattern)
        rows = [row for run in runs for row in choose(run.rows)]
        return f"{markdown(rows, columns.split())}\n\n{provenance(results, runs)}" if rows else ""

    return block


def is_set_up(row: Row) -> bool:
    return bool(row["case"].startswith("set-up"))


def worst_exchanges(rows: list[Row]) -> list[Row]:
    return [row for row in rows if not is_set_up(row)][:WORST_SHOWN]


def set_ups(rows: list[Row]) -> list[Row]:
    """Each at its largest size."""
    by_size = sorted(filter(is_set_up, rows), key=lambda row: row["entries"])
    return list({(row["case"], row["peers"]): row for row in by_size}.values())


def sweep_summary(rows: list[Row]) -> list[Row]:
    cases = [row for row in rows if not is_set_up(row)]
    gaps = sorted(row["over-tuned"] for row in cases)
    summary = {
        "cases": len(cases),
        "wrong": sum(row["gsnccl"]["wrong"] > 0 for row in cases),
        "beyond-1.5": sum(gap > MOST_OVER_TUNED for gap in gaps),
    }
    return [
        {"ranks": row["ranks"], "median-gap": gaps[len(gaps) // 2], **summary} for row in cases[:1]
    ]


def check_summary(rows: list[Row]) -> list[Row]:
    right = sum(row["verdict"] == "ok" for row in rows)
    return [{**row, "cases": len(rows), "right": right} for row in rows[-1:]]


LOCAL = "mesh N points type gsnccl two-pass row blocked pruned stream x-published x-pruned table"
TABLES = {
    "exchange": table(
        r"(exchange|nvshmem)-\d+",
        "ranks doubles peers gsnccl per-peer one-group NVSHMEM fused "
        "x-per-peer x-one-group x-NVSHMEM x-fused",
    ),
    "calls": table(
        r"exchange-\d+",
        "ranks doubles gsnccl split graph profiled empty hidden "
        "nccl nccl-x-per-peer nccl-x-one-group",
    ),
    "local": table("local-large", LOCAL),
    "local-others": table("local-(orders|middle|meshes)", LOCAL),
    "whole": table(
        r"whole-\d+",
        "ranks mesh N points shared peers gsnccl split nccl per-peer one-group "
        "x-per-peer x-one-group",
    ),
    "ghosts": table(
        r"ghosts-\d+", "ranks ghosts-per-peer variables peers gsnccl one-group x-one-group"
    ),
    "halo": table(r"halo-\d+", "ranks side width fields peers gsnccl by-axis x-by-axis"),
    "assembled": table(
        "assembled", "mesh N gather blocked-gather x-gather scatter blocked-scatter x-scatter table"
    ),
    "solver": table(
        r"solver-\d+", "ranks elements points peers gsnccl graph nccl-dots per-peer x-per-peer"
    ),
    "fortran": table("fortran", "call C Fortran more"),
    "host": table("host", "mesh points gsnccl init sort x-sort init-ns peak-bytes"),
    "sweep-summary": table(r"sweep-\d+", "ranks cases wrong median-gap beyond-1.5", sweep_summary),
    "sweep": table(
        r"sweep-\d+",
        "ranks case entries peers gsnccl floor-us tuned-us over-floor over-tuned",
        worst_exchanges,
    ),
    "set-up": table(r"sweep-\d+", "ranks case entries peers gsnccl over-tuned", set_ups),
    "scale": table(
        "scale",
        "set-up ranks entries cpu-ms peak-KiB plan-KiB messages message-KiB peers sent",
        lambda rows: sorted(rows, key=lambda row: row["set-up"]),
    ),
    "check": table(r"check-\d+", "ranks peers cases right", check_summary),
}
