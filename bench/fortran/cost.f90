! What a call costs from Fortran, over the same call from C. The modules do the same work for any
! memory, so this takes a tiny exchange on the host, which has no launch to blur the difference.
program cost
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int64
  use gsnccl
  use gsnccl_neko
  implicit none

  interface
    integer(c_int) function calls_from_c(plan, u, count, split, times) bind(c)
      import
      type(c_ptr), value, intent(in) :: plan, u
      integer(c_int), value, intent(in) :: count, split, times
    end function
  end interface

  integer, parameter :: TIMES = 2000, BATCHES = 50
  integer, parameter :: C_APPLY = 1, C_SPLIT = 2, ARRAY = 3, FIELD = 4, NEKO = 5
  type(gsnccl_comm) :: comm
  type(gsnccl_gs_comm) :: gs
  real(c_double), target :: u(2, 2) = 1
  real :: best(NEKO) = huge(1.0)
  integer :: batch, way

  call gsnccl_comm_create_self(comm)
  call gs%init(comm, [gsnccl_peer_list(0, [1])], [gsnccl_peer_list(0, [4])], memory=GSNCCL_MEMORY_HOST)
  do batch = 1, BATCHES
    do way = 1, size(best)
      best(way) = min(best(way), microseconds())
    end do
  end do
  call gs%free()
  call gsnccl_comm_free(comm)

  print '(a)', 'microseconds, in the fastest batch         C   Fortran      more'
  call compare('gsnccl_apply of an array', best(C_APPLY), best(ARRAY))
  call compare('gsnccl_apply of a field', best(C_APPLY), best(FIELD))
  call compare('the Neko type''s send and wait', best(C_SPLIT), best(NEKO))

contains

  real function microseconds()
    integer(int64) :: first, last, rate
    integer :: i
    call system_clock(first, rate)
    select case (way)
    case (C_APPLY, C_SPLIT)
      if (calls_from_c(gs%plan%handle, c_loc(u), 4, way - C_APPLY, TIMES) /= 0) error stop 'C failed'
    case (ARRAY)
      do i = 1, TIMES
        call gsnccl_apply(gs%plan, u, GSNCCL_MAX)
      end do
    case (FIELD)
      do i = 1, TIMES
        call gsnccl_apply(gs%plan, gsnccl_field(c_loc(u), 4, GSNCCL_F64), GSNCCL_MAX)
      end do
    case (NEKO)
      do i = 1, TIMES
        call gs%nbsend(c_loc(u), 4, 0, c_null_ptr, c_null_ptr)
        call gs%nbwait(c_loc(u), 4, GSNCCL_MAX, c_null_ptr)
      end do
    end select
    call system_clock(last)
    microseconds = 1e6*real(last - first)/real(rate)/TIMES
  end function

  subroutine compare(name, c, fortran)
    character(*), intent(in) :: name
    real, intent(in) :: c, fortran
    print '(a, t35, 3f10.3)', name, c, fortran, fortran - c
  end subroutine
end program
