! The declarations of poisson.h.
module poisson
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int), parameter :: POISSON_RIM = 1, POISSON_INTERIOR = 2

  type, bind(c) :: poisson_data
    integer(c_int64_t) :: points
    type(c_ptr) :: ids, r, z, p, w, rz, pw, stream
  end type

  abstract interface
    subroutine poisson_step(solver) bind(c)
      import
      type(c_ptr), value, intent(in) :: solver
    end subroutine
    real(c_double) function poisson_value(solver) bind(c)
      import
      type(c_ptr), value, intent(in) :: solver
    end function
  end interface

  procedure(poisson_step), bind(c) :: poisson_update, poisson_turn, &
    poisson_begin_graph, poisson_end_graph, poisson_launch_graph, poisson_destroy
  procedure(poisson_value), bind(c) :: poisson_residual, poisson_squared_error

  interface
    subroutine poisson_select_gpu(rank) bind(c)
      import
      integer(c_int), value, intent(in) :: rank
    end subroutine
    type(c_ptr) function poisson_create(elements, order, rank, ranks, on_device, data) bind(c)
      import
      integer(c_int), value, intent(in) :: elements, order, rank, ranks, on_device
      type(poisson_data), intent(out) :: data
    end function
    subroutine poisson_operator(solver, part) bind(c)
      import
      type(c_ptr), value, intent(in) :: solver
      integer(c_int), value, intent(in) :: part
    end subroutine
  end interface
end module
