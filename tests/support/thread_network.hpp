// A gsnccl_messaging between threads of one process. It is as unforgiving as the header allows: a
// send finishes only once it is received, and a callback that breaks a rule fails the test. As in
// MPI, a cancelled send can still be received, which is how a failed rank's last words arrive.
#pragma once

#include <gsnccl.h>

#include <cstdint>
#include <memory>

namespace test {

class ThreadNetwork {
 public:
  // Belongs to the thread of its rank.
  struct Port {
    int64_t messages = 0;  // sends started
    int64_t bytes = 0;
    int64_t open_requests = 0;
    int releases = 0;
    int64_t failing_message = -1;  // the send with this number fails
  };

  explicit ThreadNetwork(int ranks);
  ThreadNetwork(const ThreadNetwork&) = delete;
  ThreadNetwork& operator=(const ThreadNetwork&) = delete;
  ~ThreadNetwork();

  gsnccl_messaging table(int rank);
  Port& port(int rank);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace test
