// Times gsnccl beside one real library, in host memory, and checks that they give the same values.
#pragma once

#include <gsnccl.hpp>
#include <span>

#include "harness/report.hpp"

namespace bench {

// What an exchange does, apart from its pattern.
struct Variant {
  const char* name;
  int op;
  gsnccl_type type = GSNCCL_F64;
  int components = 1;
  bool interleaved = true;
};

class Duels {
 public:
  // Only cases whose name and variant have `only` in them are run.
  Duels(std::string rival, RaceOptions options, std::string only, const std::string& json);

  const gsnccl::Comm& comm() const { return comm_; }
  bool wants(const std::string& name, std::span<const Variant> variants) const;

  // `counts` has the entries of each array. A call gets the first one's descriptor, and the others
  // follow it. A small case has up to 100 values a peer, and no other work.
  struct Case {
    std::string name;
    std::vector<int64_t> counts;
    bool is_small = false;
    std::vector<bool> unchecked{};  // by entry of the first array, if any is
  };
  void run(const Case& c, const Variant& variant, const Call& ours, const Call& theirs);

  // Prints the summary, and returns the exit status.
  int finish() const;

 private:
  std::string rival_;
  RaceOptions options_;
  std::string only_;
  gsnccl::Comm comm_;
  Report report_;
  std::vector<double> ratios_, small_ratios_;
};

// Each is in the program if its library is.
void duel_with_gslib(Duels& duels);
void duel_with_petsc(Duels& duels);

}  // namespace bench
