// Gather, scatter and the assembled numbering.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "support/ghosts.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

// A field, and the bytes that it should hold. The spare entries at its end must never change.
class Array {
 public:
  Array(int type, int size, int components, int64_t count, bool interleaved)
      : image_((count + 2) * components * size, std::byte{0xA7}), buffer_(image_.size()) {
    field_ = {.data = buffer_.data(),
              .count = count,
              .type = type,
              .components = components,
              .component_stride = interleaved ? 1 : count + 2,
              .entry_stride = interleaved ? components : 1,
              .element_size = size};
  }

  [[nodiscard]] const gsnccl_field& field() const { return field_; }

  std::span<std::byte> at(int component, int64_t entry) {
    const int64_t element = component * field_.component_stride + entry * field_.entry_stride;
    return std::span(image_).subspan(element * field_.element_size, field_.element_size);
  }

  void upload(cudaStream_t stream) const {
    copy(buffer_.data(), image_.data(), image_.size(), stream);
    synchronize(stream);
  }

  [[nodiscard]] bool is_as_expected(cudaStream_t stream) const {
    std::vector<std::byte> held(image_.size());
    synchronize(stream);
    copy(held.data(), buffer_.data(), held.size(), stream);
    synchronize(stream);
    return held == image_;
  }

 private:
  std::vector<std::byte> image_;
  Buffer buffer_;
  gsnccl_field field_{};
};

// An assembled plan, and the copies of each id.
struct Assembled {
  Assembled(Rank& rank, Pattern pattern) : plan(rank, std::move(pattern)), index(plan.count()) {
    ok(gsnccl_assemble(plan.get()));
    ok(gsnccl_assembled_query(plan.get(), &info, sizeof info));
    ok(gsnccl_assembled_index(plan.get(), index.data()));
    for (int32_t& number : index) number -= plan.pattern().index_base;
    for (int holder = 0; holder < rank.ranks; ++holder) {
      for (int i = 0; i < plan.pattern().parts[holder].count; ++i) {
        const int64_t id = id_of({holder, i});
        if (id != 0 || plan.pattern().zero_is_id) copies[std::abs(id)].push_back({holder, i});
      }
    }
  }

  [[nodiscard]] int64_t id_of(Entry entry) const {
    return plan.pattern().parts[entry.rank].ids[entry.index];
  }

  [[nodiscard]] int owner_of(const std::vector<Entry>& group) const {
    return std::ranges::min(group, {}, [&](Entry e) { return id_of(e) < 0; }).rank;
  }

  Plan plan;
  gsnccl_assembled_info info{};
  Indices index;
  std::map<int64_t, std::vector<Entry>> copies;
};

// One field of a gather and of the scatter after it, each into an array of another layout.
struct Trip {
  Trip(const Assembled& assembled, int op, int type, int size, int components)
      : from(type, size, components, assembled.plan.count(), false),
        middle(type, size, components, assembled.info.owned, true),
        to(type, size, components, assembled.plan.count(), size % 8 != 0) {
    const Rank& rank = assembled.plan.rank();
    for (int c = 0; c < components; ++c) {
      for (int i = 0; i < assembled.plan.count(); ++i) input(from.at(c, i), op, c, {rank.index, i});
    }
    for (const Array* array : {&from, &middle, &to}) array->upload(rank.stream);
    for (int c = 0; c < components; ++c) {
      for (const auto& [id, group] : assembled.copies) expect_group(assembled, op, c, group);
    }
  }

  void input(std::span<std::byte> element, int op, int component, Entry entry) const {
    generate(element, from.field().type, operation_of(op), Values::kOrdinary,
             hash(hash(hash(op, component), entry.rank), entry.index));
  }

  void expect_group(const Assembled& assembled, int op, int c, const std::vector<Entry>& group) {
    std::vector<std::byte> result(from.field().element_size, std::byte{0xA7});
    std::vector<Source> sources;
    std::vector<Word> words;
    for (const Entry& entry : group) {
      if (assembled.id_of(entry) < 0 && direction_of(op) == 0) continue;
      input(result, op, c, entry);
      sources.push_back({entry.rank, entry.index, false});
      std::memcpy(&words.emplace_back(), result.data(), result.size());
      if (replaces(op)) break;
    }
    if (!replaces(op)) {
      const Word word = fold(from.field().type, operation_of(op), sources, words);
      std::memcpy(result.data(), &word, result.size());
    }
    for (const Entry& entry : group) {
      if (entry.rank != assembled.plan.rank().index) continue;
      if (entry.rank == assembled.owner_of(group)) {
        std::ranges::copy(result, middle.at(c, assembled.index[entry.index]).begin());
      }
      if (assembled.id_of(entry) >= 0 || direction_of(op) != GSNCCL_TRANSPOSE) {
        std::ranges::copy(result, to.at(c, entry.index).begin());
      }
    }
  }

  Array from, middle, to;
};

