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
  std::vector<int32_t> remote_sizes{37, 500, 2001, 6500, 50000};
  std::vector<int> heat_sides{16, 64};
  std::vector<int> sides{64, 256};
  std::vector<int> step_sides{16, 32, 64, 128, 256};
  std::vector<std::string> cases;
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
  double pause_ms = 50;
  bool plain_only = false;
  int ranks_per_host = 0;
  RaceOptions race;
  std::string json;
};

using Names = std::vector<std::string>;

int run_check(const Options& options);

inline const Names kLocalContenders{"gsnccl", "two-pass", "row",  "blocked",
                                    "pruned", "stream",   "empty"};
int run_local(const Options& options);

inline const Names kExchangeContenders{"gsnccl", "split",    "graph",     "graph10",
                                       "nccl",   "per-peer", "one-group", "empty",
                                       "work",   "overlap",  "profiled"};
int run_exchange(const Options& options);

inline const Names kHostsContenders{"gsnccl",    "relay",  "relay-device", "blocking", "nccl",
                                    "one-group", "staged", "gpu-aware",    "wire"};
int run_hosts(const Options& options);

inline const Names kHeatContenders{"gsnccl", "graph", "one-group", "staged", "gpu-aware"};
int run_heat(const Options& options);

inline const Names kTransferContenders{"transfer", "apply"};
int run_transfer(const Options& options);

inline const Names kSpmvContenders{"gsnccl", "split", "one-group", "in-place"};
int run_spmv(const Options& options);

inline const Names kWholeContenders{"gsnccl", "split", "nccl", "per-peer", "one-group"};
int run_whole(const Options& options);

inline const Names kDotContenders{"dot",       "read",    "weighted", "add-dot",
                                  "two-calls", "pass",    "blocked",  "add",
                                  "any-add",   "any-dot", "sum",      "nccl-sum"};
int run_dot(const Options& options);

inline const Names kHaloContenders{"gsnccl", "by-axis"};
int run_halo(const Options& options);

inline const Names kGhostContenders{"gsnccl", "one-group"};
int run_ghosts(const Options& options);

inline const Names kStepCases{"slabs", "cubes", "wide", "cells"};
inline const Names kStepContenders{"in-kernel", "take-first", "alone", "apply", "one-group"};
int run_steps(const Options& options);

inline const Names kAssembledContenders{"gather", "blocked-gather", "scatter", "blocked-scatter"};
int run_assembled(const Options& options);

inline const Names kSolverContenders{"gsnccl",    "graph",  "nccl-dots", "per-peer",
                                     "one-group", "staged", "gpu-aware"};
int run_solver(const Options& options);

inline const Names kHostContenders{"init", "sort", "gsnccl"};
int run_host(const Options& options);

int run_types(const Options& options);

int run_calls(const Options& options);

int run_sweep(const Options& options);

int run_scale(const Options& options);

}  // namespace bench
