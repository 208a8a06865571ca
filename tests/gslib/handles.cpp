// handles [CASE]: the lives of handles and of exchanges in flight. A CASE is a slip, which must end
// the program with the message that `slips` expects.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "../users/expect.h"
#include "gslib.hpp"

namespace {

comm world;
constexpr std::array<long long, 3> kIds{7, 0, 7};
using Values = std::array<double, 3>;

gs_data* set_up(const comm& on = world) {
  return gslib_gs_setup(kIds.data(), 3, &on, 0, gs_auto, 1);
}

Values sum_on(unsigned ranks, double x) { return {2 * x * ranks, x, 2 * x * ranks}; }

void check_sum(gs_data* handle, unsigned ranks = world.np) {
  Values u{1, 1, 1};
  gslib_gs(u.data(), gs_double, gs_add, 0, handle, nullptr);
  EXPECT(u == sum_on(ranks, 1));
}

// More than MPICH has communicators. They stay until MPI_Finalize, as Nek5000's do.
void thousands_of_handles() {
  std::vector<gs_data*> handles(2500);
  for (gs_data*& handle : handles) {
    MPI_Comm own = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &own);
    handle = set_up(comm_of(own));
    MPI_Comm_free(&own);
  }
  for (gs_data* handle : handles) check_sum(handle);
}

void other_groups() {
  const int rank = static_cast<int>(world.id);
  for (const auto& [colour, key] : {std::pair(rank % 2, 0), std::pair(0, -rank)}) {
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, colour, key, &part);
    const comm on = comm_of(part);
    gs_data* handle = set_up(on);
    check_sum(handle, on.np);
    gslib_gs_free(handle);
    long long id = 5;
    gslib_gs_unique(&id, 1, &on);
    EXPECT(id == (on.id == 5 % on.np ? 5 : -5));
    MPI_Comm_free(&part);
  }
}

// Each rank starts only after the one before it, so a start that waited for a peer would hang.
void in_flight() {
  const std::array handles{set_up(), set_up()};
  std::array<Values, 4> u{{{1, 1, 1}, {2, 2, 2}, {3, 3, 3}, {4, 4, 4}}};
  std::array<int, 4> waits{};
  const int rank = static_cast<int>(world.id);
  if (rank > 0) MPI_Recv(nullptr, 0, MPI_INT, rank - 1, 0, world.c, MPI_STATUS_IGNORE);
  for (int k = 0; k < 4; ++k)
    gslib_igs(u[k].data(), gs_double, gs_add, 0, handles[k % 2], nullptr, &waits[k]);
  if (world.id + 1 < world.np) MPI_Send(nullptr, 0, MPI_INT, rank + 1, 0, world.c);
  check_sum(handles[0]);
  for (int k = 0; k < 4; ++k) gslib_gs_wait(waits[(k + rank) % 4]);
  gslib_gs_wait(waits[0]);
  for (int k = 0; k < 4; ++k) EXPECT(u[k] == sum_on(world.np, k + 1));
  for (gs_data* handle : handles) gslib_gs_free(handle);
}

// More than one of gsnccl's calls takes, and none. The list of arrays need not outlive the start.
void many_arrays() {
  gs_data* handle = set_up();
  std::vector<Values> u(1100, {1, 1, 1});
  std::vector<void*> arrays;
  for (Values& values : u) arrays.push_back(values.data());
  gslib_gs_many(nullptr, 0, gs_double, gs_add, 0, handle, nullptr);
  gslib_gs_vec(nullptr, 0, gs_double, gs_add, 0, handle, nullptr);
  gslib_gs_many(arrays.data(), arrays.size(), gs_double, gs_add, 0, handle, nullptr);
  int wait = -1;
  gslib_igs_many(arrays.data(), arrays.size(), gs_double, gs_add, 0, handle, nullptr, &wait);
  std::ranges::fill(arrays, nullptr);
  gslib_gs_wait(wait);
  for (const Values& values : u)
    EXPECT(values == (Values{4.0 * world.np * world.np, 1, values[0]}));
  gslib_gs_free(handle);
}

