# rattler-build build --recipe recipe --channel conda-forge
package:
  name: gsnccl
  version: 0.1.0

source:
  path: ..

build:
  script:
    env:
      GSNCCL_OPTIONS: ${{ env.get("GSNCCL_OPTIONS", default="") }}
      GSNCCL_JOBS: ${{ env.get("GSNCCL_JOBS", default="0") }}
    content:
      # Otherwise Meson takes the headers of a CUDA that the machine has.
      - export CUDA_PATH=$BUILD_PREFIX CUDA_HOME=$BUILD_PREFIX MPICC=$PREFIX/bin/mpicc
      - >-
        meson setup build --prefix=$PREFIX -Dnccl_prefix=$PREFIX
        -Dmpi=enabled -Dbench=enabled -Dtests=disabled $GSNCCL_OPTIONS
      - meson compile -C build -j $GSNCCL_JOBS
      - meson install -C build --no-rebuild

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ compiler("cuda") }}
    - ${{ stdlib("c") }}
    - cuda-nvtx-dev
    - meson
    - ninja
    - pkg-config
  host:
    - cuda-version ${{ cuda_compiler_version }}.*
    - nccl 2.30.7.*
    - mpich 4.3.*
    - cli11
    - nlohmann_json

tests:
  - package_contents:
      bin: [gsnccl-bench, gsnccl-demo]
      include: [gsnccl.h, gsnccl.f90]
      lib: [gsnccl, gsnccl_mpi, gsnccl_gslib]

about:
  summary: Gather-scatter and halo exchange for GPU solvers
