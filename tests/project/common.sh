# shellcheck shell=bash
# Starts a test that takes SOURCE and BUILD, in an empty folder outside both.
set -euo pipefail

source=$(realpath "$1") build=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
# Nothing but an installation may lead to the libraries; Meson points this at the build folder.
LD_LIBRARY_PATH=$(tr : '\n' <<<"${LD_LIBRARY_PATH:-}" | { grep -vF "$build" || true; } | paste -sd:)

skip() {
  echo "Skipped: $*"
  exit 77
}

need() {
  local program
  for program; do type -P "$program" >/dev/null || skip "there is no $program"; done
}

on_ranks() { "$source/scripts/mpiexec-local" "$@"; }

# Points pkg-config at an installation, and sets `prefix` and `lib`.
# shellcheck disable=SC2034
use_prefix() {
  prefix=$1
  PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name gsnccl.pc)")
  export PKG_CONFIG_PATH
  lib=$(dirname "$PKG_CONFIG_PATH")
}

install_moved() {
  "$source/tests/project/install-moved" "$build" "$work/moved"
  use_prefix "$work/moved"
}

# build_users FOLDER PART...
build_users() { "$source/tests/users/build" "$prefix" "$@"; }

# compile COMPILER PACKAGE FILE [ARG...]: the program is named after the file.
compile() {
  local flags
  read -ra flags < <(pkg-config --cflags --libs "$2")
  "$1" -std=c99 -pedantic -Wall -Wextra -Werror "$3" -o "$(basename "$3" .c)" "${flags[@]}" "${@:4}"
}

# first_block LANGUAGE PAGE: the first block of code in that language.
first_block() {
  awk -v fence="\`\`\`$1" '$0 == fence { inside = 1; next } inside && /^```/ { exit } inside' "$source/$2"
}

# check_sum PROGRAM: it is examples/sum.c.
check_sum() { on_ranks 2 "$1" | sort | diff - <(printf 'rank %d: 11 11\n' 0 1); }

summarise() { "$prefix/bin/gsnccl-profile" "$1" >summary.txt 2>&1; }

# expect PATTERN: the last summary has a line that matches.
expect() {
  grep -qE -- "$1" summary.txt && return
  cat summary.txt
  echo "No line above matches: $1" >&2
  exit 1
}

# conda_environment FOLDER ARGUMENT...
conda_environment() {
  micromamba create --yes --quiet --override-channels --prefix "$work/$1" "${@:2}" -c conda-forge
}

# Runs a command with the machine's own programs, and none of the environment's settings.
plainly() { env -i PATH=/usr/bin:/bin HOME="$work" "$@"; }

# The same with micromamba, and with the settings that lead it to its packages.
as_newcomer() {
  mkdir -p installer
  ln -sf "$(type -P micromamba)" installer
  env -u CC -u CXX -u AR -u LD -u CFLAGS -u CXXFLAGS -u CPPFLAGS -u LDFLAGS -u NVCC_PREPEND_FLAGS \
    -u CONDA_PREFIX -u CUDA_PATH -u CUDA_HOME -u GCC_EXEC_PREFIX -u LD_LIBRARY_PATH -u GSNCCL_BUILD \
    PATH="$work/installer:/usr/bin:/bin" "$@"
}

check_private_runtimes() {
  if readelf --dynamic "$lib"/libgsnccl*.so "$prefix"/bin/* | grep -E 'libstdc|libcudart'; then exit 1; fi
}

# The machine's C++ library is likely older than the one that gsnccl was built with.
check_with_machine_compiler() {
  local flags
  read -ra flags < <(pkg-config --cflags --libs gsnccl)
  plainly g++ "$source/tests/users/own_runtime.cpp" -o own_runtime "${flags[@]}"
  plainly ./own_runtime
}

# refuses ADAPTER LAUNCH...: the program must hear of the wrong adapter, and not crash.
refuses() {
  local output status=0
  output=$("${@:2:$#-2}" 1 env LD_PRELOAD="$1" "${@: -1}" 2>&1) || status=$?
  echo "$output"
  [[ $status == 1 && $output == *"rebuild it with the program's mpicc"* ]]
}

# The example and the benchmark, from an installation that has all parts.
check_whole_installation() {
  compile mpicc gsnccl-mpi "$source/examples/sum.c"
  check_sum ./sum
  on_ranks 2 "$prefix/bin/gsnccl-demo"
  on_ranks 1 "$prefix/bin/gsnccl-bench" host box:4
}

# For the tests that build all anew. They are about packaging, so they make quick work of that.
# shellcheck disable=SC2034
quick=(-Dgpu_archs=90 -Doptimization=0)
