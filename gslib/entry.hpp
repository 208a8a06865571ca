// What every entry point shares. gslib's calls return no status, so a failure ends the job.
#pragma once

#include <gsnccl.h>

#include <atomic>
#include <exception>

#define GSNCCL_PASTE(a, b) a##b
#define GSNCCL_JOIN(a, b) GSNCCL_PASTE(a, b)

namespace gsnccl::gslib {

// The entry point that is running, if any.
inline constinit std::atomic<const char*> running = nullptr;

// Prints the rank, the entry point and the cause, and ends the job.
[[noreturn, gnu::format(printf, 1, 2)]] void refuse(const char* format, ...);

[[noreturn]] void fail_with(int status);

inline void check(int status) {
  if (status != GSNCCL_SUCCESS) fail_with(status);
}

template <class Work>
auto enter(const char* name, const Work& work) noexcept {
  struct Leave {
    ~Leave() { running.store(nullptr, std::memory_order_release); }
  } const leave;
  if (const char* other = running.exchange(name, std::memory_order_acquire)) {
    refuse("another thread is in %s, but handles share communicators: call from one at a time",
           other);
  }
  try {
    return work();
  } catch (const std::exception& error) {
    refuse("out of memory (%s)", error.what());
  }
}

// A T that is never destroyed, because a program may end MPI or free handles as it exits.
template <class T>
T& lasting() {
  static T& value = *new T;
  return value;
}

}  // namespace gsnccl::gslib
