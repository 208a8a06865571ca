// What the library asks of the operating system.
#pragma once

#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include <memory>
#include <system_error>

#include "core/error.hpp"
#include "core/file.hpp"

namespace gsnccl {

// Returns a system call's result, unless that is a failure.
template <class Result>
Result check_system(Result result, const char* call) {
  if (result >= 0) return result;
  fail(GSNCCL_ERROR_MEMORY, call, " failed: ", std::generic_category().message(errno));
}

inline uint64_t random_word() {
  uint64_t word = 0;
  check_system(getrandom(&word, sizeof(word), 0), "getrandom");
  return word;
}

// The file's pages from `offset` on, or zeroed ones if there is no file. They take memory only once
// they are touched.
inline std::shared_ptr<char> map_pages(size_t bytes, const File& file = File(), off_t offset = 0,
                                       int access = PROT_READ | PROT_WRITE) {
  const int kind = file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
  void* pages = mmap(nullptr, bytes, access, kind, file.get(), offset);
  check_system(pages == MAP_FAILED ? -1 : 0, "mapping host memory");
  return {static_cast<char*>(pages), [bytes](char* start) { munmap(start, bytes); }};
}

}  // namespace gsnccl
