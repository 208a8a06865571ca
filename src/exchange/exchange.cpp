#include "exchange/exchange.hpp"

namespace gsnccl {
namespace {

constexpr int kDirectionBits = GSNCCL_TRANSPOSE | GSNCCL_SYMMETRIC;

// They follow the plan's name in a profile.
constexpr std::array<const char*, kJobs> kJobNames{"", ", gather", ", scatter"};

int operation_in(int op) {
  const int operation = op & ~kDirectionBits;
  require(operation >= 1 && operation <= std::ssize(kOperationNames), "op is ", op,
          ", which is no operation");
  return operation;
}

Direction direction_in(int op) {
  require((op & kDirectionBits) != kDirectionBits, "op is ", op,
          ", which has both GSNCCL_TRANSPOSE and GSNCCL_SYMMETRIC");
  if ((op & GSNCCL_TRANSPOSE) != 0) return kTransposed;
  return (op & GSNCCL_SYMMETRIC) != 0 ? kSymmetric : kForward;
}

void check_copy(const Schedule& schedule, Direction direction, int op) {
  require(op != GSNCCL_COPY || (schedule.uncopyable >> as_plain(direction) & 1) == 0,
          "op is GSNCCL_COPY, but in this direction the plan gives some entry two sources: ",
          "GSNCCL_FIRST would take the first");
  require(op != GSNCCL_FIRST || !schedule.any_partition ||
              (schedule.uncopyable >> as_plain(direction) & 1) == 0,
          "op is GSNCCL_FIRST, but in this direction the plan gives some entry two sources, and ",
          "with config.any_partition neither is the first");
}

}  // namespace

void check_tag(int tag, int lowest) {
  require(tag >= lowest && tag <= GSNCCL_MAX_TAG, "tag is ", tag, ", but tags run from 0 to ",
          int{GSNCCL_MAX_TAG});
}

void check_named(int op) {
  require(operation_in(op) != GSNCCL_OP_LATER, "op is ", op,
          ", GSNCCL_OP_LATER, which only gsnccl_nbsend takes");
}

Exchange::Exchange(Communicator& comm, Watch& watch, std::shared_ptr<PlanProfile> profile, int tag)
    : comm_(comm), watch_(watch), call_{.tag = tag} {
  probe_.sample.plan = std::move(profile);
}

// ---- Checks ----

void Exchange::read(const Program& program, FieldList& fields, int op, void* deps, void* stream) {
  if (is_in_flight()) {
    fail(GSNCCL_ERROR_STATE, "tag ", call_.tag, " is already in flight: gsnccl_nbwait comes first");
  }
  const Schedule& schedule = program.host->schedule();
  if (call_.tag == GSNCCL_TAG_APPLY) check_named(op);
  call_.op = operation_in(op);
  const Direction plain = direction_in(op);
  call_.deps = deps;
  call_.stream = stream;
  call_.stamps = nullptr;
  require(schedule.flows[plain] != nullptr, "op is ", op,
          ", but only plans from ids take GSNCCL_SYMMETRIC");
  require(program.job != kScatter || call_.op == GSNCCL_COPY, "op is ", op, ", ",
          operation_name(call_.op), ", but a scatter takes GSNCCL_COPY");
  require(call_.op != GSNCCL_OP_LATER || schedule.sends_raw_values, "op is ", op,
          ", GSNCCL_OP_LATER, but a plan from ids folds before it sends");
  call_.direction = direction_for(fields, schedule, plain);
  check_copy(schedule, call_.direction, call_.op);
  const uint64_t contents = fields_.read(fields, schedule, comm_, call_);
  call_.signature = Signature::of(mix(contents + (program.serial << 20) + call_.tag),
                                  call_.on_device, plain, call_.op);
  require(!call_.on_device || program.device != nullptr,
          "the fields are in device memory, but the plan was made with config.host_only");
  job_ = program.job;
  executor_ = call_.on_device ? program.device : program.host;
}

void Exchange::read_wait(int op) {
  check_named(op);
  const int operation = operation_in(op);
  require((op & kDirectionBits) == 0 || direction_in(op) == as_plain(call_.direction), "op is ", op,
          ", whose direction is not the send's");
  require(call_.op == GSNCCL_OP_LATER || call_.op == operation, "op is ", op, ", ",
          operation_name(operation), ", but the send's was ", operation_name(call_.op));
  check_copy(executor_->schedule(), call_.direction, operation);
  check_types(call_, operation);
}

bool Exchange::is_in_flight() {
  if (in_flight_ && executor_->backend().is_orphan(call_)) in_flight_ = false;
  return in_flight_;
}

// ---- Steps ----

void Exchange::admit() {
  const DeviceScope scope(executor_->backend().device());
  executor_->admit(call_, Step::kSend);
}

void Exchange::start(Step step) {
  const DeviceScope scope(executor_->backend().device());
  executor_->admit(call_, step);
  on_device_ = call_.on_device;
  watched_ = watch_.start();
  probe_.on = comm_.recorder().on();  // for all its steps, whatever is switched between them
  run(step);
  in_flight_ = step == Step::kSend;
}

// Even after a failure the exchange is ended, so that its destinations become NaN.
void Exchange::wait(int op, void* stream) {
  if (!in_flight_) {
    comm_.health().check();
    fail(GSNCCL_ERROR_STATE, "tag ", call_.tag,
         " has no exchange in flight: gsnccl_nbsend comes first");
  }
  read_wait(op);
  const DeviceScope scope(executor_->backend().device());
  call_.deps = nullptr;
  call_.stream = stream;
  executor_->admit(call_, Step::kWait);
  in_flight_ = false;
  if (call_.op == GSNCCL_OP_LATER) {
    call_.op = operation_in(op);
    call_.signature = call_.signature.with(call_.op);
    Ledger::name_operation(call_.turns, call_.op);
  }
  run(Step::kWait);
}

// The usual call passes neither of the next two functions.
inline void Exchange::run(Step step) {
  if (watched_ != Watch::kUnwatched || probe_.on) [[unlikely]] {
    return run_watched(step);
  }
  executor_->run(call_, step, workspace_);
}

void Exchange::run_watched(Step step) {
  if (watched_ == Watch::kUnwatched || step == Step::kSend || comm_.health().failed())
    return run_unwatched(step);
  const auto snapshot = [&] {
    return Snapshot::take(call_, executor_->schedule().entries_written(call_.direction),
                          comm_.context(), call_.stream);
  };
  std::optional<Snapshot> before;
  comm_.health().critical([&] { before = snapshot(); });
  run_unwatched(step);
  if (before && before == snapshot()) watch_.clear(watched_);
}

void Exchange::run_unwatched(Step step) {
  if (!probe_.on) return executor_->run(call_, step, workspace_);
  Recorder& recorder = comm_.recorder();
  const Schedule& schedule = executor_->schedule();
  const auto carriers = [this] { return executor_->carriers(call_.record); };
  recorder.begin(probe_, step, kJobNames[job_], schedule, carriers, call_);
  try {
    executor_->run(call_, step, workspace_);
  } catch (...) {
    recorder.end(probe_, step, schedule, call_, false);
    throw;
  }
  recorder.end(probe_, step, schedule, call_, true);
}

bool Exchange::test(void* stream) {
  if (!on_device_) {
    return !in_flight_ || std::ranges::all_of(workspace_->routes,
                                              [&](auto& route) { return route->is_ready(call_); });
  }
  comm_.messenger().ledger().read_notes();
  const DeviceScope scope(comm_.context());
  const cudaError_t result = cudaStreamQuery(static_cast<cudaStream_t>(stream));
  if (result == cudaErrorNotReady) return false;
  check_cuda(result, "cudaStreamQuery");
  comm_.health().check();
  return true;
}

// It exchanges a copy of the fields in host memory, unseen by the profiler and the watch.
std::vector<int64_t> Exchange::stale_entries(const Program& program) {
  const auto held =
      Snapshot::take(call_, executor_->schedule().count, comm_.context(), call_.stream);
  if (!held) fail(GSNCCL_ERROR_STATE, "stream is being captured, so its fields cannot be read");
  Snapshot right = *held;
  const gsnccl_field records = right.field();
  FieldList list{&records, 1};
  read(program, list, GSNCCL_COPY, nullptr, nullptr);
  call_.captured = false;
  executor_->run(call_, Step::kWhole, workspace_);
  return held->entries_unlike(right);
}

}  // namespace gsnccl
