foreach name : ['values', 'handles']
  program = executable(
    'gslib-' + name,
    name + '.cpp',
    dependencies: [gsnccl_gslib_dep, threads_dep],
    override_options: 'optimization=1',
  )
  foreach ranks : ['1', '2', '3'] + (name == 'values' ? ['5'] : [])
    test(
      'gslib @0@ on @1@'.format(name, ranks),
      local_mpiexec,
      args: [ranks, program],
      suite: 'host',
      is_parallel: false,
      timeout: 300,
    )
  endforeach
endforeach
test('gslib slips', find_program('slips'), args: program, suite: 'host', is_parallel: false, timeout: 120)
