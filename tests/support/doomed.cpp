#include "doomed.hpp"

#include <thread>

namespace test {

Doomed::Doomed(Rank& rank, double timeout)
    : comm(rank, config(rank, timeout)), plan(rank, comm.get(), shared_and_local(rank.ranks, 50)) {}

Doomed::~Doomed() { free(); }

gsnccl_comm_config Doomed::config(const Rank& rank, double timeout) {
  gsnccl_comm_config config = rank.config();
  config.timeout = timeout;
  config.error_handler = hear;
  config.error_context = this;
  return config;
}

void Doomed::hear(void* context, int status, const char* message) {
  auto& self = *static_cast<Doomed*>(context);
  if (self.calls_ == 0) {
    self.status_ = status;
    self.message_ = message;
  }
  ++self.calls_;
}

int Doomed::free() {
  plan.free();
  const int status = comm.release();
  EXPECT(status == GSNCCL_SUCCESS || status == status_);
  EXPECT_THAT(calls_, <=, 1);
  return status;
}

void Doomed::expect_failure(Exchange& exchange, const std::function<int()>& calls) {
  Rank& rank = plan.rank();
  const int returned = calls();
  // Nothing is called here, as by a program that only waits on its stream.
  if (!eventually([&] { return calls_ > 0; })) end_job("the error handler was not called");
  const Note note("the failure: " + message_);
  if (on_device() && !eventually([&] { return cudaStreamQuery(rank.stream) == cudaSuccess; })) {
    end_job("the stream was not released");
  }
  EXPECT(returned == status_ || (on_device() && returned == GSNCCL_SUCCESS));
  exchange.check_failed(on_device() && returned != GSNCCL_SUCCESS);
  expect_sticks(exchange);
}

void Doomed::expect_sticks(const Exchange& exchange) const {
  gsnccl_plan* another = nullptr;
  EXPECT(status_ != GSNCCL_SUCCESS);
  EXPECT_THAT(gsnccl_comm_status(comm.get()), ==, status_);
  expect_error(exchange.apply(), status_, {message_});
  expect_error(exchange.send(9), status_, {message_});
  expect_error(gsnccl_init_ids(comm.get(), 0, nullptr, nullptr, &another), status_, {message_});
  ok(gsnccl_comm_abort(comm.get()));
  EXPECT_THAT(gsnccl_comm_status(comm.get()), ==, status_);
  EXPECT_THAT(plan.info().count, ==, plan.count());
  EXPECT_THAT(calls_, ==, 1);
}

void Doomed::expect_failed(int status, const std::vector<std::string>& words, Where where) const {
  const bool failed = calls_ > 0;
  const Note note("the failure: " + (failed ? message_ : "none"));
  expect(failed && status_ == status, "the handler heard status " + std::to_string(status), where);
  for (const std::string& word : words) {
    expect(failed && mentions(message_, word), "the message has \"" + word + "\"", where);
  }
}

void Doomed::expect_cause(int status) const {
  const Rank& rank = plan.rank();
  const bool failed = calls_ > 0;
  const Note note("the failure: " + (failed ? message_ : "none"));
  // The rank at fault takes the others for the guilty ones.
  const std::string culprit = "rank " + (rank.is_last() ? "" : std::to_string(rank.ranks - 1));
  EXPECT(rank.any(failed && status_ == status && mentions(message_, culprit)));
}

int Doomed::outcome(int status, const Plan& used, int tag) const {
  for (int done = 0; status == GSNCCL_SUCCESS && done == 0; std::this_thread::yield()) {
    status = gsnccl_test(used.get(), tag, used.rank().stream, &done);
  }
  return status;
}

int send_and_wait(const Exchange& exchange, int tag) {
  const int status = exchange.send(tag);
  return status != GSNCCL_SUCCESS ? status : exchange.wait(tag);
}

}  // namespace test