// The flagged entry does not compete, and the first of the others gives its value to all.
void unique_beside_flags() {
  const comm self = comm_of(MPI_COMM_SELF);
  const std::array<long long, 3> ids{-5, 5, 5};
  gs_data* handle = gslib_gs_setup(ids.data(), 3, &self, 1, gs_auto, 0);
  Values u{1, 2, 3};
  gslib_gs(u.data(), gs_double, gs_add, 0, handle, nullptr);
  EXPECT(u == (Values{2, 2, 2}));
  gslib_gs_free(handle);
}

int fortran_handle(int np = static_cast<int>(world.np)) {
  int handle = -1;
  fgslib_gs_setup_(&handle, kIds.data(), 3, MPI_Comm_c2f(MPI_COMM_WORLD), np);
  return handle;
}

void no_nccl() {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);)
    EXPECT(line.find("/libnccl.") == std::string::npos);
}

void slip(const std::string& name) {
  const std::array handles{set_up(), set_up()};
  gs_data* handle = handles[0];
  Values u{}, v{};
  void* p = u.data();
  int wait = -1;
  const auto start = [&](Values& values, gs_data* on) {
    gslib_igs(values.data(), gs_double, gs_add, 0, on, nullptr, &wait);
  };
  if (name == "order") {
    start(u, handles[world.id % 2]);
    start(v, handles[1 - world.id % 2]);
    gslib_gs_wait(wait);
  }
  if (name == "skip" && world.id == 0) gslib_gs(p, gs_double, gs_add, 0, handle, nullptr);
  if (name == "threads") {
    // Whichever thread of rank 0 comes first stays inside, since rank 1 never joins the exchange.
    if (world.id != 0) MPI_Barrier(world.c);
    std::thread([&] { check_sum(handle); }).detach();
    check_sum(handles[1]);
  }
  if (name == "free" || name == "finalize") start(u, handle);
  if (name == "free") gslib_gs_free(handle);
  if (name == "wait") gslib_gs_wait(3);
  if (name == "dom") gslib_gs(p, 5, gs_add, 0, handle, nullptr);
  if (name == "op") gslib_gs(p, gs_double, 5, 0, handle, nullptr);
  if (name == "array") gslib_gs(nullptr, gs_double, gs_max, 0, handle, nullptr);
  if (name == "handle") gslib_gs(p, gs_double, gs_add, 0, nullptr, nullptr);
  if (name == "method") gslib_gs_setup(kIds.data(), 3, &world, 0, 4, 0);
  if (name == "twice")
    gslib_gs_many(std::array{p, p}.data(), 2, gs_double, gs_add, 0, handle, nullptr);
  if (name == "np") fortran_handle(9);
  if (name == "type") fgslib_gs_op_(fortran_handle(), p, 4, 1, 0);
  if (name == "seven") fgslib_gs_op_many_(fortran_handle(), p, p, p, p, p, p, 7, 1, 1, 0);
  if (name == "freed") {
    const int freed = fortran_handle();
    fgslib_gs_free_(freed);
    fgslib_gs_op_(freed, p, 1, 1, 0);
  }
}

}  // namespace

// Through MPI's profiling interface, so that `slips` sees how the job ended.
extern "C" int MPI_Abort(MPI_Comm mpi, int status) {
  if (const char* note = std::getenv("ABORT_NOTE")) std::ofstream(note) << status << '\n';
  return PMPI_Abort(mpi, status);
}

int main(int argc, char** argv) {
  // As with a gslib that was built without MPI.
  gs_data* serial = set_up({0, 1, MPI_COMM_NULL});
  check_sum(serial, 1);

  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
  world = comm_of(MPI_COMM_WORLD);
  gs_data* late = set_up();
  if (argc > 1) {
    slip(argv[1]);
  } else {
    other_groups();
    in_flight();
    many_arrays();
    unique_beside_flags();
    check_sum(gslib_gs_hf2c(fortran_handle()));
    if (world.np <= 2) thousands_of_handles();  // with more ranks than cores, MPI takes minutes
    no_nccl();
  }
  MPI_Finalize();
  gslib_gs_free(late);
  gslib_gs_free(serial);
}
