# The modules are installed as source, so building the library needs no Fortran compiler.
modules = {'gsnccl.f90': ['gsnccl.h', 'gsnccl_halo.h', 'gsnccl_mesh.h', 'gsnccl_profile.h']}
if mpi_dep.found()
  modules += {'gsnccl_mpi.f90': ['gsnccl_mpi.h']}
endif

fortran_modules = {}
foreach module, headers : modules
  inputs = [module + '.in']
  foreach header : headers
    inputs += '../../include' / header
  endforeach
  written = custom_target(
    input: inputs,
    output: module,
    command: [find_program('python3'), '-B', files('generate.py'), '@OUTPUT@', '@INPUT@'],
    depend_files: files('arguments.py', 'contiguity.py', 'declarations.py', 'header.py', 'wrappers.py'),
    install: true,
    install_dir: get_option('includedir'),
    install_tag: 'devel',
  )
  fortran_modules += {module: written}
endforeach
install_headers('gsnccl_neko.f90')

# For a project that has this one as a subproject: its targets compile the modules themselves.
core_sources = [fortran_modules['gsnccl.f90'], files('gsnccl_neko.f90')]
meson.override_dependency(
  'gsnccl-fortran',
  declare_dependency(sources: core_sources, dependencies: gsnccl_dep),
)
if mpi_dep.found()
  meson.override_dependency(
    'gsnccl-mpi-fortran',
    declare_dependency(
      sources: [core_sources, fortran_modules['gsnccl_mpi.f90']],
      dependencies: gsnccl_mpi_dep,
    ),
  )
endif
