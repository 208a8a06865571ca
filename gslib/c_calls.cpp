// gslib's C functions for gather-scatter. Their buffers go unused, since a plan has its own.
#include "entry.hpp"
#include "handle.hpp"

#define NAME(name) GSNCCL_JOIN(GSNCCL_GSLIB_PREFIX, name)

using namespace gsnccl::gslib;

namespace {

template <class T>
T& given(T* pointer, const char* name) {
  if (pointer == nullptr) refuse("%s is NULL", name);
  return *pointer;
}

std::span<void* const> many(void* const* u, unsigned vn) {
  return {vn > 0 ? &given(u, "u") : u, vn};
}

}  // namespace

extern "C" {

GSNCCL_API Handle* NAME(gs_setup)(const int64_t* id, unsigned n, const Comm* comm, int unique,
                                  int method, int /*verbose*/) {
  return enter("gs_setup",
               [&] { return make_handle(id, n, given(comm, "comm"), unique != 0, method); });
}

GSNCCL_API void NAME(gs_unique)(int64_t* id, unsigned n, const Comm* comm) {
  enter("gs_unique", [&] {
    check_ids(id, n);
    make_unique({id, n}, given(comm, "comm"));
  });
}

GSNCCL_API void NAME(gs_free)(Handle* gsh) {
  enter("gs_free", [&] { delete &given(gsh, "gsh"); });
}

GSNCCL_API void NAME(gs)(void* u, Domain dom, Operation op, unsigned transpose, Handle* gsh,
                         void* /*buffer*/) {
  enter("gs", [&] { given(gsh, "gsh").apply({{&u, 1}, 1, dom, op, transpose != 0}); });
}

GSNCCL_API void NAME(gs_vec)(void* u, unsigned vn, Domain dom, Operation op, unsigned transpose,
                             Handle* gsh, void* /*buffer*/) {
  enter("gs_vec", [&] { given(gsh, "gsh").apply({{&u, 1}, vn, dom, op, transpose != 0}); });
}

GSNCCL_API void NAME(gs_many)(void* const* u, unsigned vn, Domain dom, Operation op,
                              unsigned transpose, Handle* gsh, void* /*buffer*/) {
  enter("gs_many", [&] { given(gsh, "gsh").apply({many(u, vn), 1, dom, op, transpose != 0}); });
}

GSNCCL_API void NAME(igs)(void* u, Domain dom, Operation op, unsigned transpose, Handle* gsh,
                          void* /*buffer*/, int* handle) {
  enter("igs", [&] {
    given(handle, "handle") = given(gsh, "gsh").start({{&u, 1}, 1, dom, op, transpose != 0});
  });
}

GSNCCL_API void NAME(igs_vec)(void* u, unsigned vn, Domain dom, Operation op, unsigned transpose,
                              Handle* gsh, void* /*buffer*/, int* handle) {
  enter("igs_vec", [&] {
    given(handle, "handle") = given(gsh, "gsh").start({{&u, 1}, vn, dom, op, transpose != 0});
  });
}

GSNCCL_API void NAME(igs_many)(void* const* u, unsigned vn, Domain dom, Operation op,
                               unsigned transpose, Handle* gsh, void* /*buffer*/, int* handle) {
  enter("igs_many", [&] {
    given(handle, "handle") = given(gsh, "gsh").start({many(u, vn), 1, dom, op, transpose != 0});
  });
}

GSNCCL_API void NAME(gs_wait)(int handle) {
  enter("gs_wait", [&] { Handle::wait(handle); });
}

GSNCCL_API void NAME(pw_data_nmsg)(Handle* gsh, int* n) {
  enter("pw_data_nmsg",
        [&] { given(n, "n") = static_cast<int>(given(gsh, "gsh").message_sizes().size()); });
}

GSNCCL_API void NAME(pw_data_size)(Handle* gsh, int* n) {
  enter("pw_data_size", [&] {
    for (const int size : given(gsh, "gsh").message_sizes()) given(n++, "n") = size;
  });
}

}  // extern "C"
