// gsnccl.hpp, compiled as C++17. The ranks are the threads of a mesh in host memory.
#include <gsnccl_mpi.h>

#include <catch2/catch_test_macros.hpp>
#include <gsnccl.hpp>
#include <numeric>

namespace {

using Doubles = std::vector<double>;

gsnccl_comm_config quiet_host() {
  gsnccl_comm_config config = gsnccl::comm_config();
  config.transport = GSNCCL_TRANSPORT_HOST;
  config.error_handler = [](void*, int, const char*) {};
  return config;
}

template <class Work>
gsnccl::Error thrown_by(const Work& work) {
  try {
    work();
  } catch (const gsnccl::Error& error) {
    return error;
  }
  return {GSNCCL_SUCCESS, ""};
}

bool says(const gsnccl::Error& error, const char* words) {
  return std::string(error.what()).find(words) != std::string::npos;
}

// The part of std::mdspan that the header uses.
template <class T, size_t kRank>
struct View {
  static constexpr size_t rank() { return kRank; }
  T* data_handle() const { return first; }
  size_t extent(size_t axis) const { return extents[axis]; }
  size_t stride(size_t axis) const { return strides[axis]; }

  T* first;
  std::array<size_t, kRank> extents, strides;
};

// A table of one rank, which notes when its communicator is freed.
gsnccl_messaging noting_release(bool& released) {
  gsnccl_messaging table{};
  table.size = sizeof table;
  table.ranks = 1;
  table.context = &released;
  table.release = [](void* flag) { *static_cast<bool*>(flag) = true; };
  return table;
}

static_assert(!std::is_copy_constructible_v<gsnccl::Comm> &&
              std::is_nothrow_move_constructible_v<gsnccl::Comm>);
static_assert(!std::is_copy_constructible_v<gsnccl::Plan> &&
              std::is_nothrow_move_constructible_v<gsnccl::Plan>);

TEST_CASE("fields come from ranges and pointers") {
  const gsnccl::Plan plan = gsnccl::Comm(quiet_host()).plan_ids({1, 2, 1});

  Doubles u{1, 5, 9};
  plan.apply(u, GSNCCL_ADD);
  CHECK(u == Doubles{10, 5, 10});

  float plain[3] = {1, 2, 3};
  std::array<long long, 3> wide{1LL << 40, 0, 1};
  std::vector<int> narrow{-4, 0, 1};
  plan.apply({plain, wide, gsnccl::Field(narrow.data(), 3)}, GSNCCL_ADD);
  CHECK((plain[2] == 4 && wide[2] == (1LL << 40) + 1 && narrow[2] == -3));

  std::vector<std::array<double, 2>> pairs{{1, 2}, {3, 4}, {5, 6}};
  const std::vector<gsnccl::Field> several{pairs, u};
  plan.apply(several, GSNCCL_ADD);
  CHECK(pairs == decltype(pairs){{6, 8}, {3, 4}, {6, 8}});
  CHECK(u == Doubles{20, 5, 20});
}

TEST_CASE("dot products take constant fields") {
  const gsnccl::Plan plan = gsnccl::Comm(quiet_host()).plan_ids({1, 2, 1});
  const Doubles y{2, 3, 2};
  Doubles u{1, 5, 9};
  std::array<double, 2> result{};
  plan.dot({y, u}, {y, y}, result.data());
  CHECK(result == decltype(result){13, 17});
  plan.apply_dot(u, y, GSNCCL_ADD, result.data());
  plan.nbsend(u, GSNCCL_ADD);
  plan.nbwait_dot(y, GSNCCL_ADD, &result[1]);
  plan.allreduce(result.data(), 2, GSNCCL_MAX);
  CHECK(result == decltype(result){35, 55});
  CHECK(thrown_by([&] { plan.dot({y, u}, y, result.data()); }).status() == GSNCCL_ERROR_ARGUMENT);
}

TEST_CASE("complex and unsigned types keep their meaning") {
  const gsnccl::Plan plan = gsnccl::Comm(quiet_host()).plan_ids({7, 7});
  std::vector<std::complex<double>> z{{1, 2}, {3, 4}};
  plan.apply(z, GSNCCL_MUL);
  CHECK(z[0] == std::complex<double>(-5, 10));
  std::vector<uint32_t> words{1, UINT32_MAX};
  std::vector<uint8_t> bytes{200, 1};
  plan.apply({words, bytes}, GSNCCL_MAX);
  CHECK((words[0] == UINT32_MAX && bytes[1] == 200));
  std::array<bool, 2> flags{false, true};
  plan.apply(flags, GSNCCL_OR);
  CHECK(flags[0]);
}

TEST_CASE("other types can be copied, and have no arithmetic") {
  struct Cell {
    char material;
    short flags;
  };
  const gsnccl::Plan plan = gsnccl::Comm(quiet_host()).plan_ghosts({7, 7});
  std::vector<Cell> cells{{'a', 1}, {'b', 2}};
  CHECK(thrown_by([&] { plan.apply(cells, GSNCCL_MAX); }).status() == GSNCCL_ERROR_ARGUMENT);
  plan.apply(cells, GSNCCL_COPY);
  CHECK((cells[1].material == 'a' && cells[1].flags == 1));
}

TEST_CASE("views give components and strides") {
  const gsnccl::Plan plan = gsnccl::Comm(quiet_host()).plan_ids({1, 2, 1});
  const auto added = [&](auto view) {
    Doubles u{1, 2, 3, 4, 5, 6};
    view.first = u.data();
    plan.apply(view, GSNCCL_ADD);
    return u;
  };
  CHECK(added(View<double, 1>{nullptr, {3}, {2}}) == Doubles{6, 2, 3, 4, 6, 6});
  CHECK(added(View<double, 2>{nullptr, {3, 2}, {2, 1}}) == Doubles{6, 8, 3, 4, 6, 8});
  CHECK(added(View<double, 2>{nullptr, {3, 2}, {1, 3}}) == Doubles{4, 2, 4, 10, 5, 10});
  CHECK(says(thrown_by([&] { added(View<double, 1>{nullptr, {3}, {0}}); }), "strides"));
  CHECK(says(thrown_by([&] { added(View<double, 2>{nullptr, {3, 2}, {1, 0}}); }), "strides"));
  CHECK(says(thrown_by([&] { added(View<double, 2>{nullptr, {3, 0}, {1, 1}}); }), "components"));
}

TEST_CASE("gathers read constant fields") {
  const gsnccl::Plan plan = gsnccl::Comm(quiet_host()).plan_ids({4, 4, 4});
  REQUIRE(plan.assemble().owned == 1);
  CHECK(plan.assembled_index() == std::vector<int32_t>{0, 0, 0});
  CHECK(plan.plan_assembled().info().count == 1);
  const Doubles given{1, 2, 3};
  Doubles sum(1), spread(3);
  plan.gather(given, sum, GSNCCL_ADD);
  plan.nbscatter(sum, spread, GSNCCL_COPY, 3);
  plan.nbwait(GSNCCL_COPY, 3);
  CHECK(spread == Doubles{6, 6, 6});
  plan.nbgather(given, sum, GSNCCL_MAX);
  plan.nbwait(GSNCCL_MAX);
  CHECK(sum == Doubles{3});
  CHECK(says(thrown_by([&] { plan.gather({given, spread}, sum, GSNCCL_ADD); }), "number"));
}

TEST_CASE("each kind of plan exchanges between ranks") {
  std::array<Doubles, 2> by_ids, by_ghosts, by_subset, by_lists, by_box;
  std::array<int32_t, 2> peer{};
  gsnccl::Mesh(2, quiet_host()).run([&](int rank, gsnccl::Comm& comm) {
    const auto copied = [&](const gsnccl::Plan& plan, int op = GSNCCL_COPY) {
      Doubles u(plan.info().count);
      std::iota(u.begin(), u.end(), 10 * rank + 1);
      plan.nbsend(u, op);
      plan.nbwait(op);
      return u;
    };
    by_ids[rank] = copied(comm.plan_ids({1 + rank, 2 + rank}), GSNCCL_ADD);
    const gsnccl::Plan ghosts = comm.plan_ghosts({0, 1}, {0, 1});
    peer[rank] = ghosts.peer(0).rank;
    by_ghosts[rank] = copied(ghosts);
    by_subset[rank] = copied(ghosts.plan_subset({1}));

    const int32_t other = 1 - rank, first = 0, second = 1;
    const std::array<int64_t, 2> offset{0, 1};
    by_lists[rank] = copied(comm.plan_lists(2, {1, &other, offset.data(), &first},
                                            {1, &other, offset.data(), &second}));

    gsnccl_box line = gsnccl::box();
    line.dimensions = line.above[0] = 1;
    line.extent[0] = 2;
    by_box[rank] = copied(comm.plan_box(line));
  });
  using Both = std::array<Doubles, 2>;
  CHECK(peer == std::array<int32_t, 2>{1, 0});
  CHECK(by_ids == Both{{{1, 13}, {13, 12}}});
  CHECK(by_ghosts == Both{{{1, 12}, {1, 12}}});
  CHECK(by_subset == Both{{{11}, {11}}});
  CHECK(by_lists == Both{{{1, 11}, {11, 1}}});
  CHECK(by_box == Both{{{1, 11}, {11, 12}}});
}

TEST_CASE("lists of unequal length on one rank are refused on all") {
  std::array<std::string, 2> messages;
  gsnccl::Mesh(2, quiet_host()).run([&](int rank, gsnccl::Comm& comm) {
    const std::vector<int32_t> owners(2 - rank, 0);
    messages[rank] = thrown_by([&] { comm.plan_ghosts({1, 2}, owners); }).what();
  });
  CHECK(messages[0].find("rank 1") != std::string::npos);
  CHECK(messages[1] == "ids and owners differ in length");
}

TEST_CASE("an exception on one rank releases the others") {
  const gsnccl::Error error = thrown_by([] {
    gsnccl::Mesh(2, quiet_host()).run([](int rank, gsnccl::Comm& comm) {
      if (rank == 1) throw std::range_error("no such cell");
      comm.plan_ids({1});
    });
  });
  CHECK(says(error, "no such cell"));
}

TEST_CASE("a communicator lasts as long as its plans") {
  bool released = false;
  gsnccl::Plan plan;
  {
    gsnccl::Comm first(noting_release(released), quiet_host());
    plan = first.plan_ids({1, 1});
    gsnccl::Comm second = std::move(first);
    CHECK(thrown_by([&] { second.close(); }).status() == GSNCCL_ERROR_BUSY);
  }
  CHECK(plan.multiplicity() == std::vector<int64_t>{2, 2});
  CHECK(plan.primary() == std::vector<uint8_t>{1, 0});
  CHECK_FALSE(released);
  plan.close();
  CHECK(released);
  CHECK(thrown_by([&] { plan.info(); }).status() == GSNCCL_ERROR_ARGUMENT);
}

TEST_CASE("a plan that is destroyed in flight gives its communicator up") {
  const gsnccl::Comm comm(quiet_host());
  Doubles u{1, 2};
  {
    gsnccl::Plan plan = comm.plan_ids({1, 1});
    plan.nbsend(u, GSNCCL_ADD);
    CHECK(thrown_by([&] { plan.close(); }).status() == GSNCCL_ERROR_BUSY);
  }
  CHECK(comm.status() == GSNCCL_ERROR_ABORTED);
  CHECK(comm.info().plans == 0);
}

TEST_CASE("an exception that destroys a communicator releases the other rank", "[.mpi]") {
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const gsnccl::Error error = thrown_by([&] {
    const gsnccl::Plan plan = gsnccl::Comm(MPI_COMM_WORLD, quiet_host()).plan_ids({1});
    plan.apply(Doubles(rank), GSNCCL_ADD);  // too short on rank 0
  });
  CHECK(error.status() == (rank == 0 ? GSNCCL_ERROR_ARGUMENT : GSNCCL_ERROR_ABORTED));
  MPI_Finalize();
}

}  // namespace
