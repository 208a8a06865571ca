#!/usr/bin/env python3
"""Writes docs/reference.md from the C headers. With --check, fails if the page is out of date."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/reference.md"
HEADERS = ["gsnccl.h", "gsnccl_mpi.h", "gsnccl_halo.h", "gsnccl_mesh.h", "gsnccl_profile.h"]
OPENING = """# C reference

`scripts/reference.py` makes this page from the headers in `include/`, so change those.
[Concepts](concepts.md) explains the ideas, and [Errors](errors.md) each status.
"""
PLUMBING = re.compile(
    r"^(#ifdef __cplusplus\n.*\n#endif|#(ifndef|include|endif|define (GSNCCL_API|\w+_H$)).*)\n",
    re.MULTILINE,
)
# A comment that opens a paragraph of the header, and the declarations up to the paragraph's end.
PARAGRAPH = re.compile(r"(?:/\*(.*?)\*/\n)?((?:[^\n{]*\{[^}]*\}[^\n]*\n|[^\n]+\n)*)\n*", re.DOTALL)


def prose(comment: str) -> str:
    text = re.sub(r"^ \*( {1,2}|$)", "", comment, flags=re.MULTILINE).strip()
    return re.sub(
        r"`[^`]*`|(\b(?:gsnccl|GSNCCL)(?:_\w+|(?=\.h))(?:\.(?:cu)?h|\(\))?)|([*|])", mark, text
    )


def mark(match: re.Match[str]) -> str:
    """Sets names as code, and keeps Markdown from reading an operator as its own."""
    return f"`{match[1]}`" if match[1] else "\\" + match[2] if match[2] else match[0]


def blocks(header: str) -> Iterator[str]:
    yield f"## {header}"
    text = PLUMBING.sub("", (ROOT / "include" / header).read_text())
    for comment, code in PARAGRAPH.findall(text):
        if section := re.match(r" ---- (.*?) ----(.*)", comment, re.DOTALL):
            yield f"### {section[1]}"
            comment = section[2]
        if comment.strip():
            yield prose(comment)
        if code:
            yield f"```c\n{without_attribute(code)}```"


def without_attribute(code: str) -> str:
    attribute = "GSNCCL_API "
    return re.sub(
        attribute + "([^;]*;)", lambda m: m[1].replace("\n" + " " * len(attribute), "\n"), code
    )


def page() -> str:
    body = [block for header in HEADERS for block in blocks(header)]
    contents = []
    for block in body:
        if heading := re.match(r"##(#?) (.*)", block):
            anchor = re.sub(r"[^\w -]", "", heading[2].lower()).replace(" ", "-")
            contents.append(f"{'  ' * len(heading[1])}- [{heading[2]}](#{anchor})")
    return "\n\n".join([OPENING.strip(), "\n".join(contents), *body]) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    if not parser.parse_args().check:
        PAGE.write_text(page())
    elif PAGE.read_text() != page():
        sys.exit("docs/reference.md is out of date: run scripts/reference.py")


if __name__ == "__main__":
    main()
