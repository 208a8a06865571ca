// A communicator that a test means to spoil, and what its error handler hears.
#pragma once

#include <atomic>

#include "exchange.hpp"

namespace test {

class Doomed {
 public:
  // With a plan in which every rank needs every other.
  explicit Doomed(Rank& rank, double timeout = options().deadline);
  Doomed(const Doomed&) = delete;
  Doomed& operator=(const Doomed&) = delete;
  ~Doomed();

  // For the calls of one exchange, of which the first to fail stops the rest.
  void expect_failure(Exchange& exchange, const std::function<int()>& calls);
  void expect_sticks(const Exchange& exchange) const;

  // This rank has failed with `status`, and the message has each of `words`.
  void expect_failed(int status, const std::vector<std::string>& words = {},
                     Where where = Where::current()) const;
  // Collective. Whoever noticed first knows the cause; the others may only have heard of a failure.
  void expect_cause(int status) const;

  // What a caller knows in the end of an exchange whose calls returned `status`. On the device it
  // polls gsnccl_test, as a program that keeps calling does.
  [[nodiscard]] int outcome(int status, const Plan& used, int tag = GSNCCL_TAG_APPLY) const;

  // Frees the plan and the communicator, and returns what gsnccl_comm_free did.
  int free();

 private:
  static void hear(void* context, int status, const char* message);
  gsnccl_comm_config config(const Rank& rank, double timeout);

  std::atomic<int> calls_ = 0;
  int status_ = GSNCCL_SUCCESS;
  std::string message_;

 public:
  Comm comm;
  Plan plan;
};

// The first status that is not 0.
int send_and_wait(const Exchange& exchange, int tag);

}  // namespace test
