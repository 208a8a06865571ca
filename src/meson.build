source_include = include_directories('.')

# Also part of the profiler's two tools.
trace_dep = declare_dependency(
  include_directories: [public_include, source_include],
  link_with: static_library(
    'trace',
    'profile/trace.cpp',
    include_directories: [public_include, source_include],
    dependencies: dependency('nlohmann_json', include_type: 'system'),
    gnu_symbol_visibility: 'inlineshidden',
  ),
)
subdir('tools')

planning_sources = files(
  'plan/any_order.cpp',
  'plan/assembled.cpp',
  'plan/box.cpp',
  'plan/butterfly.cpp',
  'plan/claims.cpp',
  'plan/decomposition.cpp',
  'plan/entries.cpp',
  'plan/equal_keys.cpp',
  'plan/flow_builder.cpp',
  'plan/forest.cpp',
  'plan/ghost_lists.cpp',
  'plan/ghosts.cpp',
  'plan/holders.cpp',
  'plan/id_groups.cpp',
  'plan/ids.cpp',
  'plan/list_flow.cpp',
  'plan/list_uses.cpp',
  'plan/lists.cpp',
  'plan/numbering.cpp',
  'plan/read_lists.cpp',
  'plan/requests.cpp',
  'plan/schedule.cpp',
  'plan/subset.cpp',
)
table_sources = files(
  'tables/halo_tables.cpp',
  'tables/rows.cpp',
  'tables/tiles.cpp',
  'tables/tiling.cpp',
  'tables/work.cpp',
)
# All that planning needs to run on the threads of one process.
messaging_sources = files(
  'comm/config.cpp',
  'comm/health.cpp',
  'comm/ledger.cpp',
  'comm/messenger.cpp',
  'comm/pages.cpp',
  'comm/pair_memory.cpp',
  'comm/setup.cpp',
  'core/error.cpp',
  'device_mesh/network.cpp',
)
host_sources = messaging_sources + files(
  'backend/host/any_order.cpp',
  'backend/host/batches.cpp',
  'backend/host/host_backend.cpp',
  'backend/host/lane_loops.cpp',
  'backend/host/loops.cpp',
  'backend/host/products.cpp',
  'debug/snapshot.cpp',
  'debug/watch.cpp',
  'device_mesh/device_mesh.cpp',
  'exchange/aliasing.cpp',
  'exchange/chooser.cpp',
  'exchange/communicator.cpp',
  'exchange/exchange.cpp',
  'exchange/executor.cpp',
  'exchange/fields.cpp',
  'exchange/halo.cpp',
  'exchange/halo_setup.cpp',
  'exchange/plan.cpp',
  'exchange/race.cpp',
  'exchange/reducer.cpp',
  'profile/recorder.cpp',
  'profile/report.cpp',
  'transport/messages/messages.cpp',
  'transport/shared/shared.cpp',
  'transport/transports.cpp',
)
# Thousands of small templates, which only the optimiser makes short work of.
loop_sources = files('backend/host/word_loops.cpp')
device_sources = files(
  'backend/gpu/any_order.cu',
  'backend/gpu/device_sums.cpp',
  'backend/gpu/device_tables.cpp',
  'backend/gpu/exchange.cu',
  'backend/gpu/ferry.cu',
  'backend/gpu/gpu.cpp',
  'backend/gpu/gpu_backend.cpp',
  'backend/gpu/gpu_runner.cpp',
  'backend/gpu/halo_kernels.cu',
  'backend/gpu/reduction.cu',
  'backend/gpu/tile_dot.cu',
  'backend/gpu/watchdog.cpp',
  'cuda/device.cpp',
  'cuda/driver.cpp',
  'cuda/handles.cpp',
  'cuda/pointers.cpp',
  'cuda/pool.cpp',
  'cuda/resources.cpp',
  'cuda/stream_order.cpp',
  'profile/stamp_ring.cpp',
  'transport/mapped/distance.cpp',
  'transport/mapped/mailbox.cpp',
  'transport/mapped/mapped.cpp',
  'transport/mapped/mappings.cpp',
  'transport/mapped/quarantine.cpp',
  'transport/nccl/calls.cpp',
  'transport/nccl/communicator.cpp',
  'transport/nccl/connect.cpp',
  'transport/nccl/nccl.cpp',
  'transport/relay/relay.cpp',
  'transport/relay/routes.cpp',
  'transport/staging.cpp',
)
# The relay's thread, which makes no call of CUDA.
courier_sources = files(
  'transport/relay/courier.cpp',
  'transport/relay/flagged_errand.cpp',
  'transport/relay/whole_errand.cpp',
)
device_sources += table_sources + courier_sources
# What else the tests of that thread and of distances link.
transport_test_sources = files('cuda/driver.cpp', 'plan/schedule.cpp', 'transport/mapped/distance.cpp')