void check_trip(const Assembled& assembled, int op, bool split) {
  const Note note("op " + std::to_string(op));
  const bool copies = replaces(op);
  const Trip first(assembled, op, GSNCCL_F64, 8, 1);
  const int type = operation_of(op) == GSNCCL_MUL   ? GSNCCL_COMPLEX_F32
                   : operation_of(op) == GSNCCL_MIN ? GSNCCL_BF16
                                                    : GSNCCL_F32;
  const Trip second(assembled, op, copies ? GSNCCL_BYTES : type, copies ? 7 : size_of(type), 2);
  const std::array from{first.from.field(), second.from.field()};
  const std::array middle{first.middle.field(), second.middle.field()};
  const std::array to{first.to.field(), second.to.field()};
  gsnccl_plan* plan = assembled.plan.get();
  cudaStream_t stream = assembled.plan.rank().stream;
  const int back = GSNCCL_COPY | direction_of(op);
  if (split) {
    ok(gsnccl_nbgather(plan, from.data(), middle.data(), 2, op, 0, nullptr, stream));
    ok(gsnccl_nbwait(plan, op, 0, stream));
    ok(gsnccl_nbscatter(plan, middle.data(), to.data(), 2, back, 0, nullptr, stream));
    ok(gsnccl_nbwait(plan, back, 0, stream));
  } else {
    ok(gsnccl_gather(plan, from.data(), middle.data(), 2, op, stream));
    ok(gsnccl_scatter(plan, middle.data(), to.data(), 2, back, stream));
  }
  for (const Trip* trip : {&first, &second}) {
    EXPECT(trip->from.is_as_expected(stream));
    EXPECT(trip->middle.is_as_expected(stream));
    EXPECT(trip->to.is_as_expected(stream));
  }
}

void check_numbering(const Assembled& assembled) {
  Rank& rank = assembled.plan.rank();
  const gsnccl_assembled_info& info = assembled.info;
  std::vector<int64_t> owned(rank.ranks);
  std::map<int, int64_t> id_at;
  for (const auto& [id, group] : assembled.copies) {
    const int owner = assembled.owner_of(group);
    ++owned[owner];
    for (const Entry& entry : group) {
      if (entry.rank != rank.index) continue;
      const int index = assembled.index[entry.index];
      EXPECT(index >= 0 && (index < info.owned) == (owner == rank.index));
      EXPECT_THAT(id_at.try_emplace(index, id).first->second, ==, id);
    }
  }
  EXPECT_THAT(info.owned, ==, owned[rank.index]);
  EXPECT_THAT(info.offset, ==, std::reduce(owned.begin(), owned.begin() + rank.index));
  EXPECT_THAT(info.total, ==, assembled.copies.size());
  EXPECT_THAT(info.owned + info.ghosts, ==, id_at.size());
  for (int i = 0; i < assembled.plan.count(); ++i) {
    if (!assembled.copies.contains(std::abs(assembled.id_of({rank.index, i})))) {
      EXPECT_THAT(assembled.index[i], ==, -1);
    }
  }

  // Owners fill in their ids, and the ghost plan must bring the others.
  gsnccl_plan* ghosts = nullptr;
  ok(gsnccl_init_assembled(assembled.plan.get(), nullptr, &ghosts));
  std::vector<double> ids;
  for (const auto& [index, id] : id_at) ids.push_back(static_cast<double>(id));
  std::vector<double> given(ids.begin(), ids.begin() + info.owned);
  given.resize(ids.size(), -1);
  ids.push_back(0);  // so that neither is empty
  given.push_back(0);
  EXPECT(applied(Plan(rank, {}, ghosts), GSNCCL_COPY, given) == ids);
}

void check_assembled(Rank& rank, Pattern pattern) {
  const Assembled assembled(rank, std::move(pattern));
  check_numbering(assembled);
  for (const int direction : assembled.plan.pattern().directions()) {
    check_trip(assembled, GSNCCL_ADD | direction, false);
    check_trip(assembled, kOperations[rank.random.below(4)] | direction, true);
    check_trip(assembled, GSNCCL_AVERAGE | direction, false);
    check_trip(assembled, GSNCCL_FIRST | direction, true);
  }
  if (allows_copy(assembled.plan.pattern(), 0)) check_trip(assembled, GSNCCL_COPY, false);
  Exchange(assembled.plan).split_and_check(0);
}

RANK_TEST("gather and scatter on random ids", "[assembled][quick][property]") {
  for (int round = 0; round < options().cases / (on_device() ? 8 : 2); ++round) {
    const Note note("pattern " + std::to_string(round));
    Pattern pattern = random_ids(rank.random, rank.ranks, 200);
    pattern.index_base = round % 2;
    check_assembled(rank, std::move(pattern));
  }
}

