"""The rules by which a parameter of C becomes an argument of Fortran."""

from dataclasses import dataclass

from declarations import NUMBERS
from header import Function, Variable

# C takes NULL for these arrays.
OPTIONAL_ARRAYS = {"owners", "devices", "streams", "deps", "send", "recv"}

# Parameters that give the length of the first array of theirs that a function has.
LENGTHS = {
    "count": ["ids", "entries", "signs"],
    "leaves": ["rank"],
    "nfields": ["fields", "from", "y"],
    "npairs": ["x"],
    "nvalues": ["values"],
    "room": ["entries", "exchanges"],
}

# The lengths that C takes for granted.
PER_ENTRY = ["shared", "multiplicity", "owner", "primary", "index"]
LEAST_LENGTH = {
    "owners": "size(ids, kind=c_int64_t)",
    "devices": "int(ranks, c_int64_t)",
    **dict.fromkeys(PER_ENTRY, "entries_of(plan)"),
}

RESULT_ARRAYS = [*PER_ENTRY, *LENGTHS["room"], "result", "values"]


@dataclass(frozen=True)
class Argument:
    name: str
    actual: str  # what C gets
    attributes: str = ""  # of the dummy argument; none if the wrapper finds the value itself
    shape: str = ""
    local: str = ""
    before: str = ""  # statements, which may set `outcome` to refuse the call
    after: str = ""  # a statement, for a call that has succeeded

    @property
    def optional(self) -> bool:
        return "optional" in self.attributes


def for_all_ranks(function: Function) -> bool:
    """Whether its arrays have a value, or a column, for each rank of a mesh."""
    return any(p.name == "plans" for p in function.parameters)


def first_fields(function: Function) -> str:
    """The list of fields that gives the number of all."""
    return next(p.name for p in function.parameters if p.base == "gsnccl_field")


def array(function: Function, name: str, kind: str, intent: str) -> Argument:
    least = "ranks_of(mesh)" if for_all_ranks(function) else LEAST_LENGTH.get(name)
    if name == "index" and intent == "in":  # a forest's
        least = "size(rank, kind=c_int64_t)"
    if name == "result":
        least = f"size({first_fields(function)}, kind=c_int64_t)"
    optional = ", optional" if name in OPTIONAL_ARRAYS else ""
    return Argument(
        name,
        f"address({name})",
        f"{kind}, contiguous, target, intent({intent}){optional}",
        "(:)" if name in LENGTHS["room"] else "(..)",
        before=f"call check_length({name}, '{name}', {least}, outcome)" if least else "",
    )


def fields(function: Function, name: str) -> Argument:
    first = first_fields(function)
    mesh = for_all_ranks(function)
    count = f"size({first}, 1)*ranks_of(mesh)" if mesh else f"size({first}, kind=c_int64_t)"
    return Argument(
        name,
        f"address({name})",
        "type(gsnccl_field), contiguous, target, intent(in)",
        "(:, :)" if mesh else "(..)",
        before=f"call check_fields({name}, '{name}', {count}, outcome)",
    )


def number(function: Function, parameter: Variable) -> Argument:
    name, names = parameter.name, [p.name for p in function.parameters]
    if name == "size":
        return Argument(name, f"c_sizeof({names[names.index(name) - 1]})")
    for counted in LENGTHS.get(name, []):
        if counted in names:
            dimension = ", 1" if for_all_ranks(function) else ""
            return Argument(name, f"size({counted}{dimension}, kind=c_{parameter.type})")
    if name == "on":
        return Argument(name, "merge(1_c_int, 0_c_int, on)", "logical, intent(in)")
    if name == "tag":
        return Argument(name, "value_or(tag, 0)", "integer(c_int), intent(in), optional")
    if name == "peer" and "plan" in names:  # a place in a list, where other peers are ranks
        return Argument(name, "peer - 1", "integer(c_int), intent(in)")
    if parameter.type == "int64_t":  # none of them reaches 2^31
        return Argument(name, f"int({name}, c_int64_t)", "integer(c_int), intent(in)")
    return Argument(name, name, f"{NUMBERS[parameter.type]}, intent(in)")


def handle(function: Function, parameter: Variable) -> Argument:
    name, kind = parameter.name, f"type({parameter.base})"
    if name == "plans":
        return array(function, name, kind, "in" if "const" in parameter.type else "inout")
    if parameter.stars == 2:
        return Argument(name, f"c_loc({name})", f"{kind}, target, intent(out)")
    # A grid may have other references.
    if function.name.endswith("_free") and name != "grid":
        after = f"{name}%handle = c_null_ptr"
        return Argument(name, f"{name}%handle", f"{kind}, intent(inout)", after=after)
    return Argument(name, f"{name}%handle", f"{kind}, intent(in)")


def struct(function: Function, parameter: Variable) -> Argument:
    name, kind = parameter.name, f"type({parameter.base})"
    if "const" not in parameter.type:
        after = {
            "gsnccl_plan_config": "config%index_base = 1",
            "gsnccl_box": "box%order = GSNCCL_ORDER_FORTRAN",
        }.get(parameter.base, "")
        return Argument(name, f"c_loc({name})", f"{kind}, target, intent(out)", after=after)
    if parameter.base == "gsnccl_field":
        return fields(function, name)
    if parameter.base == "gsnccl_lists":
        return array(function, name, kind, "in")
    if parameter.base == "gsnccl_plan_config":
        return Argument(
            name,
            "c_loc(settings)",
            f"{kind}, intent(in), optional",
            local=f"{kind}, target :: settings",
            before="settings = plan_settings(config)",
        )
    if name == "config":
        return Argument(
            name,
            "settings",
            f"{kind}, target, intent(in), optional",
            local="type(c_ptr) :: settings",
            before="settings = c_null_ptr\nif (present(config)) settings = c_loc(config)",
        )
    return Argument(name, f"c_loc({name})", f"{kind}, target, intent(in)")


def pointer(function: Function, parameter: Variable) -> Argument:
    name = parameter.name
    if parameter.type == "void*":
        return Argument(name, f"pointer_or_null({name})", "type(c_ptr), intent(in), optional")
    if parameter.type == "const char*":
        return Argument(
            name,
            "c_loc(text)",
            "character(*), intent(in)",
            local=f"character(len_trim({name}) + 1, c_char), target :: text",
            before=f"text = trim({name})//c_null_char",
        )
    if parameter.type == "int*":
        local, after = "integer(c_int), target :: flag", f"{name} = flag /= 0"
        return Argument(name, "c_loc(flag)", "logical, intent(out)", local=local, after=after)
    kind = "type(c_ptr)" if parameter.stars == 2 else NUMBERS[parameter.base]
    if "const" in parameter.type:
        return array(function, name, kind, "in")
    if name in RESULT_ARRAYS:
        return array(function, name, kind, "inout")
    return Argument(name, f"c_loc({name})", f"{kind}, target, intent(out)")


def argument(function: Function, parameter: Variable, handles: list[str]) -> Argument:
    if parameter.base in handles:
        return handle(function, parameter)
    if parameter.base.startswith("gsnccl_"):
        if parameter.stars:
            return struct(function, parameter)
        name = parameter.name
        return Argument(name, f"c_funloc({name})", f"procedure({parameter.base})")
    return pointer(function, parameter) if parameter.stars else number(function, parameter)
