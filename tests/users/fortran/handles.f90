! Plans, communicators, grids, meshes and the profiler, from Fortran.
program handles
  use, intrinsic :: iso_c_binding
  use gsnccl
  use gsnccl_mpi
  use support
  implicit none

  call start()
  call expect(gsnccl_version() == GSNCCL_MODULE_VERSION, 'the version')
  call lists()
  call lists_from_sections()
  call ghosts()
  call forest()
  call box()
  call old_mpi_module()
  call process_grid()
  call mesh_of_two()
  call finish()

contains

  subroutine lists()
    type(gsnccl_plan) :: plan
    type(gsnccl_peer_info) :: peer
    type(gsnccl_peer_list) :: none(0)
    type(gsnccl_profile_totals) :: totals
    integer(c_int32_t) :: u(2), stat
    call gsnccl_init(comm, 2, [gsnccl_peer_list(right, [1])], [gsnccl_peer_list(left, [2])], plan)
    call gsnccl_profile_name(plan, 'ring')
    call gsnccl_profile_start()
    u = rank
    call gsnccl_apply(plan, u, GSNCCL_COPY)
    call gsnccl_profile_stop()
    call gsnccl_profile_plan(plan, totals)
    call expect(all(u == [rank, left]) .and. totals%calls == 1, 'lists count from 1')
    if (ranks > 1) then
      call gsnccl_plan_peer(plan, 1, peer)
      call expect(peer%rank == min(left, right), 'peers count from 1')
    end if
    call gsnccl_free(plan)

    call gsnccl_init(comm, 2, [gsnccl_peer_list(right, [0])], [gsnccl_peer_list(left, [2])], plan, &
                     stat=stat)
    call expect_refusal(stat, 'index')
    call gsnccl_init(comm, 0, none, none, plan)
    call gsnccl_apply(plan, u(1:0), GSNCCL_ADD)
    call gsnccl_free(plan)
  end subroutine

  subroutine lists_from_sections()
    type(gsnccl_plan) :: plan
    integer(c_int32_t) :: pairs(2, 2), u(4)
    integer(c_int32_t), allocatable :: nothing(:)
    pairs = reshape([1, 3, 2, 4], shape(pairs))
    call gsnccl_init(comm, 4, [gsnccl_peer_list(right, pairs(1, :)), gsnccl_peer_list(rank, nothing)], &
                     [gsnccl_peer_list(index=pairs(2, :), rank=left), gsnccl_peer_list(rank)], plan)
    u = [1, 2, 3, 4]
    call gsnccl_apply(plan, u, GSNCCL_COPY)
    call expect(all(u == [1, 2, 1, 2]), 'lists from sections with a stride')
    call gsnccl_free(plan)
  end subroutine

  subroutine ghosts()
    type(gsnccl_plan) :: plan
    integer(c_int64_t) :: ids(3), found, stale(3)
    integer(c_int32_t) :: owners(2), u(2), stat
    ids = [rank, -1, right]
    call gsnccl_init_ghosts(comm, ids(::2), plan, owners=[rank, right])
    call gsnccl_plan_owner(plan, owners)
    call expect(all(owners == [rank, right]), 'owners')
    call gsnccl_plan_owner(plan, owners(:1), stat)
    call expect_refusal(stat, 'owner has 1 elements, but needs 2')
    u = [1, 0]
    call gsnccl_check_ghosts(plan, u, found, stale)
    call expect(found == 1 .and. stale(1) == 2, 'a stale ghost')
    call gsnccl_free(plan)
    call gsnccl_init_ghosts(comm, ids, plan)
    call gsnccl_free(plan)
  end subroutine

  subroutine forest()
    type(gsnccl_plan) :: plan
    integer(c_int32_t), target :: roots(2), leaves(3)
    integer(c_int8_t) :: primary(3)
    integer :: stat
    call gsnccl_init_forest(comm, 2, [right, -1, right], [2, 0], plan, stat=stat)
    call expect_refusal(stat, 'index has 2 elements, but needs 3')
    call gsnccl_init_forest(comm, 2, [right, -1, right], [2, 0, 2], plan)
    roots = [7, rank]
    leaves = -1
    call gsnccl_transfer(plan, roots, leaves, GSNCCL_COPY)
    call expect(all(leaves == [right, -1, right]), 'a transfer')
    call gsnccl_nbtransfer(plan, leaves, roots, ior(GSNCCL_ADD, GSNCCL_TRANSPOSE))
    call gsnccl_nbwait(plan, GSNCCL_ADD)
    call expect(all(roots == [7, 3*rank]), 'a transfer back')
    call gsnccl_plan_primary(plan, primary)
    call expect(all(primary == [0, 1, 0]), 'primary entries')
    call gsnccl_free(plan)
  end subroutine

  subroutine box()
    type(gsnccl_box) :: shape
    type(gsnccl_block) :: block
    type(gsnccl_plan) :: plan
    integer(c_int32_t) :: u(0:3, 3)
    call gsnccl_box_init(shape)
    shape%dimensions = 2
    shape%extent(:2) = [2*ranks, 3]
    shape%grid(:2) = [ranks, 1]
    shape%below(1) = 1
    shape%above(1) = 1
    shape%periodic(1) = 1
    call gsnccl_box_query(shape, ranks, rank, block)
    call gsnccl_init_box(comm, shape, plan)
    u = rank
    call gsnccl_apply(plan, u, GSNCCL_COPY)
    call expect(block%count == size(u) .and. all(u(0, :) == left .and. u(3, :) == right), 'a box')
    call gsnccl_free(plan)
  end subroutine

  subroutine old_mpi_module()
    use mpi
    type(gsnccl_comm) :: half
    type(gsnccl_comm_config) :: config
    type(gsnccl_comm_info) :: info
    integer :: split, stat
    call MPI_Comm_split(MPI_COMM_WORLD, mod(rank, 2), rank, split, stat)
    call gsnccl_comm_config_init(config)
    config%transport = GSNCCL_TRANSPORT_HOST
    call gsnccl_comm_create_mpi(split, half, config)
    call gsnccl_comm_query(half, info)
    call expect(info%rank == rank/2 .and. info%device == -1, 'a split communicator')
    call expect(len(gsnccl_string(info%host_only_reason)) > 0, 'text')
    call gsnccl_comm_free(half)
    call MPI_Comm_free(split, stat)
    call gsnccl_comm_create_mpi(MPI_COMM_NULL, half, stat=stat)
    call expect_refusal(stat, 'MPI_COMM_NULL')
  end subroutine

  subroutine process_grid()
    use mpi_f08
    type(gsnccl_grid) :: grid
    type(MPI_Comm) :: row
    integer :: columns
    call gsnccl_grid_create(MPI_COMM_WORLD, 1, ranks, GSNCCL_ROW_MAJOR, grid)
    call gsnccl_grid_mpi(grid, GSNCCL_GRID_ROW, row)
    call MPI_Comm_size(row, columns)
    call expect(columns == ranks, 'the row of a grid')
    call gsnccl_grid_free(grid)
  end subroutine

  subroutine mesh_of_two()
    type(gsnccl_comm_config) :: config
    type(gsnccl_mesh) :: mesh
    type(gsnccl_plan) :: plans(2)
    type(gsnccl_field) :: fields(1, 2)
    integer(c_int64_t), target :: id, u(2)
    integer :: stat
    call gsnccl_comm_config_init(config)
    config%transport = GSNCCL_TRANSPORT_HOST
    call gsnccl_mesh_create(2, mesh, config=config)
    id = 9
    u = [1, 10]
    call gsnccl_mesh_init_ids(mesh, [1_c_int64_t, 1_c_int64_t], [c_loc(id), c_loc(id)], plans)
    fields(1, :) = [gsnccl_field_of(u(1)), gsnccl_field_of(u(2))]
    call gsnccl_mesh_apply(mesh, plans, fields, GSNCCL_ADD)
    call expect(all(u == 11), 'a mesh')
    call gsnccl_mesh_apply(mesh, plans(:1), fields, GSNCCL_ADD, stat=stat)
    call expect_refusal(stat, 'plans has 1 elements')
    call gsnccl_free(plans(1))
    call gsnccl_free(plans(2))
    call gsnccl_mesh_free(mesh)
  end subroutine
end program
