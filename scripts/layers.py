#!/usr/bin/env python3
"""layers.py ROOT: lists the includes in ROOT's src and capi that go against the folders' order."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder includes only itself and those before it. All but capi are in src.
ORDER = (
    "core",
    "wire",
    "comm",
    "plan",
    "tables",
    "cuda",
    "backend",
    "transport",
    "profile",
    "debug",
    "exchange",
    "device_mesh",
    "capi",
    "tools",
)

# These build and are tested without CUDA, NCCL or MPI.
PLAIN = ORDER[: ORDER.index("cuda")]
NOT_PLAIN = re.compile(
    r"cuda|cub/|thrust/|cooperative_groups|(driver|vector)_types|nv|nccl|(gsnccl_)?mpi"
)
NCCL_USERS = ("transport/nccl", "tools")

# These only watch an exchange, so nothing that carries one out depends on them.
WATCHERS = {
    "profile": ("exchange", "device_mesh", "capi", "tools"),
    "debug": ("exchange", "device_mesh", "capi"),
}

TRANSPORT_LIST = ("transport/transports.hpp", "transport/transports.cpp")

SOURCES = {".c", ".cpp", ".cu", ".h", ".hpp", ".cuh"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def subfolder(file: Path) -> Path | None:
    """One back end's or one transport's own folder, if the file is in one."""
    return Path(*file.parts[:2]) if len(file.parts) > 2 else None


def own_header_fault(file: Path, header: Path) -> str | None:
    ours, theirs = file.parts[0], header.parts[0]
    if ORDER.index(theirs) > ORDER.index(ours):
        return f"{theirs} comes after {ours}"
    if theirs in WATCHERS and ours not in (theirs, *WATCHERS[theirs]):
        return f"{theirs} is only for {', '.join(WATCHERS[theirs])}"
    if subfolder(header) in (None, subfolder(file)):
        return None
    if ours == theirs and subfolder(file):
        return f"{subfolder(file)} and {subfolder(header)} do not include each other"
    if theirs == "transport" and str(file) not in TRANSPORT_LIST:
        return f"{subfolder(header)} is only for {' and '.join(TRANSPORT_LIST)}"
    return None


def other_header_fault(file: Path, name: str) -> str | None:
    if file.parts[0] in PLAIN and NOT_PLAIN.match(name):
        return f"{file.parts[0]} uses no CUDA, NCCL or MPI"
    if name.startswith("nccl") and not any(map(file.is_relative_to, NCCL_USERS)):
        return f"NCCL is only for {' and '.join(NCCL_USERS)}"
    return None


def faults(root: Path) -> Iterator[str]:
    src = root / "src"
    # From each file's whole path to the one that starts with its folder.
    files: dict[Path, Path] = {}
    for path in sorted([*src.rglob("*"), *root.glob("capi/**/*")]):
        if path.suffix not in SOURCES:
            continue
        file = path.relative_to(src if path.is_relative_to(src) else root)
        if file.parts[0] in ORDER:
            files[path] = file
        else:
            yield f"{path.relative_to(root)}: its folder is not in the order of scripts/layers.py"
    if not files:
        yield f"{root} has no source files in src or capi"

    for path, file in files.items():
        for number, line in enumerate(path.read_text(errors="replace").splitlines(), 1):
            if not (include := INCLUDE.match(line)):
                continue
            name = include[1]
            header = files.get((path.parent / name).resolve()) or files.get((src / name).resolve())
            fault = own_header_fault(file, header) if header else other_header_fault(file, name)
            if fault:
                yield f"{path.relative_to(root)}:{number}: includes {name}, but {fault}"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit("\n".join(faults(Path(sys.argv[1]).resolve())) or None)
