"""same_declarations.py HEADER...

Writes in_c.c and in_fortran.f90, which print each constant and the layout of each struct. The
second compiles only if the modules have every name. Names are found without the generator's parser,
so that the test notices what that overlooks.
"""

import re
import sys
from pathlib import Path

from header import Header

paths = [Path(path) for path in sys.argv[1:]]
text = re.sub(r"/\*.*?\*/", "", "".join(path.read_text() for path in paths), flags=re.DOTALL)
names = sorted(set(re.findall(r"\bgsnccl_\w+\b(?!\.h)", text)))
constants = sorted(set(re.findall(r"\bGSNCCL_\w+", text)) - {"GSNCCL_API"})
constants = [name for name in constants if not name.endswith("_H")]
enums = re.findall(r"typedef enum \{[^}]*\} (\w+)", text)
structs = re.findall(r"typedef struct \{[^}]*\} (\w+)", text)
members = Header(paths).structs

# What each line is about, and its value in C and in Fortran.
facts = [(name, name, re.sub("L_VERSION$", "L_MODULE_VERSION", name)) for name in constants]
for number, struct in enumerate(structs):
    facts.append((struct, f"sizeof({struct})", f"c_sizeof(s{number})"))
    for member in members[struct]:
        name, part = f"{struct}.{member.name}", f"s{number}%{member.name}"
        offset = f"at(c_loc({part})) - at(c_loc(s{number}))"
        facts.append((name, f"offsetof({struct}, {member.name})", offset))
        facts.append((name, f"sizeof((({struct}*)0)->{member.name})", f"c_sizeof({part})"))
facts.append(("facts", str(len(facts)), str(len(facts))))

c = [
    "#include <gsnccl_mpi.h>\n#include <stdio.h>\nint main(void) {",
    *(f'printf("{name} %ld\\n", (long){value});' for name, value, _ in facts),
    "}\n",
]
fortran = [
    "module both\nuse gsnccl\nuse gsnccl_mpi\nend module",
    "program facts\nuse iso_c_binding\nuse both",
    *(f"use both, only: {name}" for name in names if name not in enums),
    "implicit none",
    *(f"type({struct}), target :: s{number}" for number, struct in enumerate(structs)),
    *(f"print '(a, 1x, i0)', '{name}', &\n{value}" for name, _, value in facts),
    "contains\ninteger(c_intptr_t) function at(p)\ntype(c_ptr), intent(in) :: p",
    "at = transfer(p, at)\nend function\nend program\n",
]
Path("in_c.c").write_text("\n".join(c))
Path("in_fortran.f90").write_text("\n".join(fortran))
