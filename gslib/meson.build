# gslib's gather-scatter, on the public C interface.
gslib_sources = files(
  'c_calls.cpp',
  'communicators.cpp',
  'entry.cpp',
  'fortran_calls.cpp',
  'groups.cpp',
  'handle.cpp',
  'values.cpp',
)
gslib_names = [
  '-DGSNCCL_GSLIB_PREFIX=' + get_option('gslib_prefix'),
  '-DGSNCCL_GSLIB_FORTRAN_PREFIX=' + get_option('gslib_fortran_prefix'),
]
if get_option('gslib_fortran_types') == 'nekbone'
  gslib_names += '-DGSNCCL_GSLIB_NEKBONE_TYPES'
endif

gsnccl_gslib = shared_library(
  'gsnccl_gslib',
  gslib_sources,
  cpp_args: gslib_names,
  dependencies: gsnccl_mpi_dep,
  gnu_symbol_visibility: 'inlineshidden',
  link_language: 'cpp',
  # MPI_Finalize calls into it, so dlclose must not unload it.
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map', '-Wl,-z,nodelete'] + private_runtime,
  link_depends: 'exports.map',
  version: meson.project_version(),
  install: true,
  install_rpath: '$ORIGIN',
)
gsnccl_gslib_dep = declare_dependency(link_with: gsnccl_gslib, dependencies: gsnccl_mpi_dep)
meson.override_dependency('gsnccl-gslib', gsnccl_gslib_dep)
pkgconfig.generate(
  gsnccl_gslib,
  name: 'gsnccl-gslib',
  description: 'The gather-scatter calls of gslib, served by gsnccl; link it before gslib',
  requires: 'gsnccl-mpi',
  unescaped_variables: {'names': ' '.join(gslib_names)},  # for scripts/build-adapter
)