RANK_TEST("gather and scatter of long groups", "[assembled]") {
  std::vector<Ids> ids(rank.ranks);
  for (int r = 0; r < rank.ranks; ++r) {
    for (int i = 0; i < 150; ++i) {
      ids[r].insert(ids[r].end(), {1, i % 2 == 0 ? 2 : -2, 10 + r, i < 64 ? 100 + r : -3});
    }
  }
  check_assembled(rank, Pattern::of_ids(ids));
}

RANK_TEST("gather and then scatter in place is apply, on a mesh", "[assembled]") {
  const Assembled assembled(rank, box(rank.ranks, 4, 7));
  check_numbering(assembled);
  Exchange exchange(assembled.plan);
  const Array middle(GSNCCL_F64, 8, 1, assembled.info.owned, false);
  gsnccl_plan* plan = assembled.plan.get();
  ok(gsnccl_assemble(plan));
  ok(gsnccl_gather(plan, exchange.fields().data(), &middle.field(), 1, GSNCCL_ADD, rank.stream));
  ok(gsnccl_scatter(plan, &middle.field(), exchange.fields().data(), 1, GSNCCL_COPY, rank.stream));
  exchange.check();
}

RANK_TEST("a split gather reads unshared entries at the wait", "[assembled]") {
  const Assembled assembled(rank, shared_and_local(rank.ranks, 200));
  Exchange exchange(assembled.plan);
  const gsnccl_field* field = exchange.fields().data();
  const Array middle(GSNCCL_F64, 8, 1, assembled.info.owned, false);
  gsnccl_plan* plan = assembled.plan.get();
  ok(gsnccl_nbgather(plan, field, &middle.field(), 1, GSNCCL_ADD, 5, nullptr, rank.stream));
  exchange.rewrite(rank.stream);
  expect_error(exchange.send(5), GSNCCL_ERROR_STATE, {"tag 5"});
  ok(gsnccl_nbwait(plan, GSNCCL_ADD, 5, rank.stream));
  ok(gsnccl_scatter(plan, &middle.field(), field, 1, GSNCCL_COPY, rank.stream));
  exchange.check();
}

RANK_TEST("gather and scatter replay in a graph", "[assembled][graph]") {
  const Assembled assembled(rank, shared_and_local(rank.ranks, 200));
  Exchange exchange(assembled.plan);
  const gsnccl_field* field = exchange.fields().data();
  const Array middle(GSNCCL_F64, 8, 1, assembled.info.owned, false);
  gsnccl_plan* plan = assembled.plan.get();
  const Graph graph(rank.stream, [&] {
    ok(gsnccl_gather(plan, field, &middle.field(), 1, GSNCCL_ADD, rank.stream));
    ok(gsnccl_scatter(plan, &middle.field(), field, 1, GSNCCL_COPY, rank.stream));
  });
  for (int replay = 0; replay < 3; ++replay) {
    exchange.refill();
    graph.launch(rank.stream);
    exchange.check();
  }
}

RANK_TEST("bad gathers and scatters are refused", "[assembled][bad]") {
  const Plan lists(rank, ring(rank.ranks, 2));
  expect_error(gsnccl_assemble(lists.get()), GSNCCL_ERROR_ARGUMENT, {"from ids"});

  const Plan plan(rank, shared_and_local(rank.ranks, 4));
  const Array entries(GSNCCL_F64, 8, 1, plan.count(), false);
  const Array other(GSNCCL_F64, 8, 1, plan.count(), false);
  const Array floats(GSNCCL_F32, 4, 1, plan.count(), false);
  const Array too_short(GSNCCL_F64, 8, 1, 1, false);
  const auto gather = [&](const gsnccl_field* to, int op = GSNCCL_ADD) {
    return gsnccl_gather(plan.get(), &entries.field(), to, 1, op, rank.stream);
  };
  gsnccl_plan* ghosts = nullptr;
  expect_error(gather(&other.field()), GSNCCL_ERROR_STATE, {"gsnccl_assemble"});
  expect_error(gsnccl_init_assembled(plan.get(), nullptr, &ghosts), GSNCCL_ERROR_STATE,
               {"gsnccl_assemble"});
  ok(gsnccl_assemble(plan.get()));
  expect_error(gather(nullptr), GSNCCL_ERROR_ARGUMENT, {"to is NULL"});
  expect_error(gather(&entries.field()), GSNCCL_ERROR_ARGUMENT, {"to[0] overlaps from[0]"});
  expect_error(gather(&floats.field()), GSNCCL_ERROR_ARGUMENT, {"to[0].type"});
  expect_error(gather(&too_short.field()), GSNCCL_ERROR_ARGUMENT, {"to[0].count is 1"});
  expect_error(gather(&other.field(), GSNCCL_COPY), GSNCCL_ERROR_ARGUMENT, {"two sources"});
  expect_error(
      gsnccl_scatter(plan.get(), &other.field(), &entries.field(), 1, GSNCCL_ADD, rank.stream),
      GSNCCL_ERROR_ARGUMENT, {"GSNCCL_COPY"});
}

}  // namespace
}  // namespace test
