# A PETSc with real scalars and 32-bit indices, built with the same MPI as this project.
petsc_prefix = get_option('petsc_prefix')
if petsc_prefix == ''
  test('PETSc', find_program('sh'), args: ['-c', 'echo "Skipped: petsc_prefix is not set"; exit 77'], suite: 'petsc')
  subdir_done()
endif

petsc_prefix = meson.project_source_root() / petsc_prefix
petsc_deps = [
  gsnccl_mpi_dep,
  declare_dependency(
    dependencies: cpp.find_library('petsc', dirs: petsc_prefix / 'lib'),
    compile_args: '-isystem' + petsc_prefix / 'include',
  ),
]
compare = executable('petsc-compare', 'compare.cpp', dependencies: petsc_deps, override_options: 'optimization=1')
foreach ranks : ['1', '2', '3']
  test('PETSc on ' + ranks, local_mpiexec, args: [ranks, compare], suite: 'petsc', is_parallel: false, timeout: 300)
endforeach

recipes = custom_target(
  output: 'recipes.inc',
  input: '../../docs/moving.md',
  command: [find_program('../project/blocks'), '@INPUT@', 'From PETSc', 'c'],
  capture: true,
)
guide = executable('petsc-recipes', 'recipes.c', recipes, dependencies: petsc_deps, override_options: 'optimization=1')
foreach ranks : ['1', '2', '3']
  test('PETSc recipes on ' + ranks, local_mpiexec, args: [ranks, guide], suite: 'petsc', is_parallel: false, timeout: 300)
endforeach

# A benchmark, which no test runs.
executable('petsc-time-setup', 'time_setup.cpp', dependencies: petsc_deps)
