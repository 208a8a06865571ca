// Calls with many lanes, which the device divides among its threads by their layout and number.
#include "support/exchange.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

// Rows that move a value, rows that fold, and rows with more columns than a warp has threads.
Pattern rows_of_every_width(Rank& rank) {
  Pattern pattern = Pattern::without_messages(rank.ranks, 700);
  for (int from = 0; from < rank.ranks; ++from) {
    for (const int to : {from, (from + 1) % rank.ranks}) {
      Indices sources = range(0, 341);
      rank.random.shuffle(sources);
      Indices destinations = range(to == from ? 200 : 350, 300);
      destinations.resize(sources.size(), 699);
      pattern.connect(from, sources, to, destinations);
    }
  }
  return pattern;
}

RANK_TEST("interleaved components of any number, on ranks with other layouts", "[lanes]") {
  const Plan plan(rank, rows_of_every_width(rank));
  for (const int components : {2, 3, 4, 5, 7, 8, 31, 32, 33, 70}) {
    const Layout layout =
        (rank.index + components) % 3 == 2 ? Layout::kOuter : Layout::kInterleaved;
    for (const int type : {GSNCCL_F32, GSNCCL_I64}) {
      const std::vector<Shape> shapes{{type, components, layout}};
      Exchange(plan, {GSNCCL_ADD, shapes}).apply_and_check();
      Exchange(plan, {GSNCCL_MAX | GSNCCL_TRANSPOSE, shapes, Values::kMixedBytes})
          .split_and_check(0);
    }
    Exchange(plan, {GSNCCL_AVERAGE, {{GSNCCL_BF16, components, layout}}}).apply_and_check();
    Exchange(plan, {GSNCCL_XOR, {{GSNCCL_U8, components, layout}}}).split_and_check(0);
  }
}

// Each exchange lays its field out afresh, so some are aligned to a word and some are not.
RANK_TEST("raw elements of whole words", "[lanes][quick]") {
  const Plan plan(rank, ring(rank.ranks, 150));
  for (const int size : {4, 8, 20}) {
    for (const int components : {1, 3}) {
      for (int layout = 0; layout < kLayouts; ++layout) {
        const Shape shape{GSNCCL_BYTES, components, static_cast<Layout>(layout), size};
        Exchange(plan, {GSNCCL_COPY, {shape}, Values::kMixedBytes}).apply_and_check();
      }
    }
  }
}

// Long enough for each block to have many slices, and the last block fewer than the others.
RANK_TEST("long messages of several lanes", "[lanes][large][gpu][peers]") {
  const Plan plan(rank, ring(rank.ranks, 600'001 / rank.ranks));
  Exchange(plan, {GSNCCL_ADD, {{GSNCCL_F32, 2}, {GSNCCL_F64}}}).apply_and_check();
  Exchange(plan, {GSNCCL_COPY, {{GSNCCL_I32, 2}}}).split_and_check(0);
}

RANK_TEST("more tiles of four-byte words than the GPU holds at once", "[lanes][large][gpu]") {
  const Plan plan(rank, box(rank.ranks, 12, 3));
  Exchange(plan, {GSNCCL_ADD, {{GSNCCL_F32, 7 * rank.ranks}, {GSNCCL_I32, 2}}}).apply_and_check();
}

}  // namespace
}  // namespace test
