// The subcommands of gsnccl-bench. Each runs on all ranks and returns the exit status.
#pragma once

#include <string>
#include <vector>

#include "harness/patterns.hpp"
#include "harness/race.hpp"

namespace bench {

struct Options {
  std::vector<std::string> meshes;
  std::vector<int> orders{7};
  std::vector<std::string> expected;
  std::vector<std::string> types{"f64", "f32", "f64x3"};
  std::vector<int32_t> sizes = kDefaultSizes;
  std::vector<int> sides{64, 256};
  std::vector<int> widths{1, 2, 3};
  std::vector<int> fields{1, 5};
  std::vector<int> elements{8, 32};
  std::vector<int> entries{30'000, 3'000'000};
  std::vector<int> ranks{8, 64, 512};
  std::vector<int> blocks{4, 9, 19};
  std::string pattern;
  int seed = 1;
  int variables = 8;
  double work_us = 100;
  RaceOptions race;
  std::string json;
};

using Names = std::vector<std::string>;

int run_check(const Options& options);

inline const Names kLocalContenders{"gsnccl", "two-pass", "row",  "blocked",
                                    "pruned", "stream",   "empty"};
int run_local(const Options& options);

inline const Names kExchangeContenders{"gsnccl",    "split", "graph", "nccl",    "per-peer",
                                       "one-group", "empty", "work",  "overlap", "profiled"};
int run_exchange(const Options& options);

inline const Names kWholeContenders{"gsnccl", "split", "nccl", "per-peer", "one-group"};
int run_whole(const Options& options);

inline const Names kHaloContenders{"gsnccl", "by-axis"};
int run_halo(const Options& options);

inline const Names kGhostContenders{"gsnccl", "one-group"};
int run_ghosts(const Options& options);

inline const Names kAssembledContenders{"gather", "blocked-gather", "scatter", "blocked-scatter"};
int run_assembled(const Options& options);

inline const Names kSolverContenders{"gsnccl", "graph", "nccl-dots", "per-peer"};
int run_solver(const Options& options);

inline const Names kHostContenders{"init", "sort", "gsnccl"};
int run_host(const Options& options);

int run_types(const Options& options);

int run_sweep(const Options& options);

int run_scale(const Options& options);

}  // namespace bench
