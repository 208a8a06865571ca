# The tests build these from an installed copy. Here they are compiled for the linters.
static_library(
  'users',
  'late_step.c',
  'mpi_app.c',
  'own_runtime.cpp',
  'plugin.c',
  'plugin_host.c',
  '../../bench/fortran/cost.c',
  '../../examples/poisson/main.c',
  '../../examples/sockets.c',
  dependencies: gsnccl_mpi_dep,
  build_by_default: false,
)
