! Exchanges of Fortran's arrays. All ranks hold the ids 1 to 4, and the last two entries are alone.
program arrays
  use, intrinsic :: iso_c_binding
  use gsnccl
  use support
  implicit none

  integer(c_int64_t), parameter :: IDS(2, 3) = reshape([1, 2, 3, 4, 0, 0], [2, 3])
  type(gsnccl_plan) :: plan
  integer :: copies(6)

  call start()
  copies = [ranks, ranks, ranks, ranks, 1, 1]
  call gsnccl_init_ids(comm, IDS, plan)
  call kinds_and_ranks()
  call complex_and_logical()
  call with_signs()
  call components()
  call sections()
  call sections_of_one_column()
  call device_pointers()
  call assembled()
  call dot_products()
  call gsnccl_free(plan)
  call expect(.not. c_associated(plan%handle), 'a freed handle is null')
  call finish()

contains

  subroutine kinds_and_ranks()
    real(c_float), target :: a(6)
    real(c_double), target :: b(1, 2, 3, 1)
    integer(c_int32_t) :: c(2, 3)
    integer(c_int64_t), allocatable, target :: d(:)
    a = 1; b = 1; c = 1
    allocate (d(-2:3), source=1_c_int64_t)
    call gsnccl_apply(plan, c, GSNCCL_ADD)
    call gsnccl_nbsend(plan, d, GSNCCL_ADD, tag=7)
    call gsnccl_apply(plan, [gsnccl_field_of(a), gsnccl_field_of(b)], GSNCCL_ADD)
    call gsnccl_nbwait(plan, GSNCCL_ADD, tag=7)
    call expect(all(a == copies .and. [b] == copies .and. [c] == copies .and. d == copies), 'kinds')
  end subroutine

  subroutine dot_products()
    real(c_double), target :: u(6), v(2, 3)
    real(c_float) :: a(12)
    real(c_double) :: one, two(2)
    integer :: stat
    u = 1; v = 2; a = 3
    call gsnccl_dot(plan, u, v, one)
    call expect(one == 2*(4 + 2*ranks), 'a dot product')
    call gsnccl_dot(plan, a, a, one, interleaved=2)
    call expect(one == 18*(4 + 2*ranks), 'a dot product of components')
    call gsnccl_dot(plan, [gsnccl_field_of(u), gsnccl_field_of(v)], &
                    [gsnccl_field_of(u), gsnccl_field_of(v)], two)
    call expect(all(two == [1, 4]*(4 + 2*ranks)), 'two dot products')
    call gsnccl_dot(plan, [gsnccl_field_of(u), gsnccl_field_of(v)], &
                    [gsnccl_field_of(u), gsnccl_field_of(v)], one, stat=stat)
    call expect(stat == GSNCCL_ERROR_ARGUMENT, 'a result that is too short')
    call gsnccl_apply_dot(plan, u, v, GSNCCL_ADD, one)
    call expect(all(u == copies) .and. one == 12*ranks, 'an exchange with a dot product')
    u = 1
    call gsnccl_nbsend(plan, u, GSNCCL_ADD)
    call gsnccl_nbwait_dot(plan, v, GSNCCL_ADD, two(2))
    call expect(two(2) == one, 'the same, split')
    two = [rank, -rank]
    call gsnccl_allreduce(plan, two, GSNCCL_MAX)
    call expect(all(two == [ranks - 1, 0]), 'a reduction')
  end subroutine

  subroutine complex_and_logical()
    type :: cell
      logical :: wet = .false., seen = .false.
    end type
    type(cell), target :: cells(6)
    complex(c_float_complex) :: a(6)
    complex(c_double_complex) :: b(2, 3)
    logical :: flags(2, 3)
    logical(c_bool) :: small(6)
    integer :: stat
    a = (1, 2); b = (0, 1)
    flags = rank == 0; small = rank == 0
    call gsnccl_apply(plan, a, GSNCCL_ADD)
    call gsnccl_apply(plan, b, GSNCCL_MUL)
    call expect(all(a == (1, 2)*copies .and. [b] == (0, 1)**copies), 'complex kinds')
    call gsnccl_apply(plan, flags, GSNCCL_OR)
    call gsnccl_apply(plan, small, GSNCCL_AND)
    call expect(all(flags(:, :2)) .and. all(flags(:, 3) .eqv. rank == 0), 'default logicals')
    call expect(logical(all(small(:4) .eqv. ranks == 1)), 'logicals of one byte')
    call gsnccl_apply(plan, flags, GSNCCL_ADD, stat=stat)
    call expect_refusal(stat, 'GSNCCL_ADD')
    cells(1)%seen = rank == 0
    call gsnccl_apply(plan, cells%seen, GSNCCL_OR)
    call expect(cells(1)%seen .and. count(cells%seen) == 1 .and. .not. any(cells%wet), 'a member')
  end subroutine

  subroutine with_signs()
    real(c_double), target :: u(2)
    type(gsnccl_plan) :: edge
    type(gsnccl_field) :: field
    u = [5, 2]
    call gsnccl_init_ids(comm, [1_c_int64_t, 1_c_int64_t], edge)
    call gsnccl_set_signs(edge, [1_c_int8_t, -1_c_int8_t])
    field = gsnccl_field_of(u)
    field%type = ior(field%type, GSNCCL_WITH_SIGNS)
    call gsnccl_apply(edge, field, GSNCCL_ADD)
    call expect(all(u == [3, -3]*ranks), 'signs')
    call gsnccl_free(edge)
  end subroutine

  subroutine components()
    real(c_double) :: outer(6, 2), inner(2, 6)
    integer :: stat
    outer = 1; inner = 1
    call gsnccl_apply(plan, outer, GSNCCL_ADD, components=2)
    call gsnccl_apply(plan, inner, GSNCCL_ADD, interleaved=2)
    call expect(all(outer == spread(copies, 2, 2)), 'components, one after the other')
    call expect(all(inner == spread(copies, 1, 2)), 'interleaved components')
    call gsnccl_apply(plan, outer, GSNCCL_ADD, components=5, stat=stat)
    call expect_refusal(stat, 'multiple')
  end subroutine

  subroutine sections()
    type :: pair
      real(c_double) :: x = 1, y = 1
    end type
    type(pair), target :: pairs(6)
    real(c_double), target :: u(6, 6)
    real(c_double), pointer :: ys(:)
    integer :: stat
    u = 1
    call gsnccl_nbsend(plan, u(:, 2), GSNCCL_ADD)
    call gsnccl_nbwait(plan, GSNCCL_ADD)
    call expect(all(u(:, 2) == copies) .and. all(u(:, 3:) == 1), 'a contiguous section')

    ys => pairs%y
    call gsnccl_nbsend(plan, u(2, :), GSNCCL_ADD, stat=stat)
    call expect_refusal(stat, 'not contiguous')
    call gsnccl_nbsend(plan, u(6:1:-1, 1), GSNCCL_ADD, stat=stat)
    call expect_refusal(stat, 'not contiguous')
    call gsnccl_nbsend(plan, pairs%y, GSNCCL_ADD, stat=stat)
    call expect_refusal(stat, 'not contiguous')
    call gsnccl_nbsend(plan, gsnccl_field_of(ys), GSNCCL_ADD, stat=stat)
    call expect_refusal(stat, 'not contiguous')
    call gsnccl_apply(plan, pairs%y, GSNCCL_ADD, stat=stat)
    call expect_refusal(stat, 'not contiguous')

    call gsnccl_apply(plan, gsnccl_field(c_loc(pairs(1)%y), 6, GSNCCL_F64, entry_stride=2), GSNCCL_ADD)
    call expect(all(pairs%y == copies .and. pairs%x == 1), 'a field with a stride')
    call assumed_size(u(:, 3))
  end subroutine

  ! An axis with one element may have any stride.
  subroutine sections_of_one_column()
    real(c_double), target :: a(7, 2), reversed(4, 3)
    real(c_float), target :: b(2, 4, 3, 2)
    integer(c_int32_t) :: c(1, 6)
    integer(c_int64_t), target :: d(-3:9, 0:2)
    integer(c_int64_t), pointer :: shifted(:, :)
    integer :: stat
    a = 1; b = 1; c = 1; d = 1; reversed = 1
    call gsnccl_apply(plan, a(1:6, 2:2), GSNCCL_ADD)
    call expect(all(a(:6, 2) == copies) .and. sum(a) == sum(copies) + 8, 'a(1:6, 2:2)')
    call gsnccl_nbsend(plan, b(:, 2:4, 3:3, 2:1:-2), GSNCCL_ADD)
    call gsnccl_nbwait(plan, GSNCCL_ADD)
    call expect(all([b(:, 2:, 3, 2)] == copies) .and. sum(b) == sum(copies) + 42, 'four axes')
    call gsnccl_apply(plan, c(1:1:5, :), GSNCCL_ADD)
    call expect(all(c(1, :) == copies), 'a stride along an axis of one')
    shifted(5:, -8:) => d(0:5, 1:1)
    call gsnccl_apply(plan, gsnccl_field_of(shifted), GSNCCL_ADD)
    call expect(all(d(0:5, 1) == copies) .and. sum(d) == sum(copies) + 33, 'other lower bounds')

    call gsnccl_apply(plan, a(1:3, :), GSNCCL_ADD, stat=stat)
    call expect_refusal(stat, 'not contiguous')
    call gsnccl_apply(plan, b(:, 1:1, :, 1:1), GSNCCL_ADD, stat=stat)
    call expect_refusal(stat, 'not contiguous')
    ! Its first and last elements are as far apart as in a contiguous one.
    call gsnccl_apply(plan, reversed(2:1:-1, 1:2), GSNCCL_ADD, stat=stat)
    call expect_refusal(stat, 'not contiguous')
  end subroutine

  subroutine assumed_size(u)
    real(c_double), intent(inout) :: u(2, *)
    integer :: stat
    call gsnccl_apply(plan, u, GSNCCL_ADD, stat=stat)
    call expect_refusal(stat, 'assumed-size')
    call gsnccl_apply(plan, u(:, :3), GSNCCL_ADD)
    call expect(all([u(:, :3)] == copies), 'a section of an assumed-size array')
  end subroutine

  subroutine device_pointers()
    real(c_double) :: u(6, 2)
    type(gsnccl_field) :: field
    logical :: done
    u = 1
    field = gsnccl_field(upload(u), 6, GSNCCL_F64, components=2)
    call gsnccl_apply(plan, field, GSNCCL_ADD, stream=stream)
    call record()
    call gsnccl_nbsend(plan, field, GSNCCL_ADD, deps=event, stream=stream)
    call gsnccl_nbwait(plan, GSNCCL_ADD, stream=stream)
    call download(field%data, u)
    call gsnccl_test(plan, done, stream=stream)
    call expect(done .and. all(u == spread(copies**2, 2, 2)), 'a device pointer')
  end subroutine

  subroutine assembled()
    type(gsnccl_assembled_info) :: info
    real(c_double), allocatable :: owned(:)
    real(c_double) :: u(6)
    integer(c_int32_t) :: index(6)
    call gsnccl_assemble(plan)
    call gsnccl_assembled_query(plan, info)
    call gsnccl_assembled_index(plan, index)
    call expect(info%total == 4 .and. sum(index) == 10 .and. index(6) == 0, 'indices from 1')
    allocate (owned(info%owned))
    u = 1
    call gsnccl_gather(plan, u, owned, GSNCCL_ADD)
    call gsnccl_scatter(plan, owned, u, GSNCCL_COPY)
    call expect(all(u == copies), 'a gather and a scatter')
  end subroutine
end program
