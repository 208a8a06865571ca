// The sweep's cases. Each differs from its kind's first in as little as it can.
#pragma once

#include "sweep/problems.hpp"

namespace bench {

enum class Way {
  kApply,  // or a transfer, for a forest in two arrays
  kSplit,
  kGraph,
  kTenInGraph,
  kGather,
  kScatter,
  kToPrimary,  // these two are the directions of a unique plan, which together add all copies
  kFromPrimary,
  kDot,
  kApplyDot,
  kMesh
};

// Each has a communicator of its own.
enum class Route { kDefault, kGraphsEndFirst, kNccl, kMixedNccl, kRelay, kMixedRelay, kHost };

// The transport of all peers or, on a mixed route, of those outside a pair of ranks.
inline gsnccl_transport remote_transport(Route route) {
  if (route == Route::kNccl || route == Route::kMixedNccl) return GSNCCL_TRANSPORT_NCCL;
  if (route == Route::kRelay || route == Route::kMixedRelay) return GSNCCL_TRANSPORT_RELAY;
  return GSNCCL_TRANSPORT_AUTO;
}

inline bool is_mixed(Route route) {
  return route == Route::kMixedNccl || route == Route::kMixedRelay;
}

// The route of the tuned input that a case is held against.
inline Route tuned_for(Route route) {
  return route == Route::kGraphsEndFirst ? Route::kDefault
         : route == Route::kMixedNccl    ? Route::kNccl
         : route == Route::kMixedRelay   ? Route::kRelay
                                         : route;
}

struct Variant {
  std::string name;
  Input input = Input::kIds;
  int op = GSNCCL_ADD;
  Shapes shapes = outer(GSNCCL_F64);
  Way way = Way::kApply;
  Route route = Route::kDefault;
  int32_t passed_as = 0;  // a type that the library is told, for all of an entry's bytes
};

// What any kind of plan can do.
inline void add_common(std::vector<Variant>& all, const Variant& base) {
  const auto vary = [&](const std::string& name) -> Variant& {
    all.push_back(base);
    all.back().name += name;
    return all.back();
  };
  vary("");
  for (const int components : {3, 7, 20}) {
    const std::string count = ", " + std::to_string(components);
    vary(count + " outer").shapes = outer(GSNCCL_F64, components);
    vary(count + " interleaved").shapes = interleaved(GSNCCL_F64, components);
    vary(count + " arrays").shapes = Shapes(components, outer(GSNCCL_F64)[0]);
  }
  vary(", mixed fields").shapes = {outer(GSNCCL_F64)[0], outer(GSNCCL_I32)[0],
                                   interleaved(GSNCCL_F32, 3)[0], outer(GSNCCL_I64)[0]};
  vary(", split").way = Way::kSplit;
  vary(", graph").way = Way::kGraph;
  vary(", graph, graphs_end_first").way = Way::kGraph;
  all.back().route = Route::kGraphsEndFirst;
  for (const Route route : {Route::kDefault, Route::kGraphsEndFirst}) {
    Variant& ten = vary(route == Route::kDefault ? ", ten in a graph" : ", ten, graphs_end_first");
    ten.way = Way::kTenInGraph;
    ten.route = route;
    if (ten.op == GSNCCL_ADD) ten.op = GSNCCL_MAX;  // ten of which give what one does
  }
  vary(", NCCL").route = Route::kNccl;
  vary(", direct and NCCL").route = Route::kMixedNccl;
  vary(", relay").route = Route::kRelay;
  vary(", direct and relay").route = Route::kMixedRelay;
  vary(", host memory").route = Route::kHost;
}

inline void add_types(std::vector<Variant>& all) {
  const auto add = [&](const std::string& name, int op, const Shapes& shapes, int passed_as = 0) {
    all.push_back({.name = "ids, " + name, .op = op, .shapes = shapes, .passed_as = passed_as});
  };
  for (const auto& [type_name, type] :
       {std::pair("f64", GSNCCL_F64), std::pair("f32", GSNCCL_F32), std::pair("i32", GSNCCL_I32),
        std::pair("i64", GSNCCL_I64)}) {
    for (const auto& [op_name, op] :
         {std::pair(" add", GSNCCL_ADD), std::pair(" mul", GSNCCL_MUL),
          std::pair(" min", GSNCCL_MIN), std::pair(" max", GSNCCL_MAX)}) {
      if (type != GSNCCL_F64 || op != GSNCCL_ADD)
        add(type_name + std::string(op_name), op, outer(type));
    }
  }
  add("f64 first", GSNCCL_FIRST, outer(GSNCCL_F64));
  add("f64 average", GSNCCL_AVERAGE, outer(GSNCCL_F64));
  add("f32 average, 3 interleaved", GSNCCL_AVERAGE, interleaved(GSNCCL_F32, 3));
  add("f16 add", GSNCCL_ADD, outer(GSNCCL_F16));
  add("bf16 max, 3 interleaved", GSNCCL_MAX, interleaved(GSNCCL_BF16, 3));
  add("u8 or", GSNCCL_OR, outer(GSNCCL_U8));
  add("u32 and", GSNCCL_AND, outer(GSNCCL_I32), GSNCCL_U32);
  add("u64 xor", GSNCCL_XOR, outer(GSNCCL_I64), GSNCCL_U64);
  add("complex f32 add", GSNCCL_ADD, interleaved(GSNCCL_F32, 2), GSNCCL_COMPLEX_F32);
  add("complex f64 add", GSNCCL_ADD, interleaved(GSNCCL_F64, 2), GSNCCL_COMPLEX_F64);
}

inline std::vector<Variant> all_variants() {
  using enum Input;
  constexpr int kAddBack = GSNCCL_ADD | GSNCCL_TRANSPOSE;
  std::vector<Variant> all;
  add_common(all, {"ids"});
  add_common(all, {"lists", kLists, GSNCCL_COPY});
  add_common(all, {"box", kBox, GSNCCL_COPY});
  add_common(all, {"forest", kForest, GSNCCL_COPY});
  add_types(all);
  const std::vector<Variant> others{
      {.name = "ids, gather", .way = Way::kGather},
      {.name = "ids, scatter", .way = Way::kScatter},
      {.name = "ids, mesh of 4", .way = Way::kMesh},
      {.name = "ids, dot", .way = Way::kDot},
      {.name = "ids, dot, f32", .shapes = outer(GSNCCL_F32), .way = Way::kDot},
      {.name = "ids, dot, 3 interleaved", .shapes = interleaved(GSNCCL_F64, 3), .way = Way::kDot},
      {.name = "ids, dot, host memory", .way = Way::kDot, .route = Route::kHost},
      {.name = "ids, apply with dot", .way = Way::kApplyDot},
      {.name = "ids, apply with dot, 3 outer",
       .shapes = outer(GSNCCL_F64, 3),
       .way = Way::kApplyDot},
      {.name = "ids, apply with dot, relay", .way = Way::kApplyDot, .route = Route::kRelay},
      {"ids, shuffled elements", kShuffledElements},
      {"ids, shuffled entries", kShuffledEntries},
      {"ids, turned hexahedra", kTurned},
      {"ids, tetrahedra", kTetrahedra},
      {"ids, 2D", kQuadrilaterals},
      {"ids, 2D, 2 outer", kQuadrilaterals, GSNCCL_ADD, outer(GSNCCL_F64, 2)},
      {.name = "ids with signs",
       .input = kWithSigns,
       .passed_as = GSNCCL_F64 | int{GSNCCL_WITH_SIGNS}},
      {.name = "unique ids", .input = kUnique, .way = Way::kFromPrimary},
      {.name = "unique ids, transposed", .input = kUnique, .way = Way::kToPrimary},
      {"any_partition", kAnyPartition},
      {"any_partition, f32", kAnyPartition, GSNCCL_ADD, outer(GSNCCL_F32)},
      {"any_partition, mul", kAnyPartition, GSNCCL_MUL},
      {.name = "any_partition, dot", .input = kAnyPartition, .way = Way::kDot},
      {"any_partition, tetrahedra", kAnyPartitionTetrahedra},
      {"signed ids", kSigned},
      {"signed ids, copy", kSigned, GSNCCL_COPY},
      {"signed ids, transposed", kSigned, kAddBack},
      {"ghosts", kGhosts, GSNCCL_COPY},
      {"ghosts, transposed", kGhosts, kAddBack},
      {"ghosts, 20 raw bytes", kGhosts, GSNCCL_COPY, interleaved(GSNCCL_I32, 5), Way::kApply,
       Route::kDefault, GSNCCL_BYTES},
      {"subset", kSubset, GSNCCL_COPY},
      {"forest, transposed", kForest, kAddBack},
      {"forest, transposed, 3 interleaved", kForest, kAddBack, interleaved(GSNCCL_F64, 3)},
      {"random forest", kRandomForest, GSNCCL_COPY},
      {"random forest, transposed", kRandomForest, kAddBack},
      {"forest in one array", kForestInOne, GSNCCL_COPY},
      {"forest in one array, transposed", kForestInOne, kAddBack},
      {"lists, add", kLists},
      {"lists, transposed", kLists, kAddBack},
      {"box, transposed", kBox, kAddBack},
      {.name = "box, dot", .input = kBox, .op = GSNCCL_COPY, .way = Way::kDot},
      {"box, faces only", kFaces, GSNCCL_COPY},
      {"box, nodal", kNodal, GSNCCL_COPY},
      {"box, nodal, transposed", kNodal, kAddBack},
      {"box, mirrored", kMirrored, GSNCCL_COPY},
      {"box, mirrored, transposed", kMirrored, kAddBack},
      {"box, 2D", kPlane, GSNCCL_COPY}};
  all.insert(all.end(), others.begin(), others.end());
  return all;
}

}  // namespace bench
