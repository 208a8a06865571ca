local_mpiexec = find_program('../scripts/mpiexec-local')

test('sum', local_mpiexec, args: ['3', executable('sum', 'sum.c', dependencies: gsnccl_mpi_dep)],
     suite: 'examples', is_parallel: false)

# Each compares its bits with those of a run on one rank.
foreach solver : ['heat', 'cells', 'spmv']
  program = executable(
    'gsnccl-example-' + solver,
    solver + '.cu',
    dependencies: [gsnccl_mpi_dep, cuda_dep],
    link_language: 'cpp',
  )
  foreach ranks : ['2', '4']
    test('@0@, @1@ ranks'.format(solver, ranks), local_mpiexec, args: [ranks, program],
         suite: 'examples', is_parallel: false)
  endforeach
endforeach

matvec = executable(
  'gsnccl-example-matvec',
  'matvec.c',
  dependencies: [gsnccl_mpi_dep, cuda_dep, nccl_dep, dependency('dl')],
  link_language: 'cpp',
)
test('matvec, 2 x 2', local_mpiexec, args: ['4', matvec, '2'], suite: 'examples', is_parallel: false)

slow_rank = executable(
  'gsnccl-example-slow-rank',
  'slow_rank.c',
  dependencies: [gsnccl_mpi_dep, cuda_dep],
  link_language: 'cpp',
)
