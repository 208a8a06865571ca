python = import('python').find_installation(get_option('python'), pure: false)

# nanobind comes as source, inside the Python package of that name.
nanobind_folder = run_command(python, '-c', 'import nanobind; print(nanobind.__path__[0])', check: true).stdout().strip()
nanobind_args = ['-DNB_DOMAIN=gsnccl', '-fno-strict-aliasing']
foreach folder : ['include', 'src', 'ext/robin_map/include']
  nanobind_args += '-isystem' + nanobind_folder / folder
endforeach

python.extension_module(
  '_native',
  files(
    '../capi/mpi.c',
    'native/fields.cpp',
    'native/module.cpp',
    'native/mpi4py/load.cpp',
    'native/nanobind.cpp',
    'native/sockets.cpp',
  ),
  include_directories: 'native/mpi4py',
  dependencies: [gsnccl_dep, dependency('dl')],
  cpp_args: nanobind_args,
  link_args: private_runtime + ['-Wl,--version-script=' + meson.current_source_dir() / 'native/exports.map'],
  link_depends: 'native/exports.map',
  # So a packed build runs with a GPU host's Python.
  limited_api: python.language_version().version_compare('>=3.12') ? '3.12' : '',
  install: true,
  install_rpath: '$ORIGIN',
  install_tag: 'python-runtime',
  subdir: 'gsnccl',
)

# A wheel cannot hold the links that lead to the library from its soname.
custom_target(
  input: gsnccl,
  output: 'libgsnccl.so.' + meson.project_version().split('.')[0],
  command: ['cp', '@INPUT@', '@OUTPUT@'],
  install: true,
  install_dir: python.get_install_dir() / 'gsnccl',
  install_tag: 'python-runtime',
)

# For kernels that are compiled at run time.
install_data(
  device_headers,
  install_dir: python.get_install_dir() / 'gsnccl' / 'include',
  install_tag: 'python-runtime',
)

install_subdir(
  'gsnccl',
  install_dir: python.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_directories: '__pycache__',
)

if get_option('tests').allowed()
  test(
    'pip',
    find_program('tests/installs'),
    args: [meson.project_source_root(), meson.project_build_root()],
    suite: 'rebuild',
    is_parallel: false,
    timeout: 3600,
  )
endif
