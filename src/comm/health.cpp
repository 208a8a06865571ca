#include "comm/health.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <set>

#include "wire/operations.hpp"

namespace gsnccl {
namespace {

// A program may synchronise, read its results and exit before any thread of ours has seen the
// alarm. So the communicators that have one are looked at once more, at exit.
class LastLook {
 public:
  static void include(Health* health, bool included) {
    static LastLook& list = *new LastLook;  // it outlives the program's own static objects
    [[maybe_unused]] static const int registered = std::atexit([] { list.look(); });
    const std::scoped_lock lock(list.mutex_);
    if (included) {
      list.healths_.insert(health);
    } else {
      list.healths_.erase(health);
    }
  }

 private:
  void look() {
    if (getpid() != process_) return;  // a forked child has none of the kernels
    const std::scoped_lock lock(mutex_);
    for (Health* health : healths_) health->failed();
  }

  pid_t process_ = getpid();
  std::mutex mutex_;
  std::set<Health*> healths_;
};

std::string fault_in(const Alarm& alarm) {
  const uint64_t number = alarm.theirs.bits;
  switch (alarm.ours.signature().contents()) {
    case kGiveLeftOut:
      return text("a kernel of rank ", alarm.peer, " left out the give that entry ", number,
                  " of this rank needs");
    case kOwnGiveLeftOut:
      return text("a kernel of rank ", alarm.peer, " left out the give of its entry ", number);
    case kViewOutOfTurn:
      return "a halo's view was used out of turn: each is for one launch, in the order of the "
             "halo's calls, and all threads of that launch make a Halo or a Box from it";
    case kNoSuchLane:
      return text("a kernel named lane ", static_cast<int32_t>(number),
                  ", which its halo lacks or has for a type of another size");
    case kWrongClass:
      return "a kernel needs gsnccl::device::Box for a box plan, and Halo for any other";
    default:
      return "a send ran before the last wait on its tag: a graph holds a send without its wait, "
             "or was launched with no order to the tag's other exchanges";
  }
}

}  // namespace

void Health::listen(Alarm* alarm) {
  LastLook::include(this, alarm != nullptr);
  failed();
  alarm_ = alarm;
}

void Health::on_failure(std::function<void(int)> recorded, std::function<void()> raised) {
  recorded_ = std::move(recorded);
  raised_ = std::move(raised);
}

bool Health::record_alarm() noexcept {
  try {
    record(alarm_->ours.signature().is_failure()
               ? Error(static_cast<int>(alarm_->status), fault_in(*alarm_))
               : disagreement(alarm_->peer, alarm_->ours, alarm_->theirs));
  } catch (...) {
    record(current_error());
  }
  return true;
}

// No call returns the error, and no kernel is released, before the handler has run.
bool Health::record(const Error& error) noexcept {
  const std::scoped_lock lock(mutex_);
  if (error_) return false;
  error_ = error;
  recorded_(error.status());
  if (config_.error_handler != nullptr) {
    config_.error_handler(config_.error_context, error.status(), error.what());
  } else {
    (void)std::fprintf(stderr, "gsnccl: rank %d: %s\n", rank_, error.what());
  }
  failed_.store(true, std::memory_order_release);
  return true;
}

void Health::raise(const Error& error) {
  if (!failed()) record(error);
  raised_();
  mark_known();
  throw Error(*error_);
}

bool Patience::is_due(const Health& health) {
  constexpr double kSlow = 0.1;
  constexpr double kBetweenLooks = 0.01;
  seconds_ = stopwatch_.look();
  if (seconds_ < std::max(next_look_, std::min(kSlow, health.timeout()))) return false;
  next_look_ = seconds_ + kBetweenLooks;
  return true;
}

void Patience::keep_deadline(const Health& health, const std::string& who,
                             const std::string& what) {
  constexpr double kLongestSilence = 30;
  if (seconds_ > health.timeout()) {
    fail(GSNCCL_ERROR_TIMEOUT, who, " did not take part in ", what, " within ", health.timeout(),
         " s: it skipped the call, stopped or died (GSNCCL_TIMEOUT sets the deadline)");
  }
  const double silence = std::min(kLongestSilence, health.timeout() / 2);
  if (seconds_ < silence || std::exchange(has_spoken_, true)) return;
  const std::string line =
      text("gsnccl: rank ", health.rank(), " has waited ", silence, " s for ", who, " in ", what,
           ", and gives up at ", health.timeout(), " s (GSNCCL_TIMEOUT sets the deadline)\n");
  (void)std::fputs(line.c_str(), stderr);
}

Error failure_on(int peer, uint32_t status) {
  if (status == GSNCCL_ERROR_MISMATCH) {
    return {GSNCCL_ERROR_MISMATCH,
            text("rank ", peer, " has found that ranks disagree on an exchange, and says how")};
  }
  return {GSNCCL_ERROR_ABORTED, text("the communicator has failed on rank ", peer)};
}

Error disagreement(int peer, Header our_header, Header their_header) {
  const Signature ours = our_header.signature();
  const Signature theirs = their_header.signature();
  if (theirs.is_failure()) return failure_on(peer, theirs.contents());
  std::string what = "it named another operation at an earlier wait, after GSNCCL_OP_LATER";
  if (!our_header.in_step_with(their_header)) {
    what =
        "it has started more or fewer exchanges with this rank, so one of the two skipped or "
        "repeated a call";
  } else if ((ours.op() == Signature::kReserve) != (theirs.op() == Signature::kReserve)) {
    what = "only one of the two ranks called gsnccl_reserve";
  } else if (ours.on_device() != theirs.on_device()) {
    what = text("its fields are in ", theirs.on_device() ? "device" : "host",
                " memory, and this rank's are not");
  } else if (ours.direction() != theirs.direction()) {
    what = "its direction is not this rank's";
  } else if (ours.contents() != theirs.contents()) {
    what = "its fields' types or components, or its plan or tag, are not this rank's";
  } else if (!ours.matches(theirs)) {
    what = text("its operation is ", operation_name(theirs.op()), ", and this rank's is ",
                operation_name(ours.op()));
  }
  return {GSNCCL_ERROR_MISMATCH, text("rank ", peer, " disagrees on an exchange: ", what)};
}

}  // namespace gsnccl
