// The library's handles, made safe for Python's threads. Destructors free nothing: _lifetime.py
// decides when that is safe.
#pragma once

#include <Python.h>
#include <unistd.h>

#include <atomic>
#include <gsnccl.hpp>
#include <memory>
#include <mutex>

namespace binding {

// Runs `work`, which returns a status, without the interpreter's lock.
template <class Work>
void unlocked(const Work& work) {
  PyThreadState* thread = PyEval_SaveThread();
  const int status = [&]() noexcept { return work(); }();
  try {
    PyEval_RestoreThread(thread);
  } catch (...) {
    // Python ends a daemon thread that comes back during its exit. To unwind it would crash.
    while (true) pause();
  }
  gsnccl::check(status);
}

template <class T>
class Handle {
 public:
  // One thread at a time has the `turn`, which a communicator shares with its plans.
  Handle(T* handle, std::shared_ptr<std::mutex> turn) : handle_(handle), turn_(std::move(turn)) {}

  const std::shared_ptr<std::mutex>& turn() const { return turn_; }

  // Calls function(handle, arguments...) in this thread's turn, which it may have to wait for.
  template <class Function, class... Arguments>
  void call(Function function, Arguments... arguments) const {
    unlocked([&] {
      const std::scoped_lock lock(*turn_);
      T* handle = handle_;
      return handle != nullptr ? function(handle, arguments...) : closed();
    });
  }

  // For calls that any thread may make at any time. It is valid while the caller keeps the
  // interpreter's lock.
  T* get() const {
    T* handle = handle_;
    if (handle == nullptr) gsnccl::check(closed());
    return handle;
  }

  void free(int (*function)(T*)) {
    T* handle = handle_.exchange(nullptr);
    if (handle == nullptr) return;
    unlocked([&] {
      const std::scoped_lock lock(*turn_);
      const int status = function(handle);
      if (status == GSNCCL_ERROR_BUSY) handle_ = handle;
      return status;
    });
  }

  bool freed() const { return handle_ == nullptr; }

 private:
  static int closed() {
    return gsnccl_report(GSNCCL_ERROR_STATE, std::is_same_v<T, gsnccl_plan> ? "the plan is closed"
                                             : std::is_same_v<T, gsnccl_halo>
                                                 ? "the halo is closed"
                                                 : "the communicator is closed");
  }

  std::atomic<T*> handle_;
  std::shared_ptr<std::mutex> turn_;
};

using Comm = Handle<gsnccl_comm>;
using Plan = Handle<gsnccl_plan>;
using Halo = Handle<gsnccl_halo>;

}  // namespace binding
