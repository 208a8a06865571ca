project_root = meson.project_source_root()
headers = project_root / 'include'

test(
  'core exports',
  find_program('abi'),
  args: [
    gsnccl,
    'libmpi|libcuda|libnccl',
    headers / 'gsnccl.h',
    headers / 'gsnccl_halo.h',
    headers / 'gsnccl_mesh.h',
    headers / 'gsnccl_profile.h',
  ],
  suite: 'project',
)
test(
  'MPI adapter exports',
  find_program('abi'),
  args: [gsnccl_mpi, '', headers / 'gsnccl_mpi.h', project_root / 'capi/fortran/mpi_handles.h'],
  suite: 'project',
)
test('compatible ABI', find_program('../../scripts/abi'), args: 'check', suite: 'project')
test('order of folders', find_program('layers'), args: [project_root, meson.project_build_root()], suite: 'project')

# A sanitized library cannot be loaded by a plain program.
if get_option('b_sanitize') != 'none'
  subdir_done()
endif

module_targets = []
foreach module, target : fortran_modules
  module_targets += target
endforeach

# name: [script, suite, seconds]
uses = {
  'installed copy': ['installed', 'project', 120],
  'default options': ['defaults', 'project', 300],
  'scripts': ['scripts', 'project', 30],
  'CMake': ['cmake', 'project', 120],
  'plugin hosts and MPI applications': ['hosts', 'project', 120],
  'Python': ['python', 'project', 120],
  'Fortran': ['fortran', 'project', 300],
  'programs of version 0.1.0': ['released', 'project', 300],
  'gslib programs': ['gslib', 'project', 300],
  'recipes for moving over': ['moving', 'project', 300],
  'Poisson solver': ['solver', 'project', 300],
  'profiles': ['profile', 'project', 300],
  'profiles of NCCL calls': ['preload', 'project', 120],
  'standard MPI ABI': ['standard-mpi', 'project', 600],
  'Open MPI': ['other-mpi', 'project', 600],
  'Meson subproject': ['subproject', 'rebuild', 1800],
  'install from git': ['from-git', 'rebuild', 1800],
  'install without its environment': ['left-alone', 'rebuild', 3600],
  'oldest toolchain': ['oldest', 'rebuild', 1800],
  'conda package': ['conda', 'rebuild', 3600],
}
foreach name, use : uses
  test(
    name,
    # By its whole path, since Meson would take some of these names for the programs'.
    find_program(meson.current_source_dir() / use[0]),
    args: [project_root, meson.project_build_root()],
    depends: [gsnccl, gsnccl_mpi, gsnccl_gslib, gsnccl_preload, gsnccl_profile, slow_rank, matvec, module_targets],
    suite: use[1],
    is_parallel: false,
    timeout: use[2],
  )
endforeach

# Each of these builds the library anew, so they run only when their suite is named.
add_test_setup('default', exclude_suites: 'rebuild', is_default: true)
