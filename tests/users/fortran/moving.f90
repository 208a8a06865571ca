! Runs the Fortran recipes of docs/moving.md. Like Nek5000's routines, they have no interface.
program moving
  use, intrinsic :: iso_c_binding
  use mpi_f08
  use gsnccl
  use gsnccl_mpi
  use gsnccl_neko
  implicit none
  external :: dssum, team_send, team_wait
  integer, parameter :: N = 1000
  type(gsnccl_comm) :: comm
  integer :: rank, ranks, provided

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call gsnccl_comm_create_mpi(MPI_COMM_WORLD, comm)
  call nek_array()
  call neko_team()
  call gsnccl_comm_free(comm)
  call MPI_Finalize()

contains

  subroutine nek_array()
    type(gsnccl_plan) :: plan
    real :: u(3)
    u = [1, 2, 3]
    call gsnccl_init_ids(comm, int([4, 0, 4], c_int64_t), plan)
    call dssum(plan, u, 3)
    if (any(u /= [4*ranks, 2, 4*ranks])) error stop 'dssum'
    call gsnccl_free(plan)
  end subroutine

  ! Each rank adds the values of the one before it. No loop has a barrier of its own at the recipes.
  subroutine neko_team()
    type(gsnccl_gs_comm) :: gs
    real(c_double), target :: u(N)
    integer :: i, step, left, wrong
    left = modulo(rank - 1, ranks)
    call gs%init(comm, [gsnccl_peer_list(modulo(rank + 1, ranks), [(i, i=1, N)])], &
                 [gsnccl_peer_list(left, [(i, i=1, N)])], memory=GSNCCL_MEMORY_HOST)
    wrong = 0
    do step = 1, 20
      !$omp parallel num_threads(3) reduction(+:wrong)
      !$omp do
      do i = 1, N
        u(i) = step*i + rank
      end do
      !$omp end do nowait
      call team_send(gs, u, N)
      call team_wait(gs, u, N, GSNCCL_ADD)
      !$omp do
      do i = 1, N
        if (u(i) /= 2*step*i + rank + left) wrong = wrong + 1
      end do
      !$omp end parallel
    end do
    if (wrong /= 0) error stop 'team'
    call gs%free()
  end subroutine
end program
