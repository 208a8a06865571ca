pkgconfig = import('pkgconfig')

export_map = files('exports.map')
export_args = ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map']

host_sources += files('comm.cpp', 'dot.cpp', 'exchange.cpp', 'halo.cpp', 'library.cpp', 'mesh.cpp', 'plan.cpp', 'profile.cpp')
adapter_sources = files('fortran/mpi_handles.c', 'grid.c', 'mpi.c', 'mpi_running.c')
# NCCL is loaded when it is first needed.
nccl_headers = nccl_dep.partial_dependency(compile_args: true, includes: true)
nccl_folder = nccl_prefix == '' ? '' : nccl_prefix / 'lib'
library_deps = [cuda_dep, nccl_headers, threads_dep, trace_dep, dependency('dl')]

gsnccl = shared_library(
  'gsnccl',
  planning_sources + host_sources + loop_sources + device_sources,
  include_directories: [public_include, source_include],
  dependencies: library_deps,
  # Compressed, the kernel's builds take a fraction of the room.
  cuda_args: '-Xfatbin=-compress-all',
  gnu_symbol_visibility: 'inlineshidden',
  link_language: 'cpp',
  # NCCL and CUDA leave threads and exit handlers behind, so dlclose must not unload them.
  link_args: export_args + private_runtime + ['-Wl,-z,nodelete'],
  link_depends: export_map,
  version: meson.project_version(),
  build_rpath: nccl_folder,
  install_rpath: nccl_folder,
  install: true,
)
gsnccl_dep = declare_dependency(link_with: gsnccl, include_directories: public_include)
meson.override_dependency('gsnccl', gsnccl_dep)
install_headers('../include/gsnccl.h', '../include/gsnccl_mesh.h', '../include/gsnccl_profile.h')
install_headers('../include/gsnccl.hpp')
# A user's kernel includes the first, and that the others.
device_headers = files(
  '../include/gsnccl_device.cuh',
  '../include/gsnccl_halo.h',
  '../include/gsnccl_inbox.cuh',
  '../include/gsnccl_protocol.cuh',
  '../include/gsnccl_step.cuh',
)
install_headers(device_headers)
pkgconfig.generate(
  gsnccl,
  description: 'Gather-scatter and halo exchange for GPU solvers',
  libraries: '-Wl,-rpath,${libdir}',
)

if mpi_dep.found()
  gsnccl_mpi = shared_library(
    'gsnccl_mpi',
    adapter_sources,
    dependencies: [gsnccl_dep, mpi_dep, threads_dep, dependency('dl')],
    gnu_symbol_visibility: 'hidden',
    link_language: 'c',
    # MPI_Finalize calls back into it, so dlclose must not unload it.
    link_args: export_args + ['-Wl,-z,nodelete'],
    link_depends: export_map,
    version: meson.project_version(),
    install: true,
    install_rpath: '$ORIGIN',
  )
  gsnccl_mpi_dep = declare_dependency(link_with: gsnccl_mpi, dependencies: [gsnccl_dep, mpi_dep])
  meson.override_dependency('gsnccl-mpi', gsnccl_mpi_dep)
  install_headers('../include/gsnccl_mpi.h')
  pkgconfig.generate(
    gsnccl_mpi,
    name: 'gsnccl-mpi',
    description: 'Makes gsnccl communicators from MPI ones; compile with mpicc',
    requires: gsnccl,
  )
endif

subdir('cmake')
subdir('fortran')
