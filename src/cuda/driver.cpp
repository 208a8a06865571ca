#include "cuda/driver.hpp"

#include <dlfcn.h>

#include "core/error.hpp"

// In two steps, because cuda.h turns some names into versioned ones, such as cuCtxPopCurrent_v2.
#define GSNCCL_QUOTE(name) #name
#define GSNCCL_FIND(name) \
  found.name = reinterpret_cast<decltype(found.name)>(dlsym(library, GSNCCL_QUOTE(name)));

namespace gsnccl {

Driver Driver::find() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  Driver found{};
  if (library == nullptr) return found;
  GSNCCL_DRIVER_CALLS(GSNCCL_FIND)
  GSNCCL_FIND(cuCtxRecordEvent)
  return found;
}

void fail_in_driver(CUresult result, const char* call) {
  const char* words = nullptr;
  driver().cuGetErrorString(result, &words);
  fail(result == CUDA_ERROR_OUT_OF_MEMORY ? GSNCCL_ERROR_MEMORY : GSNCCL_ERROR_CUDA, call,
       " failed: ", words != nullptr ? words : "unknown error");
}

}  // namespace gsnccl
