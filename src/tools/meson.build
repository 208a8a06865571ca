gsnccl_profile = executable(
  'gsnccl-profile',
  'main.cpp',
  'picture.cpp',
  'summary.cpp',
  dependencies: trace_dep,
  link_args: private_runtime,
  install: true,
)

# It takes NCCL's declarations, and finds the functions in whichever NCCL the application loads.
gsnccl_preload = shared_library(
  'gsnccl_preload',
  'preload.cpp',
  dependencies: [
    trace_dep,
    cuda_dep.partial_dependency(compile_args: true, includes: true),
    nccl_dep.partial_dependency(compile_args: true, includes: true),
    dependency('dl'),
  ],
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'preload.map', private_runtime],
  link_language: 'cpp',
  link_depends: 'preload.map',
  install: true,
)
