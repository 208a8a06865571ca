"""The public procedures: a subroutine for each C function, and its generic forms."""

from dataclasses import dataclass, replace

from arguments import Argument, argument, for_all_ranks
from contiguity import gapless_body
from declarations import block, c_name
from header import Function

KINDS = {
    "f32": "real(c_float)",
    "f64": "real(c_double)",
    "i32": "integer(c_int32_t)",
    "i64": "integer(c_int64_t)",
    "complex_f32": "complex(c_float_complex)",
    "complex_f64": "complex(c_double_complex)",
    "bool": "logical(c_bool)",
}
# C has no type for a default logical, so it cannot go AS_DESCRIPTOR. Only calls that are done with
# it on return take one, since the compiler may pass a copy.
BLOCKING_KINDS = KINDS | {"logical": "logical, contiguous"}
STAT = Argument("stat", "", "integer(c_int), intent(out), optional")
LAYOUT = [
    Argument(name, "", "integer(c_int), intent(in), optional")
    for name in ("components", "interleaved")
]

# For what outlives the call. A pointer is never to a temporary, and the compiler demands TARGET of
# the array, without which it would not expect the wait to change it.
LASTING = "pointer, intent(in)"

# Without this, gfortran passes a component of an array of structs as a copy, or at a wrong address.
AS_DESCRIPTOR = " bind(c, name='')"


@dataclass(frozen=True)
class Procedure:
    name: str
    dummies: list[Argument]
    body: list[str]
    suffix: str = ""
    keyword: str = "subroutine"

    def lines(self) -> list[str]:
        names = ", ".join(dummy.name for dummy in self.dummies)
        body = [f"{dummy.attributes} :: {dummy.name}{dummy.shape}" for dummy in self.dummies]
        first = f"{self.keyword} {self.name}({names}){self.suffix}"
        return block(first, body + self.body, f"end {self.keyword}")


def wrapper(function: Function, arguments: list[Argument]) -> Procedure:
    dummies = sorted((a for a in arguments if a.attributes), key=lambda a: a.optional)
    body = [a.local for a in arguments if a.local] + ["integer(c_int) :: outcome"]
    call = f"outcome = {c_name(function)}({', '.join(a.actual for a in arguments)})"
    before = [line for a in arguments for line in a.before.splitlines()]
    if any("outcome" in statement for statement in before):
        body += ["outcome = 0", *before, f"if (outcome == 0) {call}"]
    else:
        body += [*before, call]
    body += [f"if (outcome == 0) {a.after}" for a in arguments if a.after]
    return Procedure(function.name, [*dummies, STAT], [*body, "call gsnccl_check(outcome, stat)"])


def forward(to: Procedure, changed: dict[str, str]) -> str:
    return f"call {to.name}({', '.join(changed.get(d.name, d.name) for d in to.dummies)})"


def field_of(name: str, suffix: str) -> str:
    gapless = f"gapless_{suffix}({name})" if suffix in KINDS else ".true._c_bool"
    element = "BYTES" if BLOCKING_KINDS[suffix].startswith("logical") else suffix.upper()
    size = f"storage_size({name})/8"
    return f"field_from({name}, GSNCCL_{element}, {size}, {gapless}, components, interleaved)"


def on_arrays(base: Procedure, suffix: str, blocking: bool) -> Procedure:
    """The same call with an array in place of each list of fields."""
    dummies, changed = [], {}
    for dummy in base.dummies[:-1]:
        if "gsnccl_field" in dummy.attributes:
            intent = "in" if dummy.name in ("from", "x", "y") else "inout"
            how = f"target, intent({intent})" if blocking else LASTING
            dummy = replace(dummy, attributes=f"{BLOCKING_KINDS[suffix]}, {how}")
            changed[dummy.name] = field_of(dummy.name, suffix)
        # Only the call that this one forwards to needs that.
        if dummy.name not in changed:
            dummy = replace(dummy, attributes=dummy.attributes.replace(" contiguous,", ""))
        if dummy.name == "result":  # of one dot product
            dummy = replace(dummy, shape="")
        dummies.append(dummy)
    body = [forward(base, changed)]
    binding = AS_DESCRIPTOR if suffix in KINDS else ""
    return Procedure(f"{base.name}_{suffix}", [*dummies, *LAYOUT, STAT], body, binding)


def on_mpi_f08(base: Procedure) -> Procedure:
    def converted(dummy: Argument) -> Argument:
        return replace(
            dummy, attributes=dummy.attributes.replace("integer(c_int)", "type(MPI_Comm)")
        )

    dummies = [converted(d) if d.name == "mpi" else d for d in base.dummies]
    return Procedure(f"{base.name}_f08", dummies, [forward(base, {"mpi": "mpi%MPI_VAL"})])


def procedures(function: Function, handles: list[str]) -> list[Procedure]:
    base = wrapper(function, [argument(function, p, handles) for p in function.parameters])
    types = {p.base for p in function.parameters}
    plain = replace(base, name=function.name.removeprefix("gsnccl_") + "_call")
    if "MPI_Comm" in types:
        return [plain, on_mpi_f08(plain)]
    if "gsnccl_field" in types and not for_all_ranks(function):
        blocking = "_nb" not in function.name or "_nbwait" in function.name
        kinds = list(BLOCKING_KINDS if blocking else KINDS)
        if function.name.endswith("_dot"):
            kinds = [kind for kind in KINDS if "f" in kind]
        return [plain, *(on_arrays(plain, kind, blocking) for kind in kinds)]
    return [base]


def contiguity_tests() -> list[Procedure]:
    return [
        Procedure(
            f"gapless_{suffix}",
            [Argument("array", "", f"{kind}, target, intent(in)", "(..)")],
            gapless_body(),
            " result(gapless)" + AS_DESCRIPTOR,
            "function",
        )
        for suffix, kind in KINDS.items()
    ]


def field_makers() -> list[Procedure]:
    return [
        Procedure(
            f"field_of_{suffix}",
            [Argument("array", "", f"{kind}, {LASTING}", "(..)"), *LAYOUT],
            ["type(gsnccl_field) :: field", f"field = {field_of('array', suffix)}"],
            " result(field)" + AS_DESCRIPTOR,
            "function",
        )
        for suffix, kind in KINDS.items()
    ]
