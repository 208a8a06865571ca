"""The Markdown for each marked block of the performance page."""

from collections.abc import Callable

from results import Results, Row

Choose = Callable[[list[Row]], list[Row]]

LEAST_SPEED_UP = 1.0  # any less is set in bold
MOST_OVER_TUNED = 1.5


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.{1 if abs(value) >= 10 else 2}f}"


def cell(row: Row, column: str) -> str:
    value = row.get(column)
    if isinstance(value, dict):
        return number(value["median_us"]) + (" **WRONG**" if value["wrong"] else "")
    if isinstance(value, float):
        loss = "x-" in column and round(value, 2) < LEAST_SPEED_UP
        return f"**{number(value)}**" if loss else number(value)
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def markdown(rows: list[Row], columns: list[str]) -> str:
    """Columns that no row has are left out."""
    shown = [column for column in columns if any(row.get(column) is not None for row in rows)]
    rule = ["---" if isinstance(rows[0].get(column), str) else "--:" for column in shown]
    lines = [shown, rule, *([cell(row, column) for column in shown] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def hardware(results: Results) -> str:
    facts = {key: value for run in results.runs(".*") for key, value in run.facts.items()}
    versions = [f"{key.upper()} {facts[key]}" for key in ("nccl", "nvshmem") if key in facts]
    return "; ".join([facts.get("gpu", "No GPU"), results.cpu, *versions]) + "."


def table(pattern: str, columns: str, choose: Choose = list) -> Callable[[Results], str]:
    """`choose` picks from each run's rows."""

    def block(results: Results) -> str:
        rows = [row for run in results.runs(pattern) for row in choose(run.rows)]
        return markdown(rows, columns.split()) if rows else ""

    return block


def where(**wanted: tuple[object, ...]) -> Choose:
    """The rows that have one of the wanted values in each of these columns."""

    def is_wanted(row: Row) -> bool:
        return all(row[key.replace("_", "-")] in values for key, values in wanted.items())

    return lambda rows: list(filter(is_wanted, rows))


def is_set_up(row: Row) -> bool:
    return bool(row["case"].startswith("set-up"))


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


BY_HAND = "x-one-group x-staged x-gpu-aware"
TABLES = {
    "hardware": hardware,
    "exchange": table(
        r"exchange-\d+",
        "ranks doubles gsnccl split graph graph10 x-one-group x-fused",
        where(doubles=(500, 6500, 50000)),
    ),
    "hosts": table(
        r"hosts-(\d+x\d+|job)",
        f"hosts doubles gsnccl wire {BY_HAND} share",
        where(doubles=(37, 50000), call=("plain",), pause_ms=(None,)),
    ),
    "hosts-solver": table("solver-2x[14]", f"hosts elements gsnccl {BY_HAND}"),
    "steps": table(
        "steps-4", "ranks case side in-kernel alone x-apply x-one-group", where(side=(32, 256))
    ),
    "dot": table(
        "dot-1",
        "mesh type dot x-weighted add-dot x-blocked any/add any/dot",
        lambda rows: [row for row in rows if ":" not in row["mesh"]],
    ),
    "dot-ranks": table(r"dot-[248]", "ranks dot x-weighted sum x-nccl", where(type=("f64",))),
    "local": table(
        "local-large",
        "mesh points type gsnccl stream x-published",
        where(N=(7,), type=("f64", "f32")),
    ),
    "whole": table(r"whole-\d+", "mesh points gsnccl x-per-peer x-one-group"),
    "ghosts": table(
        r"ghosts-\d+", "ghosts-per-peer gsnccl x-one-group", where(ghosts_per_peer=(500, 50000))
    ),
    "halo": table(r"halo-\d+", "side fields gsnccl x-by-axis", where(width=(1,))),
    "assembled": table("assembled", "gather x-gather scatter x-scatter"),
    "solver": table(r"solver-\d+", "ranks elements gsnccl graph x-per-peer x-one-group"),
    "spmv": table(r"spmv-\d+", "gsnccl split x-one-group x-in-place"),
    "sweep": table(r"sweep-\d+", "ranks cases wrong median-gap beyond-1.5", sweep_summary),
    "scale": table(
        "scale",
        "ranks entries peak-KiB plan-KiB messages message-KiB peers",
        where(set_up=("ids",)),
    ),
}
