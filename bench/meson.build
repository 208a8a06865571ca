bench_include = include_directories('.')

mesh_dep = declare_dependency(
  include_directories: bench_include,
  link_with: static_library(
    'mesh',
    'mesh/co2.cpp',
    'mesh/generate.cpp',
    'mesh/groups.cpp',
    'mesh/numbering.cpp',
    'mesh/partition.cpp',
    'mesh/topology.cpp',
    'mesh/workload.cpp',
  ),
)

harness_deps = [mesh_dep, gsnccl_mpi_dep, cuda_dep, threads_dep]
harness_dep = declare_dependency(
  dependencies: harness_deps,
  link_with: static_library(
    'harness',
    'harness/device_field.cu',
    'harness/field.cpp',
    'harness/gpu.cpp',
    'harness/hosts.cpp',
    'harness/library.cpp',
    'harness/patterns.cpp',
    'harness/world.cpp',
    dependencies: harness_deps,
  ),
)

installed_program = {
  'link_language': 'cpp',
  'link_args': private_runtime,
  'install': true,
  'install_rpath': '$ORIGIN/..' / get_option('libdir'),
  'install_tag': 'bench',
}
gsnccl_demo = executable('gsnccl-demo', 'demo.cpp', dependencies: harness_dep, kwargs: installed_program)

# The demo needs neither of these, so it is built even on a machine that lacks them.
cli11_dep = dependency('CLI11', required: get_option('bench'), disabler: true, include_type: 'system')
json_dep = dependency(
  'nlohmann_json',
  required: get_option('bench'),
  disabler: true,
  include_type: 'system',
)

gsnccl_bench = executable(
  'gsnccl-bench',
  'main.cpp',
  'baselines/axis_by_axis.cu',
  'baselines/diffusion.cu',
  'baselines/floors.cu',
  'baselines/host.cpp',
  'baselines/local.cu',
  'baselines/one_group.cu',
  'baselines/over_mpi.cpp',
  'baselines/packing.cu',
  'baselines/per_peer.cu',
  'baselines/rows.cpp',
  'baselines/solver_designs.cpp',
  'baselines/stencils.cu',
  'baselines/weighted.cu',
  'commands/assembled.cpp',
  'commands/calls.cpp',
  'commands/cases.cpp',
  'commands/check.cpp',
  'commands/dot.cpp',
  'commands/exchange.cpp',
  'commands/halos.cpp',
  'commands/heat.cpp',
  'commands/host.cpp',
  'commands/hosts.cpp',
  'commands/local.cpp',
  'commands/scale.cpp',
  'commands/solver.cpp',
  'commands/steps.cpp',
  'commands/sweep.cpp',
  'commands/transfers.cpp',
  'commands/types.cpp',
  'commands/whole.cpp',
  'harness/memory.cpp',
  'harness/nccl.cpp',
  'harness/race.cpp',
  'harness/report.cpp',
  'harness/table.cpp',
  'sweep/answers.cpp',
  'sweep/problems.cpp',
  cpp_args: gslib_names,
  dependencies: [harness_dep, gsnccl_gslib_dep, nccl_dep, cli11_dep, json_dep, poisson_dep, dependency('dl')],
  kwargs: installed_program,
)

# Times host exchanges beside the real libraries that the build is given.
rival_deps = []
foreach rival, found_by : {'gslib': ['rival_gslib', 'gs'], 'petsc': ['petsc_prefix', 'petsc']}
  if get_option(found_by[0]) != ''
    prefix = meson.project_source_root() / get_option(found_by[0])
    rival_deps += declare_dependency(
      sources: 'rivals' / rival + '.cpp',
      dependencies: cpp.find_library(found_by[1], dirs: prefix / 'lib'),
      compile_args: ['-isystem' + prefix / 'include', '-DWITH_' + rival.to_upper()],
    )
  endif
endforeach
if rival_deps.length() > 0
  executable(
    'gsnccl-rivals',
    'rivals/duel.cpp',
    'rivals/main.cpp',
    objects: gsnccl_bench.extract_objects('harness/nccl.cpp', 'harness/race.cpp', 'harness/report.cpp', 'harness/table.cpp'),
    dependencies: [harness_dep, nccl_dep, cli11_dep, rival_deps],
    link_language: 'cpp',
  )
endif

# These check their results or their calls, and run without a GPU too.
briefly = ['--batches', '1', '--batch-ms', '0.01']
bench_tests = {
  'hosts': ['3', ['--ranks-per-host', '2', '--sizes', '37,2001', briefly]],
  'heat': ['4', ['--sides', '1,5', briefly]],
  'transfer': ['3', ['--sizes', '1,77', briefly]],
  'spmv': ['3', briefly],
  'sweep': ['2', ['--entries', '20000', briefly]],
  'calls': ['1', briefly],
  'scale': ['1', ['--ranks', '3,8', '--elements', '1,2']],
}
foreach command, run : get_option('tests').allowed() ? bench_tests : {}
  test(
    command,
    find_program('../scripts/mpiexec-local'),
    args: [run[0], gsnccl_bench, command, run[1]],
    suite: 'bench',
    is_parallel: false,
    timeout: 120,
  )
endforeach
if get_option('tests').allowed()
  test(
    'report with a launcher',
    find_program('../scripts/dev'),
    args: ['report', 'hosts', '--', files('../scripts/mpiexec-local'), '2'],
    env: {
      'GSNCCL_BUILD': meson.project_build_root(),
      'GSNCCL_LOGS': meson.current_build_dir(),
      'GSNCCL_RANKS_PER_HOST': '1',
    },
    depends: gsnccl_bench,
    suite: 'bench',
    is_parallel: false,
    timeout: 120,
  )
  test(
    'sweep refuses a name that no case has',
    find_program('../scripts/mpiexec-local'),
    args: ['1', gsnccl_bench, 'sweep', '--only', 'ghots'],
    suite: 'bench',
    should_fail: true,
  )
endif
