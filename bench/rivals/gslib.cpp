// Plans from ids beside gslib, which uses its fastest method within a host.
#include <numeric>

#include "harness/world.hpp"
#include "mesh/workload.hpp"
#include "rivals/duel.hpp"

// Last, because of its macros.
#include <gslib.h>

namespace bench {
namespace {

constexpr std::array kVariants{
    Variant{"add", GSNCCL_ADD},
    Variant{"mul", GSNCCL_MUL},
    Variant{"min", GSNCCL_MIN},
    Variant{"max", GSNCCL_MAX},
    Variant{"add f32", GSNCCL_ADD, GSNCCL_F32},
    Variant{"max i32", GSNCCL_MAX, GSNCCL_I32},
    Variant{"min i64", GSNCCL_MIN, GSNCCL_I64},
    Variant{"add 2 interleaved", GSNCCL_ADD, GSNCCL_F64, 2},
    Variant{"max 3 interleaved", GSNCCL_MAX, GSNCCL_F64, 3},
    Variant{"add 9 interleaved", GSNCCL_ADD, GSNCCL_F64, 9},
    Variant{"add 3 apart", GSNCCL_ADD, GSNCCL_F64, 3, false},
    Variant{"min 6 apart", GSNCCL_MIN, GSNCCL_F64, 6, false},
};
constexpr std::array kFlaggedVariants{
    Variant{"add", GSNCCL_ADD},
    Variant{"max", GSNCCL_MAX},
    Variant{"add transposed", GSNCCL_ADD | GSNCCL_TRANSPOSE},
    Variant{"max transposed", GSNCCL_MAX | GSNCCL_TRANSPOSE},
    Variant{"add 3 interleaved", GSNCCL_ADD, GSNCCL_F64, 3},
};

Call gslib_call(gs_data* handle, const Variant& variant) {
  constexpr std::array kDomains{gs_float, gs_double, gs_int, gs_long_long};
  constexpr std::array kOperations{gs_add, gs_mul, gs_min, gs_max};
  const gs_dom domain = kDomains.at(variant.type - GSNCCL_F32);
  const gs_op op = kOperations.at((variant.op & ~GSNCCL_TRANSPOSE) - GSNCCL_ADD);
  const unsigned transpose = (variant.op & GSNCCL_TRANSPOSE) != 0 ? 1 : 0;
  return [=](const gsnccl_field& field, cudaStream_t) {
    const int components = variant.components;
    if (components == 1) return gs(field.data, domain, op, transpose, handle, nullptr);
    if (variant.interleaved)
      return gs_vec(field.data, components, domain, op, transpose, handle, nullptr);
    std::array<void*, 9> arrays{};
    for (int c = 0; c < components; ++c)
      arrays[c] =
          static_cast<char*>(field.data) + c * field.count * bytes_per_entry(field) / components;
    gs_many(arrays.data(), components, domain, op, transpose, handle, nullptr);
  };
}

void duel_on(Duels& duels, const std::string& name, bool is_small,
             const std::function<std::vector<int64_t>()>& make_ids) {
  for (const bool flagged : {false, true}) {
    const std::string full_name = name + (flagged ? " flagged" : "");
    const auto variants = flagged ? std::span<const Variant>(kFlaggedVariants) : kVariants;
    if (!duels.wants(full_name, variants)) continue;
    std::vector<int64_t> ids = make_ids();
    std::vector<slong> their_ids(ids.begin(), ids.end());
    comm world{};
    comm_init(&world, MPI_COMM_WORLD);
    if (flagged) gs_unique(their_ids.data(), ids.size(), &world);
    ids.assign(their_ids.begin(), their_ids.end());
    gs_data* handle = gs_setup(their_ids.data(), ids.size(), &world, 0, gs_pairwise, 0);
    const gsnccl::Plan plan = duels.comm().plan_ids(ids);
    for (const Variant& variant : variants) {
      const auto ours = [plan = plan.get(), op = variant.op](const gsnccl_field& field,
                                                             cudaStream_t) {
        gsnccl::check(gsnccl_apply(plan, &field, 1, op, nullptr));
      };
      Duels::Case c{full_name, {std::ssize(ids)}, is_small};
      if ((variant.op & GSNCCL_TRANSPOSE) != 0) {
        // gslib may leave a partial result in a flagged entry, which gsnccl leaves alone.
        for (const int64_t id : ids) c.unchecked.push_back(id < 0);
      }
      duels.run(c, variant, ours, gslib_call(handle, variant));
    }
    gs_free(handle);
    comm_free(&world);
  }
}

}  // namespace

void duel_with_gslib(Duels& duels) {
  for (const int shared : {1, 8, 100, 800, 50'000}) {
    if (world_size() == 1) break;
    duel_on(duels, std::to_string(shared) + " shared ids", shared <= 100, [&] {
      std::vector<int64_t> ids(shared);
      std::iota(ids.begin(), ids.end(), 1);
      return ids;
    });
  }
  for (const auto& [mesh, order] :
       std::initializer_list<std::pair<std::string, int>>{{"open:3", 1},
                                                          {"box:24", 1},
                                                          {"turned:4", 2},
                                                          {"box:8", 3},
                                                          {"tets:10", 4},
                                                          {"box:14", 5},
                                                          {"turned:3", 6},
                                                          {"open:3", 7},
                                                          {"box:14", 7},
                                                          {"box:30", 7}}) {
    duel_on(duels, mesh + " N=" + std::to_string(order), false, [&] {
      const Workload workload(mesh, world_rank(), world_size());
      return workload.ids(workload.points(order));
    });
  }
}

}  // namespace bench
