c     Every Fortran 77 call of gslib's gather-scatter. All ranks have
c     the ids 7 and 9. One copy of 7 is flagged, and entry 3 has no id.
      program relinked
      implicit none
      include 'mpif.h'
      integer, parameter :: DOUBLE = 1, INT4 = 2, INT8 = 3
      integer, parameter :: ADD = 1, MUL = 2, LEAST = 3, MOST = 4
      integer, parameter :: N = 4
      integer ierr, me, np, h, w, k
      integer(8) id(N)

      call mpi_init(ierr)
      call mpi_comm_rank(mpi_comm_world, me, ierr)
      call mpi_comm_size(mpi_comm_world, np, ierr)
      id = [7, -7, 0, 9]

      call fgslib_gs_setup(h, id, N, mpi_comm_world, np)
      do k = 0, 1
        call single(k == 1)
        call vectors(k == 1)
        call many(k == 1)
      end do
      call fields()
      call fgslib_gs_free(h)

      call fgslib_gs_unique(id, N, mpi_comm_world, np)
      call expect(all(id == [merge(7, -7, me == mod(7, np)), -7, 0,
     &                       merge(9, -9, me == mod(9, np))]), 'unique')
      call fgslib_gs_setup_pick(h, id, N, mpi_comm_world, np, 2)
      call owners()
      call mpi_finalize(ierr)

      contains

      subroutine expect(holds, what)
      logical, intent(in) :: holds
      character(*), intent(in) :: what
      if (.not. holds) error stop what
      end subroutine

      subroutine single(split)
      logical, intent(in) :: split
      real(8) u(N)
      u = [1, 2, 3, 4]
      if (split) then
        call fgslib_igs_op(h, u, DOUBLE, ADD, 1, w)
        call fgslib_gs_op_wait(w)
      else
        call fgslib_gs_op(h, u, DOUBLE, ADD, 1)
      end if
      call expect(all(u == [3*np, 2, 3, 4*np]), 'single')
      end subroutine

      subroutine vectors(split)
      logical, intent(in) :: split
      integer u(2, N)
      u = reshape([1, 2, 3, 4, 5, 6, 7, 8], [2, N]) - me
      if (split) then
        call fgslib_igs_op_vec(h, u, 2, INT4, LEAST, 0, w)
        call fgslib_gs_op_wait(w)
      else
        call fgslib_gs_op_vec(h, u, 2, INT4, LEAST, 0)
      end if
      call expect(all([u] == [2 - np, 3 - np, 2 - np, 3 - np, 5 - me,
     &                        6 - me, 8 - np, 9 - np]), 'vectors')
      end subroutine

      subroutine many(split)
      logical, intent(in) :: split
      real(8) u(N), v(N), x(N)
      u = 2
      v = 3
      x = 4
      if (split) then
        call fgslib_igs_op_many(h, u, v, x, u, u, u, 2, DOUBLE, MUL, 0,
     &                          w)
        call fgslib_gs_op_wait(w)
      else
        call fgslib_gs_op_many(h, u, v, x, u, u, u, 2, DOUBLE, MUL, 0)
      end if
      call expect(all(u == [2**np, 2**np, 2, 2**np]) .and.
     &            all(v == [3**np, 3**np, 3, 3**np]) .and. all(x == 4),
     &            'many')
      end subroutine

      subroutine fields()
      integer(8), parameter :: BIG = 2_8**40
      integer(8) u(N + 1, 2)
      u = BIG + me
      call fgslib_gs_op_fields(h, u, N + 1, 2, INT8, MOST, 0)
      call expect(all(u([1, 2, 4], :) == BIG + np - 1) .and.
     &            all(u([3, 5], :) == BIG + me), 'fields')
      end subroutine

      subroutine owners()
      real(8) u(N)
      u = me
      call fgslib_gs_op(h, u, DOUBLE, ADD, 0)
      call expect(all(u == [mod(7, np), mod(7, np), me, mod(9, np)]),
     &            'owners')
      end subroutine

      end program
