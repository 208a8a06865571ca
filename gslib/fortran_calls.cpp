// gslib's Fortran 77 subroutines for gather-scatter, and the C function that looks a handle up.
#include <array>
#include <utility>

#include "entry.hpp"
#include "handle.hpp"

#define NAME(name) GSNCCL_JOIN(GSNCCL_GSLIB_FORTRAN_PREFIX, name##_)

using namespace gsnccl::gslib;

namespace {

// By Fortran's number for them, which counts from 1.
#ifdef GSNCCL_GSLIB_NEKBONE_TYPES
constexpr std::array kNumberedDomains{kDouble, kFloat, kInt, kLong};
#else
constexpr std::array kNumberedDomains{kDouble, kInt, kLongLong};
#endif

// No number is given out twice, so one that was freed is always refused.
std::vector<Handle*>& handles() { return lasting<std::vector<Handle*>>(); }

Handle*& numbered(int number) {
  std::vector<Handle*>& all = handles();
  if (number < 0 || number >= std::ssize(all) || all[number] == nullptr)
    refuse("handle is %d, which gs_setup has not returned, or which was freed", number);
  return all[number];
}

int set_up(const int64_t* id, int n, int comm, int np, int method) {
  handles().push_back(make_handle(id, n, from_fortran(comm, np), false, method));
  return static_cast<int>(handles().size() - 1);
}

Call call_of(std::span<void* const> arrays, int width, int dom, int op, int transpose) {
  if (dom < 1 || dom > std::ssize(kNumberedDomains))
    refuse("dom is %d, but types run from 1 to %zu", dom, kNumberedDomains.size());
  if (op < 1 || op > 4) refuse("op is %d, but operations run from 1 to 4", op);
  if (width < 0) refuse("n is %d", width);
  return {arrays, static_cast<unsigned>(width), kNumberedDomains[dom - 1],
          static_cast<Operation>(op - 1), transpose != 0};
}

std::span<void* const> first_of(const std::array<void*, 6>& arrays, int n) {
  if (n < 0 || n > std::ssize(arrays)) refuse("n is %d, but the call has 6 arrays", n);
  return std::span(arrays).first(n);
}

}  // namespace

extern "C" {

GSNCCL_API Handle* GSNCCL_JOIN(GSNCCL_GSLIB_PREFIX, gs_hf2c)(int handle) {
  return enter("gs_hf2c", [&] { return numbered(handle); });
}

GSNCCL_API void NAME(gs_setup)(int* handle, const int64_t* id, const int* n, const int* comm,
                               const int* np) {
  *handle = enter("gs_setup", [&] { return set_up(id, *n, *comm, *np, 0); });
}

GSNCCL_API void NAME(gs_setup_pick)(int* handle, const int64_t* id, const int* n, const int* comm,
                                    const int* np, const int* method) {
  *handle = enter("gs_setup_pick", [&] { return set_up(id, *n, *comm, *np, *method); });
}

GSNCCL_API void NAME(gs_unique)(int64_t* id, const int* n, const int* comm, const int* np) {
  enter("gs_unique", [&] {
    check_ids(id, *n);
    make_unique(std::span(id, *n), from_fortran(*comm, *np));
  });
}

GSNCCL_API void NAME(gs_free)(const int* handle) {
  enter("gs_free", [&] { delete std::exchange(numbered(*handle), nullptr); });
}

GSNCCL_API void NAME(gs_op)(const int* handle, void* u, const int* dom, const int* op,
                            const int* transpose) {
  enter("gs_op", [&] { numbered(*handle)->apply(call_of({&u, 1}, 1, *dom, *op, *transpose)); });
}

GSNCCL_API void NAME(gs_op_vec)(const int* handle, void* u, const int* n, const int* dom,
                                const int* op, const int* transpose) {
  enter("gs_op_vec",
        [&] { numbered(*handle)->apply(call_of({&u, 1}, *n, *dom, *op, *transpose)); });
}

GSNCCL_API void NAME(gs_op_many)(const int* handle, void* u1, void* u2, void* u3, void* u4,
                                 void* u5, void* u6, const int* n, const int* dom, const int* op,
                                 const int* transpose) {
  enter("gs_op_many", [&] {
    const std::array arrays{u1, u2, u3, u4, u5, u6};
    numbered(*handle)->apply(call_of(first_of(arrays, *n), 1, *dom, *op, *transpose));
  });
}

// The arrays start `stride` values apart.
GSNCCL_API void NAME(gs_op_fields)(const int* handle, void* u, const int* stride, const int* n,
                                   const int* dom, const int* op, const int* transpose) {
  enter("gs_op_fields", [&] {
    Call call = call_of({}, 1, *dom, *op, *transpose);
    const int64_t bytes = call.domain == kFloat || call.domain == kInt ? 4 : 8;
    auto& arrays = lasting<std::vector<void*>>();
    arrays.clear();
    for (int k = 0; k < *n; ++k) arrays.push_back(static_cast<char*>(u) + bytes * k * *stride);
    call.arrays = arrays;
    numbered(*handle)->apply(call);
  });
}

GSNCCL_API void NAME(igs_op)(const int* handle, void* u, const int* dom, const int* op,
                             const int* transpose, int* wait) {
  *wait = enter("igs_op", [&] {
    return numbered(*handle)->start(call_of({&u, 1}, 1, *dom, *op, *transpose));
  });
}

GSNCCL_API void NAME(igs_op_vec)(const int* handle, void* u, const int* n, const int* dom,
                                 const int* op, const int* transpose, int* wait) {
  *wait = enter("igs_op_vec", [&] {
    return numbered(*handle)->start(call_of({&u, 1}, *n, *dom, *op, *transpose));
  });
}

GSNCCL_API void NAME(igs_op_many)(const int* handle, void* u1, void* u2, void* u3, void* u4,
                                  void* u5, void* u6, const int* n, const int* dom, const int* op,
                                  const int* transpose, int* wait) {
  *wait = enter("igs_op_many", [&] {
    const std::array arrays{u1, u2, u3, u4, u5, u6};
    return numbered(*handle)->start(call_of(first_of(arrays, *n), 1, *dom, *op, *transpose));
  });
}

GSNCCL_API void NAME(gs_op_wait)(const int* wait) {
  enter("gs_op_wait", [&] { Handle::wait(*wait); });
}

}  // extern "C"
