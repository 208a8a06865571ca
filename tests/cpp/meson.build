header_tests = executable(
  'header-tests',
  'header_test.cpp',
  dependencies: [gsnccl_mpi_dep, dependency('catch2-with-main', include_type: 'system')],
  cpp_args: '-Wpedantic',
  override_options: quick_to_compile + ['cpp_std=c++17'],
)
test('C++ header', header_tests, suite: 'host')
test('C++ header, 2 ranks', local_mpiexec, args: ['2', header_tests, '[mpi]'], suite: 'host')
