"""Whether an array's elements follow one another in memory, by their addresses.

is_contiguous may say no although they do: gfortran does for a(1:4, 2:2) of a(5, 2). Only an array
of known type and rank has elements to point at, so the test is written out for each of both.
"""

MOST_RANKS = 15

BODY = """\
logical(c_bool) :: gapless
integer(c_intptr_t) :: place(0:{ranks}), bytes
integer :: axis, i(0:{ranks})
gapless = size(array, kind=c_int64_t) <= 1 .or. is_contiguous(array)
if (gapless) return
bytes = storage_size(array)/8
! The first element, and then its neighbour along each axis.
do axis = 0, rank(array)
  i = 1
  i(axis) = 2
  if (axis > 0) then
    if (size(array, axis, c_int64_t) == 1) cycle
  end if
  select rank (array)
{cases}
  end select
  if (axis == 0) cycle
  if (place(axis) - place(0) /= bytes) return
  bytes = bytes*size(array, axis, c_int64_t)
end do
gapless = .true."""


def case(rank: int) -> str:
    element = f"array({', '.join(f'i({axis + 1})' for axis in range(rank))})"
    return f"  rank ({rank})\n    place(axis) = transfer(c_loc({element}), bytes)"


def gapless_body() -> list[str]:
    cases = "\n".join(case(rank + 1) for rank in range(MOST_RANKS))
    return BODY.format(ranks=MOST_RANKS, cases=cases).splitlines()
