project(
  'gsnccl',
  'c',
  'cpp',
  'cuda',
  version: '0.1.0',
  # An older one finds no MPICH, and links CUDA's runtime as a shared library.
  meson_version: '>=1.6',
  default_options: [
    'b_ndebug=if-release',
    'buildtype=release',
    'c_std=c99',
    'cpp_std=c++20',
    'cuda_std=c++20',
    'libdir=lib',
    'pkgconfig.relocatable=true',
    'warning_level=2',
  ],
)

cpp = meson.get_compiler('cpp')

# Designated initialisers leave members out on purpose.
add_project_arguments('-Wno-missing-field-initializers', language: 'cpp')

cuda_args = ['--expt-relaxed-constexpr', '--threads=0', '-Xcompiler=-Wno-missing-field-initializers']
if get_option('werror')
  cuda_args += '-Werror=all-warnings'
endif
gpu_archs = get_option('gpu_archs')
if gpu_archs.length() == 0
  blackwell = meson.get_compiler('cuda').version().version_compare('>=12.8') ? ['100', '120'] : []
  # Hopper is last because every later GPU can compile its code, which is not true of 12.0's.
  gpu_archs = ['80'] + blackwell + ['90']
endif
foreach arch : gpu_archs
  cuda_args += '-gencode=arch=compute_@0@,code=sm_@0@'.format(arch)
endforeach
cuda_args += '-gencode=arch=compute_@0@,code=compute_@0@'.format(gpu_archs[-1])
add_project_arguments(cuda_args, language: 'cuda')

# The runtime is static, so it cannot clash with another version in the host program.
cuda_dep = dependency('cuda', version: '>=12.1', static: true, include_type: 'system')
threads_dep = dependency('threads')

nccl_prefix = get_option('nccl_prefix')
if nccl_prefix == ''
  nccl_dep = cpp.find_library('nccl')
else
  nccl_dep = declare_dependency(
    dependencies: cpp.find_library('nccl', dirs: nccl_prefix / 'lib'),
    include_directories: include_directories(nccl_prefix / 'include', is_system: true),
  )
endif

mpi_dep = dependency('mpi', language: 'c', static: false, required: get_option('mpi'))
if mpi_dep.found()
  # Meson up to 1.8 drops MPICH's flags unless it is required. Without `static` it looks again.
  mpi_dep = dependency('mpi', language: 'c', include_type: 'system')
elif get_option('mpi').auto()
  warning(
    'No MPI was found, so the adapter libgsnccl_mpi.so is left out.',
    'Put mpicc on the path or name it in MPICC, or pass -Dmpi=disabled.',
  )
endif

# What is installed carries its own C++ library, hidden, since a program may have loaded an older
# one. The unwinder stays shared: a process must have just one, and any libgcc_s will do.
# -static-libstdc++ would not do, because Meson names the shared library wherever there is CUDA.
private_runtime = ['-l:libstdc++.a', '-Wl,--exclude-libs,ALL']
if get_option('b_sanitize') != 'none' or not cpp.has_multi_link_arguments(private_runtime)
  private_runtime = []
elif not get_option('debug')
  private_runtime += '-Wl,--strip-debug'  # the archive may have 10 MB of it
endif

# We link MPI's C library only, and some mpi.h would pull in the old C++ bindings.
add_project_arguments('-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX', language: ['cpp', 'cuda'])

public_include = include_directories('include')

subdir('src')
subdir('capi')
if get_option('python') != ''
  subdir('python')
endif
if mpi_dep.found()
  subdir('gslib')
  subdir('examples/poisson')
endif
if get_option('bench').disable_auto_if(meson.is_subproject()).require(mpi_dep.found()).allowed()
  subdir('bench')
endif
if get_option('tests').disable_auto_if(meson.is_subproject()).require(mpi_dep.found()).allowed()
  subdir('examples')
  subdir('tests')
  subdir('tests/users')
  test('current C reference', find_program('scripts/reference.py'), args: '--check', suite: 'project')
endif
