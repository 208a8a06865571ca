#!/usr/bin/env python3
"""generate.py OUTPUT TEMPLATE HEADER...

Writes a Fortran module for C headers. The template has the parts that no rule covers.
"""

import re
import sys
import textwrap
from pathlib import Path

from declarations import block, declarations, indent
from header import Header
from wrappers import contiguity_tests, field_makers, procedures

WIDTH = 100


def source(lines: list[str]) -> str:
    def continued(line: str) -> str:
        margin = " " * (len(line) - len(line.lstrip()) + 4)
        parts = textwrap.wrap(line, WIDTH - 2, subsequent_indent=margin, break_long_words=False)
        return " &\n".join(parts)

    return "\n".join(continued(line) for line in indent(lines))


def generate(template: str, paths: list[Path]) -> str:
    header = Header(paths)
    # The adapter's header uses the core's handles.
    handles = Header(sorted(paths[0].parent.glob("*.h"))).handles
    by_hand = set(re.findall(r"(?:subroutine|function) (gsnccl_\w+)", template))
    public = {f.name: procedures(f, handles) for f in header.functions if f.name not in by_hand}
    bottom: list[str] = []
    if "gsnccl_field" in header.structs:
        bottom += [line for test in contiguity_tests() for line in ["", *test.lines()]]
        public["gsnccl_field_of"] = field_makers()

    top = [
        *declarations(header, handles),
        "",
        f"public :: {', '.join([*sorted(by_hand), *public])}",
    ]
    for name, forms in public.items():
        if len(forms) > 1:
            specifics = f"module procedure {', '.join(form.name for form in forms)}"
            top += ["", *block(f"interface {name}", [specifics], "end interface")]
        for form in forms:
            bottom += ["", *form.lines()]
    return template.replace("@DECLARATIONS@", source(top)).replace("@PROCEDURES@", source(bottom))


if __name__ == "__main__":
    output, template, *headers = map(Path, sys.argv[1:])
    output.write_text(generate(template.read_text(), headers))
