subdir('project')
subdir('model')
subdir('petsc')
subdir('gslib')

catch2_dep = dependency('catch2', version: '>=3.3', required: get_option('tests'), include_type: 'system')
if not catch2_dep.found()
  subdir_done()
endif
quick_to_compile = ['optimization=1']
catch2_main_dep = dependency('catch2-with-main', include_type: 'system')
address_sanitizer = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all', '-D_GLIBCXX_ASSERTIONS']

subdir('cpp')

if is_variable('mesh_dep')
  mesh_tests = executable(
    'gsnccl-mesh-tests',
    'mesh_test.cpp',
    dependencies: [mesh_dep, catch2_main_dep],
    override_options: quick_to_compile,
  )
  test('meshes', mesh_tests, suite: 'host', timeout: 120)
endif

# It compiles the tables' code itself, for the sanitizers, and plans with the library's objects.
table_flags = get_option('sanitized_tests') ? address_sanitizer : []
table_tests = executable(
  'gsnccl-table-tests',
  ['tables_test.cpp', 'halo_tables_test.cpp', table_sources],
  objects: gsnccl.extract_objects(planning_sources + messaging_sources),
  include_directories: [public_include, source_include],
  dependencies: [catch2_main_dep, threads_dep],
  cpp_args: table_flags + ['-O1', '-g1'],
  link_args: table_flags,
)
test('tables', table_tests, suite: 'host', timeout: 120)

# Likewise the relay's thread, for the thread sanitizer.
courier_flags = get_option('sanitized_tests') ? ['-fsanitize=thread'] : []
transport_tests = executable(
  'gsnccl-transport-tests',
  ['courier_test.cpp', 'distance_test.cpp', courier_sources, messaging_sources],
  objects: gsnccl.extract_objects(transport_test_sources),
  include_directories: [public_include, source_include],
  dependencies: [catch2_main_dep, cuda_dep, threads_dep, dependency('dl')],
  cpp_args: courier_flags + ['-O0', '-g1', '-U_FORTIFY_SOURCE'],
  link_args: courier_flags,
)
test('transports', transport_tests, env: {'TSAN_OPTIONS': 'halt_on_error=1'}, suite: 'host', timeout: 120)

# What orders the ranks' threads, and so what the thread sanitizer must see.
team_sources = files('support/main.cpp', 'support/rank.cpp', 'support/team.cpp', 'support/thread_network.cpp')
test_sources = files(
  'support/allocations.cpp',
  'support/check.cpp',
  'support/doomed.cpp',
  'support/exchange.cpp',
  'support/ghosts.cpp',
  'support/gpu.cpp',
  'support/kernels.cu',
  'support/pattern.cpp',
  'support/plan.cpp',
  'support/reference.cpp',
  'support/values.cpp',
  # Tests run in this order, the simplest first.
  'lists_test.cpp',
  'ids_test.cpp',
  'fields_test.cpp',
  'lanes_test.cpp',
  'types_test.cpp',
  'host_loops_test.cpp',
  'flight_test.cpp',
  'streams_test.cpp',
  'graphs_test.cpp',
  'ways_test.cpp',
  'queries_test.cpp',
  'ghosts_test.cpp',
  'box_test.cpp',
  'forest_test.cpp',
  'halo_test.cpp',
  'assembled_test.cpp',
  'dot_test.cpp',
  'any_partition_test.cpp',
  'device_mesh_test.cpp',
  'grid_test.cpp',
  'profile_test.cpp',
  'config_test.cpp',
  'context_test.cpp',
  'bad_plans_test.cpp',
  'bad_calls_test.cpp',
  'property_test.cpp',
  'messaging_test.cpp',
  'shared_test.cpp',
  'mishaps_test.cpp',
  'slips_test.cpp',
  'faults_test.cpp',
  'memory_test.cpp',
  'soak_test.cpp',
  'limits_test.cpp',
)
# As C++17, which is all that gsnccl_device.cuh may ask for.
halo_kernels = static_library(
  'halo_kernels',
  'support/halo_kernels.cu',
  include_directories: public_include,
  dependencies: cuda_dep,
  override_options: ['cuda_std=c++17'],
)
test_deps = [cuda_dep, nccl_dep, catch2_dep, threads_dep, declare_dependency(link_with: halo_kernels)]

# The libraries' own objects, with the program's C++ library in place of the private one. Otherwise
# support/allocations.cpp could not replace their operator new.
watched_library = shared_library(
  'gsnccl_watched',
  objects: [gsnccl.extract_all_objects(recursive: false), gsnccl_mpi.extract_objects(adapter_sources)],
  dependencies: [library_deps, mpi_dep],
  link_args: export_args,
  link_language: 'cpp',
)

gsnccl_tests = executable(
  'gsnccl-tests',
  team_sources + test_sources,
  include_directories: public_include,
  dependencies: [mpi_dep, test_deps],
  link_with: watched_library,
  # Tests name only the members of a struct that they care about.
  cpp_args: '-Wno-missing-field-initializers',
  link_language: 'cpp',
  override_options: quick_to_compile,
)

