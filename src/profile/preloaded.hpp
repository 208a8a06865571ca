// How the profiler's calls reach libgsnccl_preload.so, if the process has it.
#pragma once

#include <dlfcn.h>

extern "C" {
// 1 for a start, and -1 for a stop.
__attribute__((visibility("default"))) void gsnccl_preload_switch(int change);
__attribute__((visibility("default"))) void gsnccl_preload_write(const char* folder);
}

namespace gsnccl::preloaded {

template <class Argument>
void call(const char* name, Argument argument) {
  if (void* function = dlsym(RTLD_DEFAULT, name)) {
    reinterpret_cast<void (*)(Argument)>(function)(argument);
  }
}

inline void start() { call("gsnccl_preload_switch", 1); }
inline void stop() { call("gsnccl_preload_switch", -1); }
inline void write(const char* folder) { call("gsnccl_preload_write", folder); }

}  // namespace gsnccl::preloaded
