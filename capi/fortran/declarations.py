"""Fortran for what C declares: constants, handles, structs and prototypes, one to one."""

from header import Function, Header, Variable

NUMBERS = {
    "double": "real(c_double)",
    "int": "integer(c_int)",
    "int8_t": "integer(c_int8_t)",
    "int32_t": "integer(c_int32_t)",
    "int64_t": "integer(c_int64_t)",
    "size_t": "integer(c_size_t)",
    "uint8_t": "integer(c_int8_t)",
    "MPI_Comm": "integer(c_int)",
}

# Fortran ignores case, and gsnccl_version is a function.
RENAMED = {"GSNCCL_VERSION": "GSNCCL_MODULE_VERSION"}


def indent(lines: list[str]) -> list[str]:
    return ["  " + line if line else "" for line in lines]


def block(first: str, body: list[str], last: str) -> list[str]:
    return [first, *indent(body), last]


def by_value(variable: Variable) -> str:
    if variable.stars:
        return "type(c_ptr)"
    return NUMBERS.get(variable.type, "type(c_funptr)")


def member(variable: Variable, handles: list[str]) -> str:
    if variable.base in handles:
        return f"type({variable.base}) :: {variable.name}"
    kind = by_value(variable)
    zero = {"type(c_ptr)": "c_null_ptr", "type(c_funptr)": "c_null_funptr"}.get(kind, "0")
    shape = f"({variable.length})" if variable.length else ""
    return f"{kind} :: {variable.name}{shape} = {zero}"


def prototype(function: Function, name: str, bind: str) -> list[str]:
    names = ", ".join(p.name for p in function.parameters)
    body = ["import", "implicit none"]
    by_type: dict[str, list[str]] = {}
    for parameter in function.parameters:
        by_type.setdefault(by_value(parameter), []).append(parameter.name)
    body += [f"{kind}, value, intent(in) :: {', '.join(some)}" for kind, some in by_type.items()]
    if function.result == "void":
        return block(f"subroutine {name}({names}) {bind}", body, "end subroutine")
    result = by_value(Variable(function.result, name))
    return block(f"{result} function {name}({names}) {bind}", body, "end function")


def c_name(function: Function) -> str:
    return function.name.replace("gsnccl_", "c_", 1)


def label(function: Function) -> str:
    """The adapter has a twin, for Fortran's handles, of each function that has an MPI_Comm."""
    return function.name + ("_f" if any(p.base == "MPI_Comm" for p in function.parameters) else "")


def declarations(header: Header, handles: list[str]) -> list[str]:
    lines = [
        f"integer(c_int), parameter, public :: {RENAMED.get(name, name)} = {value}"
        for name, value in header.constants.items()
    ]
    types = {name: [Variable("void*", "handle")] for name in header.handles} | header.structs
    for name, members in types.items():
        body = [member(each, handles) for each in members]
        lines += ["", *block(f"type, bind(c), public :: {name}", body, "end type")]
    for callback in header.callbacks:
        body = prototype(callback, callback.name, "bind(c)")
        lines += ["", f"public :: {callback.name}"]
        lines += block("abstract interface", body, "end interface")
    body = []
    for function in header.functions:
        body += prototype(function, c_name(function), f"bind(c, name='{label(function)}')")
    return [*lines, "", *block("interface", body, "end interface")]