# name: [suite, MPI processes or 0 for none, arguments]
device = ['--memory', 'device']
runs = {
  'host, 1 rank': ['host', 1, []],
  'host, 2 ranks': ['host', 2, []],
  'host, 3 ranks': ['host', 3, ['~[large]']],
  'host, between hosts': ['host', 2, ['--transport', 'apart', '~[large]']],
  'host, faults': ['host', 2, ['[faults]']],
  'host, slips': ['host', 2, ['[slips]']],
  'host, slips on 3 ranks': ['host', 3, ['[slips]', '--cases', '14']],
  'host, MPI with threads': ['host', 2, ['--relay', 'thread', '--transport', 'apart', '[quick],[slips]', '--cases', '7']],
  'host, slips between hosts': ['host', 2, ['--transport', 'apart', '[slips],[faults]']],
  'host, slips on 2 hosts': ['host', 3, ['--transport', 'mixed', '[slips]', '--cases', '14']],
  'host, soak and leaks': ['host', 2, ['[soak],[leaks]', '--exchanges', '20000', '--cycles', '2100']],
  'host, limits': ['host', 2, ['[limits]~a message over*']],
  '5 threads': ['threads', 0, ['--threads', '5', '~[large]']],
  '5 threads on 3 hosts': ['threads', 0, ['--threads', '5', '--transport', 'mixed', '[quick],[property],[flight]']],
  '2 threads, allocations': ['threads', 0, ['--threads', '2', '[allocations]']],
  '2 threads, allocations between hosts': ['threads', 0, ['--threads', '2', '--transport', 'apart', '[allocations]']],
  '3 threads, faults': ['threads', 0, ['--threads', '3', '[faults],[slips]', '--cases', '14']],
  '3 threads, faults on 2 hosts': ['threads', 0, ['--threads', '3', '--transport', 'mixed', '[faults],[slips]', '--cases', '14']],
  '13 threads': ['threads', 0, ['--threads', '13', '[wide],[property]', '--cases', '10']],
  '67 threads': ['threads', 0, ['--threads', '67', '[wide]']],
  'reductions on 8 threads': ['threads', 0, ['--threads', '8', '[log]']],
  'reductions on 512 threads': ['threads', 0, ['--threads', '512', '[log]']],
  'host, grids': ['host', 4, ['[grid]']],
  'mesh of 2': ['threads', 0, ['--threads', '2', '--mesh', '~[large]~[threads]']],
  'mesh of 8': ['threads', 0, ['--threads', '8', '--mesh', '[mesh],[quick]']],
  'device, mesh of 4': ['device', 0, device + ['--threads', '4', '--mesh']],
  'device, 1 rank': ['device', 1, device],
  'device, direct': ['device', 4, device + ['--transport', 'direct']],
  'device, NCCL': ['device', 3, device + ['--transport', 'nccl', '[quick]']],
  'device, mixed': ['device', 4, device + ['--transport', 'mixed', '[quick]']],
  'device, relay': ['device', 4, device + ['--transport', 'mixed', '--relay', 'thread', '[quick],[relay]']],
  'device, shared NCCL': ['device', 2, device + ['[lent]']],
  'device, faults': ['device', 2, device + ['--transport', 'direct', '[faults],[slips]']],
  'device, 3 threads': ['device', 0, device + ['--threads', '3']],
}
foreach name, run : runs
  processes = run[1]
  test(
    name,
    processes > 0 ? local_mpiexec : gsnccl_tests,
    args: (processes > 0 ? [processes.to_string(), gsnccl_tests] : []) + run[2],
    # Meson would have malloc fill its memory, and the 16 GiB fields must stay mostly untouched.
    env: name == 'host, limits' ? ['MALLOC_PERTURB_=0'] : [],
    suite: run[0],
    is_parallel: false,
    timeout: 300,
  )
endforeach

lost_rank = executable('gsnccl-lost-rank', 'lost_rank.c', dependencies: [gsnccl_dep, cuda_dep])
foreach fate : ['dies', 'stops', 'exits', 'aborts']
  test('a rank ' + fate, lost_rank, args: [fate, 'host'], env: ['GSNCCL_TIMEOUT=2'], suite: 'host')
  test('a rank ' + fate + ' on another host', lost_rank, args: [fate, 'apart'], env: ['GSNCCL_TIMEOUT=2'], suite: 'host')
endforeach

mishaps = executable('gsnccl-process-mishaps', 'process_mishaps.c', dependencies: [gsnccl_dep, cuda_dep, threads_dep])
foreach mishap : ['slow', 'suspended']
  test('a ' + mishap + ' job', mishaps, args: [mishap, 'host'], suite: 'host', is_parallel: false)
endforeach

# scripts/packed/matrix runs these, which need a GPU.
foreach name : ['late_driver', 'nccl_start', 'no_ipc']
  executable('gsnccl-' + name.replace('_', '-'), name + '.c', dependencies: [gsnccl_dep, cuda_dep, dependency('dl')])
endforeach
executable('gsnccl-finalize', 'finalize.c', dependencies: [gsnccl_mpi_dep, cuda_dep])
shared_module('gsnccl-old-nccl', 'old_nccl.c', name_prefix: '', link_args: '-Wl,-soname,libnccl.so.2')

subdir('old_driver')
if get_option('sanitized_tests')
  subdir('sanitized')
endif
