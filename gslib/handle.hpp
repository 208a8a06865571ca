// What gslib calls a `struct gs_data`: a plan, with the steps that turn its values into gslib's.
#pragma once

#include <array>
#include <optional>

#include "values.hpp"

namespace gsnccl::gslib {

class Handle {
 public:
  // Collective.
  Handle(std::span<const int64_t> ids, const Comm& comm);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  void apply(const Call& call);

  // Returns the number that `wait` takes, which no other exchange in flight has on any handle.
  int start(const Call& call);
  static void wait(int number);

  // The values that each peer sends to this rank, if it sends any, in ascending rank.
  std::vector<int> message_sizes() const;

 private:
  // What the end of an exchange needs from its start.
  struct Leftovers {
    std::vector<Patch> patches;
    std::vector<Prefix> prefixes;
  };
  struct Flight;

  template <class Send>
  void begin(const Call& call, Leftovers& leftovers, const Send& send);
  void end(const Call& call, const Leftovers& leftovers);
  const Groups& groups();

  int64_t count_;  // up to the last entry with an id
  Plan plan_;
  std::vector<int64_t> ids_;  // until there are groups; 0 for entries that no exchange changes
  std::optional<Groups> groups_;
  std::array<std::vector<Run>, 2> rivals_;  // forward and transposed: values that meet another
  bool has_flags_ = false;
  std::vector<gsnccl_field> fields_;  // reused from call to call
  std::vector<bool> tag_in_use_;
};

// Checks the arguments that gs_setup and gs_unique share.
void check_ids(const int64_t* ids, int64_t count);

// Collective.
Handle* make_handle(const int64_t* ids, int64_t count, const Comm& comm, bool unique, int method);

}  // namespace gsnccl::gslib
