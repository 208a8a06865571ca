! Drives the Poisson solver from Fortran, as main.c does from C.
program main
  use gsnccl
  use gsnccl_mpi
  use mpi_f08
  use poisson
  implicit none

  integer, parameter :: ELEMENTS = 3, HIGHEST_ORDER = 10, MOST_ITERATIONS = 1000, BETWEEN_CHECKS = 10
  type(gsnccl_comm) :: comm
  type(gsnccl_comm_info) :: info
  type(gsnccl_plan) :: points
  type(c_ptr) :: kernels
  type(poisson_data) :: data
  character(16) :: option
  integer :: rank, order
  logical :: on_device

  call get_command_argument(1, option)
  if (option /= '' .and. option /= '--graph') error stop 'the only option is --graph'
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call poisson_select_gpu(rank)
  call gsnccl_comm_create_mpi(MPI_COMM_WORLD, comm)
  call gsnccl_comm_query(comm, info)
  on_device = info%device >= 0
  do order = 2, HIGHEST_ORDER, 2
    call solve(graph=on_device .and. option == '--graph')
  end do
  call gsnccl_comm_free(comm)
  call MPI_Finalize()

contains

  type(gsnccl_field) function field_of(vector)
    type(c_ptr), intent(in) :: vector
    field_of = gsnccl_field(vector, data%points, GSNCCL_F64)
  end function

  subroutine iterate()
    real(c_double), pointer :: rz, pw  ! they may be on the device, so they are only passed on
    call c_f_pointer(data%rz, rz)
    call c_f_pointer(data%pw, pw)
    call poisson_update(kernels)
    call gsnccl_dot(points, field_of(data%r), field_of(data%z), rz, stream=data%stream)
    call poisson_turn(kernels)

    call poisson_operator(kernels, POISSON_RIM)
    call gsnccl_nbsend(points, field_of(data%w), GSNCCL_ADD, stream=data%stream)
    call poisson_operator(kernels, POISSON_INTERIOR)
    call gsnccl_nbwait_dot(points, field_of(data%p), GSNCCL_ADD, pw, stream=data%stream)
  end subroutine

  subroutine solve(graph)
    logical, intent(in) :: graph
    integer(c_int64_t), pointer :: ids(:)
    real(c_double) :: goal, error
    integer :: iterations

    kernels = poisson_create(ELEMENTS, order, rank, info%ranks, merge(1, 0, on_device), data)
    call c_f_pointer(data%ids, ids, [data%points])
    call gsnccl_init_ids(comm, ids, points)

    call iterate()
    goal = 1d-14*poisson_residual(kernels)
    if (graph) then
      call poisson_begin_graph(kernels)
      call iterate()
      call poisson_end_graph(kernels)
    end if
    do iterations = 0, MOST_ITERATIONS - 1
      if (mod(iterations, BETWEEN_CHECKS) == 0) then
        if (poisson_residual(kernels) <= goal) exit
      end if
      if (graph) then
        call poisson_launch_graph(kernels)
      else
        call iterate()
      end if
    end do

    error = poisson_squared_error(kernels)
    call MPI_Allreduce(MPI_IN_PLACE, error, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
    if (rank == 0) print '("order ", i2, "  error ", es14.8, "  iterations ", i4, 2x, a)', &
      order, sqrt(error), iterations, trim(merge('device', 'host  ', on_device))
    call poisson_destroy(kernels)
    call gsnccl_free(points)
  end subroutine
end program
