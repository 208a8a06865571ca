<abi-corpus version='2.1'>
  <elf-function-symbols>
    <elf-symbol name='gsnccl_allreduce' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_apply' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_apply_dot' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_assemble' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_assembled_index' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_assembled_query' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_box_init' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_box_query' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_check_ghosts' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_comm_abort' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_comm_config_init' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_comm_create' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_comm_create_mpi' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_comm_create_mpi_f' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_comm_create_self' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_comm_cublas' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_comm_event' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_comm_free' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_comm_nccl' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_comm_query' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_comm_status' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_comm_stream' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_device_count' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_dot' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_free' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_gather' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_grid_comm' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_grid_create' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_grid_create_f' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_grid_cublas' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_grid_event' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_grid_free' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_grid_mpi' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_grid_mpi_f' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_grid_nccl' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_grid_query' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_grid_retain' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_grid_stream' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_halo_create' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_halo_free' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_halo_give' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_halo_step' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_halo_take' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_init' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_init_assembled' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_init_box' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_init_forest' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_init_ghosts' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_init_ids' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_init_subset' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_last_error' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_mesh_apply' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_mesh_can_access' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_mesh_create' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_mesh_free' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_mesh_gather' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_mesh_init' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_mesh_init_box' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_mesh_init_ghosts' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_mesh_init_ids' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_mesh_nbsend' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_mesh_nbwait' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_mesh_nccl' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_mesh_query' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_mesh_run' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_mesh_scatter' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_mesh_size' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_nbgather' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_nbrecv' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_nbscatter' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_nbsend' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_nbtransfer' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_nbwait' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_nbwait_dot' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_plan_config_init' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_plan_multiplicity' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_plan_owner' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_plan_peer' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_plan_primary' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_plan_query' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_plan_shared' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_profile_comm' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_profile_count' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_profile_name' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_profile_peer' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_profile_plan' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_profile_reset' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_profile_start' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_profile_stop' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_profile_write' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_report' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_reserve' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_scatter' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_set_signs' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_ADD' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_AND' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_AVERAGE' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_BF16' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_BYTES' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_CHANNELS' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_COLUMN_MAJOR' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_COMPLEX_F32' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_COMPLEX_F64' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_COPY' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_CURRENT_DEVICE' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_END_BARE' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_END_MIRROR' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_END_OPEN' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_END_REFLECT' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_ERROR_ABORTED' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_ERROR_ARGUMENT' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_ERROR_BUSY' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_ERROR_CUDA' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_ERROR_INTERNAL' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_ERROR_MEMORY' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_ERROR_MESSAGING' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_ERROR_MISMATCH' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_ERROR_NCCL' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_ERROR_STATE' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_ERROR_TIMEOUT' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_F16' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_F32' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_F64' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_FIRST' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_GRID_ALL' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_GRID_COLUMN' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_GRID_ROW' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_I32' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_I64' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_MAX' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_MAX_DIMENSIONS' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_MAX_ENTRY_BYTES' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_MAX_FIELDS' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_MAX_TAG' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_MEMORY_AUTO' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_MEMORY_DEVICE' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_MEMORY_HOST' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_MIN' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_MUL' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_OP_LATER' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_OR' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_ORDER_C' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_ORDER_FORTRAN' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_ROW_MAJOR' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_SUCCESS' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_SYMMETRIC' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_TAG_APPLY' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_TRANSPORT_AUTO' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_TRANSPORT_DIRECT' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_TRANSPORT_HOST' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_TRANSPORT_NCCL' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_TRANSPORT_RELAY' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_TRANSPORT_RELAY_DEVICE' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_TRANSPOSE' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_U32' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_U64' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_U8' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_VIEW_VERSION' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_WITH_SIGNS' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_takes_GSNCCL_XOR' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_test' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_transfer' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_version' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_watch' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gsnccl_watch_report' version='GSNCCL_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='stub.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <array-type-def dimensions='1' type-id='505bed1a' size-in-bits='192' id='0359bec7'>
      <subrange length='3' type-id='f0981eeb' id='56f209d2'/>
    </array-type-def>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <enum-decl name='of_GSNCCL_ADD' id='735eb6b4'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_ADD' value='1'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_AND' id='074f0226'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_AND' value='7'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_AVERAGE' id='e46a0268'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_AVERAGE' value='11'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_BF16' id='448e81ca'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_BF16' value='9'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_BYTES' id='de474984'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_BYTES' value='5'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_CHANNELS' id='f33afc95'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_CHANNELS' value='4'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_COLUMN_MAJOR' id='0be3f34d'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_COLUMN_MAJOR' value='0'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_COMPLEX_F32' id='df51783b'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_COMPLEX_F32' value='6'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_COMPLEX_F64' id='4f58e450'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_COMPLEX_F64' value='7'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_COPY' id='adba4164'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_COPY' value='5'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_CURRENT_DEVICE' id='79ab94b5'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_CURRENT_DEVICE' value='-1'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_END_BARE' id='8530f58f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_END_BARE' value='1'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_END_MIRROR' id='d23d6fcc'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_END_MIRROR' value='2'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_END_OPEN' id='372d3e13'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_END_OPEN' value='0'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_END_REFLECT' id='a534ddac'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_END_REFLECT' value='3'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_ERROR_ABORTED' id='c8bd6bad'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_ERROR_ABORTED' value='10'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_ERROR_ARGUMENT' id='9c1424e5'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_ERROR_ARGUMENT' value='1'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_ERROR_BUSY' id='34c5d56f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_ERROR_BUSY' value='3'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_ERROR_CUDA' id='c4f79f21'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_ERROR_CUDA' value='5'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_ERROR_INTERNAL' id='0b4702d7'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_ERROR_INTERNAL' value='11'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_ERROR_MEMORY' id='2b4d8ef5'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_ERROR_MEMORY' value='4'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_ERROR_MESSAGING' id='14644b82'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_ERROR_MESSAGING' value='7'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_ERROR_MISMATCH' id='f3668686'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_ERROR_MISMATCH' value='9'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_ERROR_NCCL' id='dc8a7d82'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_ERROR_NCCL' value='6'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_ERROR_STATE' id='3030241f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_ERROR_STATE' value='2'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_ERROR_TIMEOUT' id='c08f227d'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_ERROR_TIMEOUT' value='8'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_F16' id='1807d1ca'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_F16' value='8'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_F32' id='9c0d1ec4'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_F32' value='1'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_F64' id='18191aeb'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_F64' value='2'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_FIRST' id='69ff6881'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_FIRST' value='10'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_GRID_ALL' id='ce5f6451'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_GRID_ALL' value='0'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_GRID_COLUMN' id='87e03e78'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_GRID_COLUMN' value='2'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_GRID_ROW' id='9af71f76'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_GRID_ROW' value='1'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_I32' id='e27db4a5'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_I32' value='3'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_I64' id='de70e266'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_I64' value='4'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_MAX' id='0fc88759'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_MAX' value='4'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_MAX_DIMENSIONS' id='8357ad8b'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_MAX_DIMENSIONS' value='3'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_MAX_ENTRY_BYTES' id='cab93dca'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_MAX_ENTRY_BYTES' value='1048576'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_MAX_FIELDS' id='4733153f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_MAX_FIELDS' value='512'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_MAX_TAG' id='3879ba6a'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_MAX_TAG' value='32767'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_MEMORY_AUTO' id='5ba765f8'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_MEMORY_AUTO' value='0'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_MEMORY_DEVICE' id='c7484489'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_MEMORY_DEVICE' value='2'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_MEMORY_HOST' id='4e8064cd'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_MEMORY_HOST' value='1'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_MIN' id='01b4e997'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_MIN' value='3'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_MUL' id='e3aa2d01'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_MUL' value='2'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_OP_LATER' id='83eb02a3'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_OP_LATER' value='6'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_OR' id='729f3724'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_OR' value='8'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_ORDER_C' id='d58702c1'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_ORDER_C' value='0'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_ORDER_FORTRAN' id='42dbe32a'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_ORDER_FORTRAN' value='1'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_ROW_MAJOR' id='57cf8849'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_ROW_MAJOR' value='1'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_SUCCESS' id='0faab890'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_SUCCESS' value='0'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_SYMMETRIC' id='b155a060'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_SYMMETRIC' value='512'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_TAG_APPLY' id='12701308'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_TAG_APPLY' value='-1'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_TRANSPORT_AUTO' id='871c9574'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_TRANSPORT_AUTO' value='0'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_TRANSPORT_DIRECT' id='ac7515be'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_TRANSPORT_DIRECT' value='1'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_TRANSPORT_HOST' id='312bee41'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_TRANSPORT_HOST' value='3'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_TRANSPORT_NCCL' id='7f3a5147'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_TRANSPORT_NCCL' value='2'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_TRANSPORT_RELAY' id='61e045f4'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_TRANSPORT_RELAY' value='4'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_TRANSPORT_RELAY_DEVICE' id='a32fb4df'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_TRANSPORT_RELAY_DEVICE' value='5'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_TRANSPOSE' id='006cde40'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_TRANSPOSE' value='256'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_U32' id='1dc934b1'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_U32' value='11'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_U64' id='91d0a712'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_U64' value='12'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_U8' id='40adf2f8'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_U8' value='10'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_VIEW_VERSION' id='e216b5f7'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_VIEW_VERSION' value='1'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_WITH_SIGNS' id='26b0ce54'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_WITH_SIGNS' value='256'/>
    </enum-decl>
    <enum-decl name='of_GSNCCL_XOR' id='c3f1b73e'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='VALUE_OF_GSNCCL_XOR' value='9'/>
    </enum-decl>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <array-type-def dimensions='1' type-id='3ff5601b' size-in-bits='96' id='e86b43ed'>
      <subrange length='3' type-id='f0981eeb' id='56f209d2'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9da381c4' size-in-bits='128' id='eded4775'>
      <subrange length='2' type-id='f0981eeb' id='52efc4ef'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9da381c4' size-in-bits='192' id='e9ef7fc0'>
      <subrange length='3' type-id='f0981eeb' id='56f209d2'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='95e97e5e' size-in-bits='2272' id='2a08e3c2'>
      <subrange length='71' type-id='f0981eeb' id='22e729cd'/>
    </array-type-def>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <type-decl name='signed char' size-in-bits='8' id='28577a57'/>
    <class-decl name='gsnccl_assembled_info' size-in-bits='256' is-struct='yes' naming-typedef-id='1ec67eb6' visibility='default' id='d1806ed9'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='owned' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='ghosts' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='offset' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='total' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gsnccl_block' size-in-bits='1088' is-struct='yes' naming-typedef-id='645f138c' visibility='default' id='f9ce8019'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='grid' type-id='e86b43ed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='position' type-id='e86b43ed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='offset' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='extent' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='stride' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='first' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='count' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='below' type-id='e86b43ed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='992'>
        <var-decl name='above' type-id='e86b43ed' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gsnccl_box' size-in-bits='1344' is-struct='yes' naming-typedef-id='5b091934' visibility='default' id='0b69d3a1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dimensions' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='order' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='corners' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='periodic' type-id='e86b43ed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='below' type-id='e86b43ed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='above' type-id='e86b43ed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='padding' type-id='e86b43ed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='grid' type-id='e86b43ed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='extent' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='lengths' type-id='0359bec7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='lower_end' type-id='e86b43ed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1120'>
        <var-decl name='upper_end' type-id='e86b43ed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='nodal' type-id='e86b43ed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1312'>
        <var-decl name='rank_order' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gsnccl_comm_config' size-in-bits='640' is-struct='yes' naming-typedef-id='acede6f6' visibility='default' id='7c78ffd7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='device' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='transport' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='timeout' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='error_handler' type-id='b7971b50' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='error_context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='direct_domain' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='graphs_end_first' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='nccl' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='stream' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='remote_transport' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='608'>
        <var-decl name='may_block' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gsnccl_comm_info' size-in-bits='448' is-struct='yes' naming-typedef-id='69e4a4a4' visibility='default' id='35e0aed5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='rank' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='ranks' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='device' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='uses_nccl' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='setup_messages' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='setup_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='pool_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='host_only_reason' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='plans' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gsnccl_field' size-in-bits='512' is-struct='yes' naming-typedef-id='570591cd' visibility='default' id='50106044'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='count' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='type' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='components' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='component_stride' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='entry_stride' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='memory' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='element_size' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='reserved' type-id='eded4775' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gsnccl_grid_info' size-in-bits='256' is-struct='yes' naming-typedef-id='0e0e0274' visibility='default' id='d60d2275'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='rank' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='ranks' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='rows' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='columns' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='row' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='column' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='device' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='owns_stream' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gsnccl_lists' size-in-bits='256' is-struct='yes' naming-typedef-id='7e762758' visibility='default' id='a991fcb9'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='peers' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='rank' type-id='1f526493' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='offset' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='index' type-id='1f526493' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gsnccl_mesh_info' size-in-bits='192' is-struct='yes' naming-typedef-id='95edd3cf' visibility='default' id='51e889f6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='comm' type-id='7308ec0e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='stream' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='device' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='sharers' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gsnccl_messaging' size-in-bits='576' is-struct='yes' naming-typedef-id='a357aa5d' visibility='default' id='b4460ee8'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='rank' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='ranks' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='send' type-id='d4fa237b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='receive' type-id='d4fa237b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='test' type-id='dcb01660' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='cancel' type-id='debb4ee8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='release' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='any_thread' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='device_memory' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gsnccl_peer_info' size-in-bits='256' is-struct='yes' naming-typedef-id='2b2eb3e8' visibility='default' id='c6a5a551'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='rank' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='transport' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='sent' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='received' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reason' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gsnccl_plan_config' size-in-bits='256' is-struct='yes' naming-typedef-id='677ec35b' visibility='default' id='8d3b8b1a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='index_base' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='zero_is_id' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='unique' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='any_partition' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='host_only' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gsnccl_plan_info' size-in-bits='448' is-struct='yes' naming-typedef-id='df1c8751' visibility='default' id='37ccc4f0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='count' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='peers' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='shared' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='host_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='device_table_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='device_buffer_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='choice' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gsnccl_profile_totals' size-in-bits='640' is-struct='yes' naming-typedef-id='41f21cde' visibility='default' id='49198151'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='calls' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='captured' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='timed' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='sent_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='received_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='pack_seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='local_seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='wait_seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='unpack_seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='host_seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gsnccl_view' size-in-bits='2304' is-struct='yes' naming-typedef-id='2e9a4fd6' visibility='default' id='e5a2eca9'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='version' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='contents' type-id='2a08e3c2' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='MPI_Comm' type-id='d934cde2' id='0013bf71'/>
    <typedef-decl name='__int32_t' type-id='95e97e5e' id='33f57a65'/>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='__int8_t' type-id='28577a57' id='2171a512'/>
    <typedef-decl name='__uint8_t' type-id='002ac4a6' id='c51d6389'/>
    <typedef-decl name='gsnccl_assembled_info' type-id='d1806ed9' id='1ec67eb6'/>
    <typedef-decl name='gsnccl_block' type-id='f9ce8019' id='645f138c'/>
    <typedef-decl name='gsnccl_box' type-id='0b69d3a1' id='5b091934'/>
    <typedef-decl name='gsnccl_comm' type-id='7342b1a8' id='aceec0f7'/>
    <typedef-decl name='gsnccl_comm_config' type-id='7c78ffd7' id='acede6f6'/>
    <typedef-decl name='gsnccl_comm_info' type-id='35e0aed5' id='69e4a4a4'/>
    <typedef-decl name='gsnccl_error_handler' type-id='03e976a4' id='b7971b50'/>
    <typedef-decl name='gsnccl_field' type-id='50106044' id='570591cd'/>
    <typedef-decl name='gsnccl_grid' type-id='594b4b88' id='dbe711c7'/>
    <typedef-decl name='gsnccl_grid_info' type-id='d60d2275' id='0e0e0274'/>
    <typedef-decl name='gsnccl_halo' type-id='ad6c7f46' id='19b66551'/>
    <typedef-decl name='gsnccl_lists' type-id='a991fcb9' id='7e762758'/>
    <typedef-decl name='gsnccl_mesh' type-id='55f0d43d' id='b9a29876'/>
    <typedef-decl name='gsnccl_mesh_info' type-id='51e889f6' id='95edd3cf'/>
    <typedef-decl name='gsnccl_mesh_work' type-id='7d70953f' id='b5567e06'/>
    <typedef-decl name='gsnccl_messaging' type-id='b4460ee8' id='a357aa5d'/>
    <typedef-decl name='gsnccl_peer_info' type-id='c6a5a551' id='2b2eb3e8'/>
    <typedef-decl name='gsnccl_plan' type-id='ae9bb01b' id='25ebdb8c'/>
    <typedef-decl name='gsnccl_plan_config' type-id='8d3b8b1a' id='677ec35b'/>
    <typedef-decl name='gsnccl_plan_info' type-id='37ccc4f0' id='df1c8751'/>
    <typedef-decl name='gsnccl_profile_totals' type-id='49198151' id='41f21cde'/>
    <typedef-decl name='gsnccl_view' type-id='e5a2eca9' id='2e9a4fd6'/>
    <typedef-decl name='int32_t' type-id='33f57a65' id='3ff5601b'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='int8_t' type-id='2171a512' id='ee31ee44'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <typedef-decl name='uint8_t' type-id='c51d6389' id='b96825af'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <pointer-type-def type-id='0013bf71' size-in-bits='64' id='f7eee7a2'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <qualified-type-def type-id='5b091934' const='yes' id='f8ad82a4'/>
    <pointer-type-def type-id='f8ad82a4' size-in-bits='64' id='0724858a'/>
    <qualified-type-def type-id='aceec0f7' const='yes' id='3553b627'/>
    <pointer-type-def type-id='3553b627' size-in-bits='64' id='ffc79677'/>
    <qualified-type-def type-id='acede6f6' const='yes' id='06fa5c66'/>
    <pointer-type-def type-id='06fa5c66' size-in-bits='64' id='481f4ba4'/>
    <qualified-type-def type-id='570591cd' const='yes' id='55d2781d'/>
    <pointer-type-def type-id='55d2781d' size-in-bits='64' id='51533e95'/>
    <qualified-type-def type-id='dbe711c7' const='yes' id='db0dbf97'/>
    <pointer-type-def type-id='db0dbf97' size-in-bits='64' id='93a4d687'/>
    <qualified-type-def type-id='7e762758' const='yes' id='3b06c748'/>
    <pointer-type-def type-id='3b06c748' size-in-bits='64' id='4dabdf46'/>
    <qualified-type-def type-id='b9a29876' const='yes' id='01b77706'/>
    <pointer-type-def type-id='01b77706' size-in-bits='64' id='dfd09a44'/>
    <qualified-type-def type-id='a357aa5d' const='yes' id='4f06832d'/>
    <pointer-type-def type-id='4f06832d' size-in-bits='64' id='6e404405'/>
    <qualified-type-def type-id='25ebdb8c' const='yes' id='44f6d09c'/>
    <pointer-type-def type-id='44f6d09c' size-in-bits='64' id='468a8e82'/>
    <qualified-type-def type-id='677ec35b' const='yes' id='c4d9822b'/>
    <pointer-type-def type-id='c4d9822b' size-in-bits='64' id='e367a793'/>
    <qualified-type-def type-id='3ff5601b' const='yes' id='922df12b'/>
    <pointer-type-def type-id='922df12b' size-in-bits='64' id='1f526493'/>
    <qualified-type-def type-id='1f526493' const='yes' id='c1351128'/>
    <pointer-type-def type-id='c1351128' size-in-bits='64' id='2889c626'/>
    <qualified-type-def type-id='9da381c4' const='yes' id='f07b7694'/>
    <pointer-type-def type-id='f07b7694' size-in-bits='64' id='505bed1a'/>
    <qualified-type-def type-id='505bed1a' const='yes' id='53d0b9e5'/>
    <pointer-type-def type-id='53d0b9e5' size-in-bits='64' id='c09480dd'/>
    <qualified-type-def type-id='ee31ee44' const='yes' id='721c32d4'/>
    <pointer-type-def type-id='721c32d4' size-in-bits='64' id='a06445da'/>
    <pointer-type-def type-id='a0eb0f08' size-in-bits='64' id='7408d286'/>
    <pointer-type-def type-id='1ec67eb6' size-in-bits='64' id='1647c461'/>
    <pointer-type-def type-id='645f138c' size-in-bits='64' id='43391421'/>
    <pointer-type-def type-id='5b091934' size-in-bits='64' id='b5d17679'/>
    <pointer-type-def type-id='aceec0f7' size-in-bits='64' id='7308ec0e'/>
    <pointer-type-def type-id='7308ec0e' size-in-bits='64' id='3b0bbcac'/>
    <pointer-type-def type-id='acede6f6' size-in-bits='64' id='cf93647f'/>
    <pointer-type-def type-id='69e4a4a4' size-in-bits='64' id='68b6d0e5'/>
    <pointer-type-def type-id='dbe711c7' size-in-bits='64' id='00d5b4ee'/>
    <pointer-type-def type-id='00d5b4ee' size-in-bits='64' id='146b908c'/>
    <pointer-type-def type-id='0e0e0274' size-in-bits='64' id='7989b285'/>
    <pointer-type-def type-id='19b66551' size-in-bits='64' id='ca49a84c'/>
    <pointer-type-def type-id='ca49a84c' size-in-bits='64' id='d7f41892'/>
    <pointer-type-def type-id='b9a29876' size-in-bits='64' id='d72ae80d'/>
    <pointer-type-def type-id='d72ae80d' size-in-bits='64' id='df8b7565'/>
    <pointer-type-def type-id='95edd3cf' size-in-bits='64' id='e041f71c'/>
    <pointer-type-def type-id='2b2eb3e8' size-in-bits='64' id='58b6af09'/>
    <pointer-type-def type-id='25ebdb8c' size-in-bits='64' id='d71d5ebb'/>
    <qualified-type-def type-id='d71d5ebb' const='yes' id='f5ac24b0'/>
    <pointer-type-def type-id='f5ac24b0' size-in-bits='64' id='57fd9e6e'/>
    <pointer-type-def type-id='d71d5ebb' size-in-bits='64' id='343bde43'/>
    <pointer-type-def type-id='677ec35b' size-in-bits='64' id='0d972618'/>
    <pointer-type-def type-id='df1c8751' size-in-bits='64' id='f3b1df96'/>
    <pointer-type-def type-id='41f21cde' size-in-bits='64' id='9d937ab9'/>
    <pointer-type-def type-id='2e9a4fd6' size-in-bits='64' id='537f5d41'/>
    <pointer-type-def type-id='18626193' size-in-bits='64' id='7d70953f'/>
    <pointer-type-def type-id='5bc49857' size-in-bits='64' id='d4fa237b'/>
    <pointer-type-def type-id='75c3bc2e' size-in-bits='64' id='dcb01660'/>
    <pointer-type-def type-id='95e97e5e' size-in-bits='64' id='7292109c'/>
    <pointer-type-def type-id='3ff5601b' size-in-bits='64' id='4aafb922'/>
    <pointer-type-def type-id='9da381c4' size-in-bits='64' id='cb785ebf'/>
    <pointer-type-def type-id='c6539e64' size-in-bits='64' id='d934cde2'/>
    <pointer-type-def type-id='b96825af' size-in-bits='64' id='ae3e8ca6'/>
    <pointer-type-def type-id='c5c76c9c' size-in-bits='64' id='b7f9d8e6'/>
    <pointer-type-def type-id='60d93f92' size-in-bits='64' id='03e976a4'/>
    <pointer-type-def type-id='c039af2e' size-in-bits='64' id='debb4ee8'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <qualified-type-def type-id='eaa32e2f' const='yes' id='83be723c'/>
    <pointer-type-def type-id='83be723c' size-in-bits='64' id='7acd98a2'/>
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df'/>
    <class-decl name='gsnccl_comm' is-struct='yes' visibility='default' is-declaration-only='yes' id='7342b1a8'/>
    <class-decl name='gsnccl_grid' is-struct='yes' visibility='default' is-declaration-only='yes' id='594b4b88'/>
    <class-decl name='gsnccl_halo' is-struct='yes' visibility='default' is-declaration-only='yes' id='ad6c7f46'/>
    <class-decl name='gsnccl_mesh' is-struct='yes' visibility='default' is-declaration-only='yes' id='55f0d43d'/>
    <class-decl name='gsnccl_plan' is-struct='yes' visibility='default' is-declaration-only='yes' id='ae9bb01b'/>
    <class-decl name='mpi_comm' is-struct='yes' visibility='default' is-declaration-only='yes' id='c6539e64'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='gsnccl_version' mangled-name='gsnccl_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_version@@GSNCCL_0.1'>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_last_error' mangled-name='gsnccl_last_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_last_error@@GSNCCL_0.1'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='gsnccl_report' mangled-name='gsnccl_report' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_report@@GSNCCL_0.1'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='80f4b756'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_comm_config_init' mangled-name='gsnccl_comm_config_init' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_comm_config_init@@GSNCCL_0.1'>
      <parameter type-id='cf93647f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_comm_create' mangled-name='gsnccl_comm_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_comm_create@@GSNCCL_0.1'>
      <parameter type-id='6e404405'/>
      <parameter type-id='481f4ba4'/>
      <parameter type-id='3b0bbcac'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_comm_create_self' mangled-name='gsnccl_comm_create_self' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_comm_create_self@@GSNCCL_0.1'>
      <parameter type-id='481f4ba4'/>
      <parameter type-id='3b0bbcac'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_comm_free' mangled-name='gsnccl_comm_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_comm_free@@GSNCCL_0.1'>
      <parameter type-id='7308ec0e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_comm_status' mangled-name='gsnccl_comm_status' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_comm_status@@GSNCCL_0.1'>
      <parameter type-id='ffc79677'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_comm_abort' mangled-name='gsnccl_comm_abort' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_comm_abort@@GSNCCL_0.1'>
      <parameter type-id='7308ec0e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_comm_query' mangled-name='gsnccl_comm_query' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_comm_query@@GSNCCL_0.1'>
      <parameter type-id='ffc79677'/>
      <parameter type-id='68b6d0e5'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_device_count' mangled-name='gsnccl_device_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_device_count@@GSNCCL_0.1'>
      <parameter type-id='4aafb922'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_comm_nccl' mangled-name='gsnccl_comm_nccl' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_comm_nccl@@GSNCCL_0.1'>
      <parameter type-id='7308ec0e'/>
      <parameter type-id='63e171df'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_comm_stream' mangled-name='gsnccl_comm_stream' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_comm_stream@@GSNCCL_0.1'>
      <parameter type-id='7308ec0e'/>
      <parameter type-id='63e171df'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_comm_event' mangled-name='gsnccl_comm_event' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_comm_event@@GSNCCL_0.1'>
      <parameter type-id='7308ec0e'/>
      <parameter type-id='63e171df'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_comm_cublas' mangled-name='gsnccl_comm_cublas' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_comm_cublas@@GSNCCL_0.1'>
      <parameter type-id='7308ec0e'/>
      <parameter type-id='63e171df'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_plan_config_init' mangled-name='gsnccl_plan_config_init' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_plan_config_init@@GSNCCL_0.1'>
      <parameter type-id='0d972618'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_init' mangled-name='gsnccl_init' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_init@@GSNCCL_0.1'>
      <parameter type-id='7308ec0e'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='4dabdf46'/>
      <parameter type-id='4dabdf46'/>
      <parameter type-id='e367a793'/>
      <parameter type-id='343bde43'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_init_ids' mangled-name='gsnccl_init_ids' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_init_ids@@GSNCCL_0.1'>
      <parameter type-id='7308ec0e'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='e367a793'/>
      <parameter type-id='343bde43'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_init_ghosts' mangled-name='gsnccl_init_ghosts' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_init_ghosts@@GSNCCL_0.1'>
      <parameter type-id='7308ec0e'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='e367a793'/>
      <parameter type-id='343bde43'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_init_forest' mangled-name='gsnccl_init_forest' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_init_forest@@GSNCCL_0.1'>
      <parameter type-id='7308ec0e'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='e367a793'/>
      <parameter type-id='343bde43'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_init_subset' mangled-name='gsnccl_init_subset' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_init_subset@@GSNCCL_0.1'>
      <parameter type-id='468a8e82'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='e367a793'/>
      <parameter type-id='343bde43'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_set_signs' mangled-name='gsnccl_set_signs' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_set_signs@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='a06445da'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_free' mangled-name='gsnccl_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_free@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_plan_query' mangled-name='gsnccl_plan_query' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_plan_query@@GSNCCL_0.1'>
      <parameter type-id='468a8e82'/>
      <parameter type-id='f3b1df96'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_plan_peer' mangled-name='gsnccl_plan_peer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_plan_peer@@GSNCCL_0.1'>
      <parameter type-id='468a8e82'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='58b6af09'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_plan_shared' mangled-name='gsnccl_plan_shared' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_plan_shared@@GSNCCL_0.1'>
      <parameter type-id='468a8e82'/>
      <parameter type-id='ae3e8ca6'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_plan_multiplicity' mangled-name='gsnccl_plan_multiplicity' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_plan_multiplicity@@GSNCCL_0.1'>
      <parameter type-id='468a8e82'/>
      <parameter type-id='cb785ebf'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_plan_owner' mangled-name='gsnccl_plan_owner' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_plan_owner@@GSNCCL_0.1'>
      <parameter type-id='468a8e82'/>
      <parameter type-id='4aafb922'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_plan_primary' mangled-name='gsnccl_plan_primary' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_plan_primary@@GSNCCL_0.1'>
      <parameter type-id='468a8e82'/>
      <parameter type-id='ae3e8ca6'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_box_init' mangled-name='gsnccl_box_init' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_box_init@@GSNCCL_0.1'>
      <parameter type-id='b5d17679'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_box_query' mangled-name='gsnccl_box_query' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_box_query@@GSNCCL_0.1'>
      <parameter type-id='0724858a'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='43391421'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_init_box' mangled-name='gsnccl_init_box' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_init_box@@GSNCCL_0.1'>
      <parameter type-id='7308ec0e'/>
      <parameter type-id='0724858a'/>
      <parameter type-id='e367a793'/>
      <parameter type-id='343bde43'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_apply' mangled-name='gsnccl_apply' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_apply@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_nbsend' mangled-name='gsnccl_nbsend' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_nbsend@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_nbrecv' mangled-name='gsnccl_nbrecv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_nbrecv@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_nbwait' mangled-name='gsnccl_nbwait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_nbwait@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_test' mangled-name='gsnccl_test' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_test@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='7292109c'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_reserve' mangled-name='gsnccl_reserve' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_reserve@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_transfer' mangled-name='gsnccl_transfer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_transfer@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_nbtransfer' mangled-name='gsnccl_nbtransfer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_nbtransfer@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_assemble' mangled-name='gsnccl_assemble' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_assemble@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_assembled_query' mangled-name='gsnccl_assembled_query' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_assembled_query@@GSNCCL_0.1'>
      <parameter type-id='468a8e82'/>
      <parameter type-id='1647c461'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_assembled_index' mangled-name='gsnccl_assembled_index' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_assembled_index@@GSNCCL_0.1'>
      <parameter type-id='468a8e82'/>
      <parameter type-id='4aafb922'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_init_assembled' mangled-name='gsnccl_init_assembled' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_init_assembled@@GSNCCL_0.1'>
      <parameter type-id='468a8e82'/>
      <parameter type-id='e367a793'/>
      <parameter type-id='343bde43'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_gather' mangled-name='gsnccl_gather' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_gather@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_scatter' mangled-name='gsnccl_scatter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_scatter@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_nbgather' mangled-name='gsnccl_nbgather' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_nbgather@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_nbscatter' mangled-name='gsnccl_nbscatter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_nbscatter@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_dot' mangled-name='gsnccl_dot' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_dot@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='7408d286'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_apply_dot' mangled-name='gsnccl_apply_dot' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_apply_dot@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='7408d286'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_nbwait_dot' mangled-name='gsnccl_nbwait_dot' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_nbwait_dot@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='7408d286'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_allreduce' mangled-name='gsnccl_allreduce' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_allreduce@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='7408d286'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_check_ghosts' mangled-name='gsnccl_check_ghosts' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_check_ghosts@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='cb785ebf'/>
      <parameter type-id='cb785ebf'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_watch' mangled-name='gsnccl_watch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_watch@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_watch_report' mangled-name='gsnccl_watch_report' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_watch_report@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='cb785ebf'/>
      <parameter type-id='cb785ebf'/>
      <parameter type-id='9da381c4'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_halo_create' mangled-name='gsnccl_halo_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_halo_create@@GSNCCL_0.1'>
      <parameter type-id='468a8e82'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='d7f41892'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_halo_free' mangled-name='gsnccl_halo_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_halo_free@@GSNCCL_0.1'>
      <parameter type-id='ca49a84c'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_halo_give' mangled-name='gsnccl_halo_give' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_halo_give@@GSNCCL_0.1'>
      <parameter type-id='ca49a84c'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_halo_step' mangled-name='gsnccl_halo_step' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_halo_step@@GSNCCL_0.1'>
      <parameter type-id='ca49a84c'/>
      <parameter type-id='537f5d41'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_halo_take' mangled-name='gsnccl_halo_take' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_halo_take@@GSNCCL_0.1'>
      <parameter type-id='ca49a84c'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_mesh_create' mangled-name='gsnccl_mesh_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_mesh_create@@GSNCCL_0.1'>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='481f4ba4'/>
      <parameter type-id='df8b7565'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_mesh_free' mangled-name='gsnccl_mesh_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_mesh_free@@GSNCCL_0.1'>
      <parameter type-id='d72ae80d'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_mesh_size' mangled-name='gsnccl_mesh_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_mesh_size@@GSNCCL_0.1'>
      <parameter type-id='dfd09a44'/>
      <parameter type-id='4aafb922'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_mesh_query' mangled-name='gsnccl_mesh_query' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_mesh_query@@GSNCCL_0.1'>
      <parameter type-id='dfd09a44'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='e041f71c'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_mesh_can_access' mangled-name='gsnccl_mesh_can_access' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_mesh_can_access@@GSNCCL_0.1'>
      <parameter type-id='dfd09a44'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='7292109c'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_mesh_nccl' mangled-name='gsnccl_mesh_nccl' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_mesh_nccl@@GSNCCL_0.1'>
      <parameter type-id='d72ae80d'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='63e171df'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_mesh_run' mangled-name='gsnccl_mesh_run' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_mesh_run@@GSNCCL_0.1'>
      <parameter type-id='d72ae80d'/>
      <parameter type-id='b5567e06'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_mesh_init' mangled-name='gsnccl_mesh_init' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_mesh_init@@GSNCCL_0.1'>
      <parameter type-id='d72ae80d'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='4dabdf46'/>
      <parameter type-id='4dabdf46'/>
      <parameter type-id='e367a793'/>
      <parameter type-id='343bde43'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_mesh_init_ids' mangled-name='gsnccl_mesh_init_ids' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_mesh_init_ids@@GSNCCL_0.1'>
      <parameter type-id='d72ae80d'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='c09480dd'/>
      <parameter type-id='e367a793'/>
      <parameter type-id='343bde43'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_mesh_init_ghosts' mangled-name='gsnccl_mesh_init_ghosts' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_mesh_init_ghosts@@GSNCCL_0.1'>
      <parameter type-id='d72ae80d'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='c09480dd'/>
      <parameter type-id='2889c626'/>
      <parameter type-id='e367a793'/>
      <parameter type-id='343bde43'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_mesh_init_box' mangled-name='gsnccl_mesh_init_box' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_mesh_init_box@@GSNCCL_0.1'>
      <parameter type-id='d72ae80d'/>
      <parameter type-id='0724858a'/>
      <parameter type-id='e367a793'/>
      <parameter type-id='343bde43'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_mesh_apply' mangled-name='gsnccl_mesh_apply' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_mesh_apply@@GSNCCL_0.1'>
      <parameter type-id='d72ae80d'/>
      <parameter type-id='57fd9e6e'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='7acd98a2'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_mesh_nbsend' mangled-name='gsnccl_mesh_nbsend' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_mesh_nbsend@@GSNCCL_0.1'>
      <parameter type-id='d72ae80d'/>
      <parameter type-id='57fd9e6e'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='7acd98a2'/>
      <parameter type-id='7acd98a2'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_mesh_nbwait' mangled-name='gsnccl_mesh_nbwait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_mesh_nbwait@@GSNCCL_0.1'>
      <parameter type-id='d72ae80d'/>
      <parameter type-id='57fd9e6e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='7acd98a2'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_mesh_gather' mangled-name='gsnccl_mesh_gather' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_mesh_gather@@GSNCCL_0.1'>
      <parameter type-id='d72ae80d'/>
      <parameter type-id='57fd9e6e'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='7acd98a2'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_mesh_scatter' mangled-name='gsnccl_mesh_scatter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_mesh_scatter@@GSNCCL_0.1'>
      <parameter type-id='d72ae80d'/>
      <parameter type-id='57fd9e6e'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='51533e95'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='7acd98a2'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_comm_create_mpi' mangled-name='gsnccl_comm_create_mpi' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_comm_create_mpi@@GSNCCL_0.1'>
      <parameter type-id='0013bf71'/>
      <parameter type-id='481f4ba4'/>
      <parameter type-id='3b0bbcac'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_grid_create' mangled-name='gsnccl_grid_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_grid_create@@GSNCCL_0.1'>
      <parameter type-id='0013bf71'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='481f4ba4'/>
      <parameter type-id='146b908c'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_grid_retain' mangled-name='gsnccl_grid_retain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_grid_retain@@GSNCCL_0.1'>
      <parameter type-id='00d5b4ee'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_grid_free' mangled-name='gsnccl_grid_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_grid_free@@GSNCCL_0.1'>
      <parameter type-id='00d5b4ee'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_grid_query' mangled-name='gsnccl_grid_query' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_grid_query@@GSNCCL_0.1'>
      <parameter type-id='93a4d687'/>
      <parameter type-id='7989b285'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_grid_mpi' mangled-name='gsnccl_grid_mpi' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_grid_mpi@@GSNCCL_0.1'>
      <parameter type-id='93a4d687'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='f7eee7a2'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_grid_comm' mangled-name='gsnccl_grid_comm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_grid_comm@@GSNCCL_0.1'>
      <parameter type-id='93a4d687'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='3b0bbcac'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_grid_nccl' mangled-name='gsnccl_grid_nccl' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_grid_nccl@@GSNCCL_0.1'>
      <parameter type-id='93a4d687'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='63e171df'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_grid_stream' mangled-name='gsnccl_grid_stream' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_grid_stream@@GSNCCL_0.1'>
      <parameter type-id='93a4d687'/>
      <parameter type-id='63e171df'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_grid_event' mangled-name='gsnccl_grid_event' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_grid_event@@GSNCCL_0.1'>
      <parameter type-id='93a4d687'/>
      <parameter type-id='63e171df'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_grid_cublas' mangled-name='gsnccl_grid_cublas' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_grid_cublas@@GSNCCL_0.1'>
      <parameter type-id='93a4d687'/>
      <parameter type-id='63e171df'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_profile_start' mangled-name='gsnccl_profile_start' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_profile_start@@GSNCCL_0.1'>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_profile_stop' mangled-name='gsnccl_profile_stop' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_profile_stop@@GSNCCL_0.1'>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_profile_count' mangled-name='gsnccl_profile_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_profile_count@@GSNCCL_0.1'>
      <parameter type-id='4aafb922'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_profile_name' mangled-name='gsnccl_profile_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_profile_name@@GSNCCL_0.1'>
      <parameter type-id='d71d5ebb'/>
      <parameter type-id='80f4b756'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_profile_comm' mangled-name='gsnccl_profile_comm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_profile_comm@@GSNCCL_0.1'>
      <parameter type-id='ffc79677'/>
      <parameter type-id='9d937ab9'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_profile_plan' mangled-name='gsnccl_profile_plan' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_profile_plan@@GSNCCL_0.1'>
      <parameter type-id='468a8e82'/>
      <parameter type-id='9d937ab9'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_profile_peer' mangled-name='gsnccl_profile_peer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_profile_peer@@GSNCCL_0.1'>
      <parameter type-id='468a8e82'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='9d937ab9'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_profile_reset' mangled-name='gsnccl_profile_reset' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_profile_reset@@GSNCCL_0.1'>
      <parameter type-id='7308ec0e'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_profile_write' mangled-name='gsnccl_profile_write' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_profile_write@@GSNCCL_0.1'>
      <parameter type-id='ffc79677'/>
      <parameter type-id='80f4b756'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_comm_create_mpi_f' mangled-name='gsnccl_comm_create_mpi_f' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_comm_create_mpi_f@@GSNCCL_0.1'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='481f4ba4'/>
      <parameter type-id='3b0bbcac'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_grid_create_f' mangled-name='gsnccl_grid_create_f' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_grid_create_f@@GSNCCL_0.1'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='481f4ba4'/>
      <parameter type-id='146b908c'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_grid_mpi_f' mangled-name='gsnccl_grid_mpi_f' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_grid_mpi_f@@GSNCCL_0.1'>
      <parameter type-id='93a4d687'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='7292109c'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_SUCCESS' mangled-name='gsnccl_takes_GSNCCL_SUCCESS' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_SUCCESS@@GSNCCL_0.1'>
      <parameter type-id='0faab890'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_ERROR_ARGUMENT' mangled-name='gsnccl_takes_GSNCCL_ERROR_ARGUMENT' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_ERROR_ARGUMENT@@GSNCCL_0.1'>
      <parameter type-id='9c1424e5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_ERROR_STATE' mangled-name='gsnccl_takes_GSNCCL_ERROR_STATE' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_ERROR_STATE@@GSNCCL_0.1'>
      <parameter type-id='3030241f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_ERROR_BUSY' mangled-name='gsnccl_takes_GSNCCL_ERROR_BUSY' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_ERROR_BUSY@@GSNCCL_0.1'>
      <parameter type-id='34c5d56f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_ERROR_MEMORY' mangled-name='gsnccl_takes_GSNCCL_ERROR_MEMORY' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_ERROR_MEMORY@@GSNCCL_0.1'>
      <parameter type-id='2b4d8ef5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_ERROR_CUDA' mangled-name='gsnccl_takes_GSNCCL_ERROR_CUDA' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_ERROR_CUDA@@GSNCCL_0.1'>
      <parameter type-id='c4f79f21'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_ERROR_NCCL' mangled-name='gsnccl_takes_GSNCCL_ERROR_NCCL' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_ERROR_NCCL@@GSNCCL_0.1'>
      <parameter type-id='dc8a7d82'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_ERROR_MESSAGING' mangled-name='gsnccl_takes_GSNCCL_ERROR_MESSAGING' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_ERROR_MESSAGING@@GSNCCL_0.1'>
      <parameter type-id='14644b82'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_ERROR_TIMEOUT' mangled-name='gsnccl_takes_GSNCCL_ERROR_TIMEOUT' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_ERROR_TIMEOUT@@GSNCCL_0.1'>
      <parameter type-id='c08f227d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_ERROR_MISMATCH' mangled-name='gsnccl_takes_GSNCCL_ERROR_MISMATCH' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_ERROR_MISMATCH@@GSNCCL_0.1'>
      <parameter type-id='f3668686'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_ERROR_ABORTED' mangled-name='gsnccl_takes_GSNCCL_ERROR_ABORTED' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_ERROR_ABORTED@@GSNCCL_0.1'>
      <parameter type-id='c8bd6bad'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_ERROR_INTERNAL' mangled-name='gsnccl_takes_GSNCCL_ERROR_INTERNAL' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_ERROR_INTERNAL@@GSNCCL_0.1'>
      <parameter type-id='0b4702d7'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_F32' mangled-name='gsnccl_takes_GSNCCL_F32' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_F32@@GSNCCL_0.1'>
      <parameter type-id='9c0d1ec4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_F64' mangled-name='gsnccl_takes_GSNCCL_F64' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_F64@@GSNCCL_0.1'>
      <parameter type-id='18191aeb'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_I32' mangled-name='gsnccl_takes_GSNCCL_I32' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_I32@@GSNCCL_0.1'>
      <parameter type-id='e27db4a5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_I64' mangled-name='gsnccl_takes_GSNCCL_I64' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_I64@@GSNCCL_0.1'>
      <parameter type-id='de70e266'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_BYTES' mangled-name='gsnccl_takes_GSNCCL_BYTES' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_BYTES@@GSNCCL_0.1'>
      <parameter type-id='de474984'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_COMPLEX_F32' mangled-name='gsnccl_takes_GSNCCL_COMPLEX_F32' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_COMPLEX_F32@@GSNCCL_0.1'>
      <parameter type-id='df51783b'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_COMPLEX_F64' mangled-name='gsnccl_takes_GSNCCL_COMPLEX_F64' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_COMPLEX_F64@@GSNCCL_0.1'>
      <parameter type-id='4f58e450'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_F16' mangled-name='gsnccl_takes_GSNCCL_F16' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_F16@@GSNCCL_0.1'>
      <parameter type-id='1807d1ca'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_BF16' mangled-name='gsnccl_takes_GSNCCL_BF16' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_BF16@@GSNCCL_0.1'>
      <parameter type-id='448e81ca'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_U8' mangled-name='gsnccl_takes_GSNCCL_U8' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_U8@@GSNCCL_0.1'>
      <parameter type-id='40adf2f8'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_U32' mangled-name='gsnccl_takes_GSNCCL_U32' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_U32@@GSNCCL_0.1'>
      <parameter type-id='1dc934b1'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_U64' mangled-name='gsnccl_takes_GSNCCL_U64' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_U64@@GSNCCL_0.1'>
      <parameter type-id='91d0a712'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_WITH_SIGNS' mangled-name='gsnccl_takes_GSNCCL_WITH_SIGNS' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_WITH_SIGNS@@GSNCCL_0.1'>
      <parameter type-id='26b0ce54'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_ADD' mangled-name='gsnccl_takes_GSNCCL_ADD' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_ADD@@GSNCCL_0.1'>
      <parameter type-id='735eb6b4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_MUL' mangled-name='gsnccl_takes_GSNCCL_MUL' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_MUL@@GSNCCL_0.1'>
      <parameter type-id='e3aa2d01'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_MIN' mangled-name='gsnccl_takes_GSNCCL_MIN' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_MIN@@GSNCCL_0.1'>
      <parameter type-id='01b4e997'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_MAX' mangled-name='gsnccl_takes_GSNCCL_MAX' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_MAX@@GSNCCL_0.1'>
      <parameter type-id='0fc88759'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_COPY' mangled-name='gsnccl_takes_GSNCCL_COPY' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_COPY@@GSNCCL_0.1'>
      <parameter type-id='adba4164'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_OP_LATER' mangled-name='gsnccl_takes_GSNCCL_OP_LATER' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_OP_LATER@@GSNCCL_0.1'>
      <parameter type-id='83eb02a3'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_AND' mangled-name='gsnccl_takes_GSNCCL_AND' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_AND@@GSNCCL_0.1'>
      <parameter type-id='074f0226'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_OR' mangled-name='gsnccl_takes_GSNCCL_OR' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_OR@@GSNCCL_0.1'>
      <parameter type-id='729f3724'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_XOR' mangled-name='gsnccl_takes_GSNCCL_XOR' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_XOR@@GSNCCL_0.1'>
      <parameter type-id='c3f1b73e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_FIRST' mangled-name='gsnccl_takes_GSNCCL_FIRST' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_FIRST@@GSNCCL_0.1'>
      <parameter type-id='69ff6881'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_AVERAGE' mangled-name='gsnccl_takes_GSNCCL_AVERAGE' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_AVERAGE@@GSNCCL_0.1'>
      <parameter type-id='e46a0268'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_TRANSPOSE' mangled-name='gsnccl_takes_GSNCCL_TRANSPOSE' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_TRANSPOSE@@GSNCCL_0.1'>
      <parameter type-id='006cde40'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_SYMMETRIC' mangled-name='gsnccl_takes_GSNCCL_SYMMETRIC' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_SYMMETRIC@@GSNCCL_0.1'>
      <parameter type-id='b155a060'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_MEMORY_AUTO' mangled-name='gsnccl_takes_GSNCCL_MEMORY_AUTO' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_MEMORY_AUTO@@GSNCCL_0.1'>
      <parameter type-id='5ba765f8'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_MEMORY_HOST' mangled-name='gsnccl_takes_GSNCCL_MEMORY_HOST' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_MEMORY_HOST@@GSNCCL_0.1'>
      <parameter type-id='4e8064cd'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_MEMORY_DEVICE' mangled-name='gsnccl_takes_GSNCCL_MEMORY_DEVICE' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_MEMORY_DEVICE@@GSNCCL_0.1'>
      <parameter type-id='c7484489'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_TRANSPORT_AUTO' mangled-name='gsnccl_takes_GSNCCL_TRANSPORT_AUTO' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_TRANSPORT_AUTO@@GSNCCL_0.1'>
      <parameter type-id='871c9574'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_TRANSPORT_DIRECT' mangled-name='gsnccl_takes_GSNCCL_TRANSPORT_DIRECT' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_TRANSPORT_DIRECT@@GSNCCL_0.1'>
      <parameter type-id='ac7515be'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_TRANSPORT_NCCL' mangled-name='gsnccl_takes_GSNCCL_TRANSPORT_NCCL' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_TRANSPORT_NCCL@@GSNCCL_0.1'>
      <parameter type-id='7f3a5147'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_TRANSPORT_HOST' mangled-name='gsnccl_takes_GSNCCL_TRANSPORT_HOST' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_TRANSPORT_HOST@@GSNCCL_0.1'>
      <parameter type-id='312bee41'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_TRANSPORT_RELAY' mangled-name='gsnccl_takes_GSNCCL_TRANSPORT_RELAY' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_TRANSPORT_RELAY@@GSNCCL_0.1'>
      <parameter type-id='61e045f4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_TRANSPORT_RELAY_DEVICE' mangled-name='gsnccl_takes_GSNCCL_TRANSPORT_RELAY_DEVICE' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_TRANSPORT_RELAY_DEVICE@@GSNCCL_0.1'>
      <parameter type-id='a32fb4df'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_CURRENT_DEVICE' mangled-name='gsnccl_takes_GSNCCL_CURRENT_DEVICE' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_CURRENT_DEVICE@@GSNCCL_0.1'>
      <parameter type-id='79ab94b5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_TAG_APPLY' mangled-name='gsnccl_takes_GSNCCL_TAG_APPLY' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_TAG_APPLY@@GSNCCL_0.1'>
      <parameter type-id='12701308'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_MAX_DIMENSIONS' mangled-name='gsnccl_takes_GSNCCL_MAX_DIMENSIONS' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_MAX_DIMENSIONS@@GSNCCL_0.1'>
      <parameter type-id='8357ad8b'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_MAX_TAG' mangled-name='gsnccl_takes_GSNCCL_MAX_TAG' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_MAX_TAG@@GSNCCL_0.1'>
      <parameter type-id='3879ba6a'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_MAX_FIELDS' mangled-name='gsnccl_takes_GSNCCL_MAX_FIELDS' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_MAX_FIELDS@@GSNCCL_0.1'>
      <parameter type-id='4733153f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_MAX_ENTRY_BYTES' mangled-name='gsnccl_takes_GSNCCL_MAX_ENTRY_BYTES' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_MAX_ENTRY_BYTES@@GSNCCL_0.1'>
      <parameter type-id='cab93dca'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_CHANNELS' mangled-name='gsnccl_takes_GSNCCL_CHANNELS' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_CHANNELS@@GSNCCL_0.1'>
      <parameter type-id='f33afc95'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_ORDER_C' mangled-name='gsnccl_takes_GSNCCL_ORDER_C' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_ORDER_C@@GSNCCL_0.1'>
      <parameter type-id='d58702c1'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_ORDER_FORTRAN' mangled-name='gsnccl_takes_GSNCCL_ORDER_FORTRAN' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_ORDER_FORTRAN@@GSNCCL_0.1'>
      <parameter type-id='42dbe32a'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_END_OPEN' mangled-name='gsnccl_takes_GSNCCL_END_OPEN' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_END_OPEN@@GSNCCL_0.1'>
      <parameter type-id='372d3e13'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_END_BARE' mangled-name='gsnccl_takes_GSNCCL_END_BARE' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_END_BARE@@GSNCCL_0.1'>
      <parameter type-id='8530f58f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_END_MIRROR' mangled-name='gsnccl_takes_GSNCCL_END_MIRROR' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_END_MIRROR@@GSNCCL_0.1'>
      <parameter type-id='d23d6fcc'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_END_REFLECT' mangled-name='gsnccl_takes_GSNCCL_END_REFLECT' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_END_REFLECT@@GSNCCL_0.1'>
      <parameter type-id='a534ddac'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_VIEW_VERSION' mangled-name='gsnccl_takes_GSNCCL_VIEW_VERSION' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_VIEW_VERSION@@GSNCCL_0.1'>
      <parameter type-id='e216b5f7'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_COLUMN_MAJOR' mangled-name='gsnccl_takes_GSNCCL_COLUMN_MAJOR' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_COLUMN_MAJOR@@GSNCCL_0.1'>
      <parameter type-id='0be3f34d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_ROW_MAJOR' mangled-name='gsnccl_takes_GSNCCL_ROW_MAJOR' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_ROW_MAJOR@@GSNCCL_0.1'>
      <parameter type-id='57cf8849'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_GRID_ALL' mangled-name='gsnccl_takes_GSNCCL_GRID_ALL' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_GRID_ALL@@GSNCCL_0.1'>
      <parameter type-id='ce5f6451'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_GRID_ROW' mangled-name='gsnccl_takes_GSNCCL_GRID_ROW' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_GRID_ROW@@GSNCCL_0.1'>
      <parameter type-id='9af71f76'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='gsnccl_takes_GSNCCL_GRID_COLUMN' mangled-name='gsnccl_takes_GSNCCL_GRID_COLUMN' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gsnccl_takes_GSNCCL_GRID_COLUMN@@GSNCCL_0.1'>
      <parameter type-id='87e03e78'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-type size-in-bits='64' id='18626193'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='7308ec0e'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='5bc49857'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='63e171df'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='75c3bc2e'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='7292109c'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='60d93f92'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='c039af2e'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
</abi-corpus>
