# The host path under the sanitizers. To be quick, each compiles only the files that it can find
# faults in, unoptimised, and takes the other objects from the plain build.
sanitizers = {
  'address': {
    'flags': address_sanitizer,
    'sanitized': planning_sources + host_sources,
    'plain': loop_sources + device_sources,
    'runs': {
      'exchanges': ['--threads', '3', '--mesh', '--cases', '4', '[quick],[bad]~[memory],[property],[mesh],[loops]'],
      'faults': ['--threads', '2', '--deadline', '0.5', '--cases', '7', '[faults],[slips],[allocations]~[large]'],
      'faults between hosts': ['--threads', '2', '--transport', 'apart', '--deadline', '0.5', '[faults],[allocations]~[large]'],
    },
  },
  'thread': {
    'flags': ['-fsanitize=thread'],
    'sanitized': host_sources,
    'plain': planning_sources + loop_sources + device_sources,
    'runs': {
      'mesh': ['--threads', '3', '--mesh', '[mesh],[profile],[flight],[shared]'],
      'faults': ['--threads', '3', '--deadline', '0.5', '--cases', '7', '[faults],[slips],two communicators*'],
      'two hosts': ['--threads', '3', '--transport', 'mixed', '--deadline', '0.5', '[faults],[flight]'],
    },
  },
}

foreach name, sanitizer : sanitizers
  flags = sanitizer['flags']
  # Last on the command line, so that they overrule the environment's flags too.
  arguments = flags + ['-O0', '-g1', '-U_FORTIFY_SOURCE']
  sanitized = static_library(
    'sanitized_' + name,
    sanitizer['sanitized'],
    include_directories: [public_include, source_include],
    dependencies: [library_deps, mpi_dep],
    gnu_symbol_visibility: 'inlineshidden',
    cpp_pch: 'pch/standard.hpp',
    cpp_args: arguments,
  )
  library = shared_library(
    'gsnccl_' + name,
    # The sanitized ones come first, so that the linker takes their copies of the inline functions,
    # such as those that count a shared pointer's owners.
    objects: [
      sanitized.extract_objects(sanitizer['sanitized']),
      gsnccl.extract_objects(sanitizer['plain']),
      gsnccl_mpi.extract_objects(adapter_sources),
    ],
    dependencies: [library_deps, mpi_dep],
    link_args: flags + export_args,
    link_language: 'cpp',
  )
  team = gsnccl_tests
  if name == 'thread'
    team = static_library(
      'team',
      team_sources,
      include_directories: public_include,
      dependencies: [test_deps, mpi_dep],
      cpp_args: arguments,
    )
  endif
  program = executable(
    name + '-tests',
    # The team's come first, so that the linker takes its copies of the inline functions.
    objects: [team.extract_objects(team_sources), gsnccl_tests.extract_objects(test_sources)],
    dependencies: [test_deps, mpi_dep],
    link_with: library,
    link_args: flags,
    link_language: 'cpp',
  )
  foreach run, run_arguments : sanitizer['runs']
    test(
      '@0@ sanitizer, @1@'.format(name, run),
      program,
      args: run_arguments,
      # Without the gap's protection CUDA can start, on a machine that has a GPU.
      env: {'ASAN_OPTIONS': 'protect_shadow_gap=0:malloc_context_size=8', 'TSAN_OPTIONS': 'halt_on_error=1'},
      suite: 'sanitized',
      is_parallel: false,
      timeout: 300,
    )
  endforeach
endforeach
