// A plan as the caller sees it: its Programs, and an Exchange for each tag that has been used.
#pragma once

#include "exchange/exchange.hpp"

namespace gsnccl {

class Reducer;

class Plan {
 public:
  Plan(Communicator& comm, const gsnccl_plan_config& config);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan();

  // These are collective. The first must succeed before any other call.
  void connect(Setup& setup, Schedule schedule);
  void assemble(Setup& setup);

  // Collective. Only the fields of a program that `reads_entries` can have signs.
  Program make_program(Setup& setup, Schedule schedule, bool reads_entries);

  void set_signs(std::span<const int8_t> signs);
  std::optional<int64_t> sign_count() const;

  // Throws if the communicator has failed.
  Reducer& reducer();

  // The tag's exchange, with a call read that is yet to be started.
  Exchange& read(Job job, FieldList fields, int op, int tag, void* deps, void* stream);
  Exchange& exchange_on(int tag);
  void reserve(int64_t entry_bytes, int tag);

  // The entries that a copy would change.
  std::vector<int64_t> stale_entries(FieldList fields, void* stream);
  Watch& watch() { return watch_; }

  // Throws if an exchange is in flight and could still finish.
  void check_idle();

  const Schedule& schedule(Job job = kExchange) const { return program(job).host->schedule(); }
  const gsnccl_assembled_info& assembled() const;
  Communicator& comm() const { return comm_; }
  uint64_t serial() const { return programs_[kExchange].serial; }
  bool has_device() const { return has_device_; }
  int index_base() const { return index_base_; }
  gsnccl_plan_info info() const;
  gsnccl_peer_info peer_info(int peer) const;
  PlanProfile& profile() const { return *profile_; }

 private:
  Program make_program(Setup& setup, Job job, Schedule schedule);
  const Program& program(Job job) const;

  Communicator& comm_;
  int index_base_;
  bool has_device_;
  const Choice* choice_ = nullptr;  // of the exchanges, if it has a device
  std::array<Program, kJobs> programs_;
  std::list<Executor> executors_;  // the programs'; a list, so that they can outlive us unmoved
  gsnccl_assembled_info assembled_{};
  Signs signs_;
  std::vector<Backend*> takers_of_signs_;
  std::unique_ptr<Reducer> reducer_;  // made at its first use
  std::map<int, Exchange> exchanges_;
  Watch watch_;
  std::shared_ptr<PlanProfile> profile_ = std::make_shared<PlanProfile>();
};

}  // namespace gsnccl
