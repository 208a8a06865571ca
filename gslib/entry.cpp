#include "entry.hpp"

#include <array>
#include <cstdarg>
#include <cstdio>

#include "communicators.hpp"

namespace gsnccl::gslib {

void refuse(const char* format, ...) {
  std::array<char, 2048> cause{};
  va_list arguments;
  va_start(arguments, format);
  (void)std::vsnprintf(cause.data(), cause.size(), format, arguments);
  va_end(arguments);
  // The program's exit handlers may call us again.
  const char* name = running.exchange(nullptr);
  (void)std::fprintf(stderr, "gsnccl: rank %d: %s: %s\n", world_rank(),
                     name != nullptr ? name : "gs", cause.data());
  end_job();
}

void fail_with(int status) {
  refuse("%s%s", gsnccl_last_error(),
         status == GSNCCL_ERROR_MISMATCH
             ? " (handles share a communicator, so all ranks must start their exchanges in the "
               "same order, even on different handles)"
             : "");
}

}  // namespace gsnccl::gslib
