// Finite volumes on a mesh of triangles, with one layer of ghost cells. A dye diffuses while a
// front spreads from cell to cell; the two variables differ in type, and travel in one message.
// In a second form, the kernel gives and takes the ghosts itself.
#include <algorithm>
#include <array>
#include <cmath>
#include <gsnccl_device.cuh>
#include <map>
#include <numbers>

#include "compare.cuh"

namespace {

constexpr int kSide = 48;
constexpr int kSteps = 60;
constexpr int32_t kUnreached = 1'000'000;

// Each rank makes the whole mesh, where a real solver would read its part.
struct Mesh {
  explicit Mesh(int ranks) {
    for (int y = 0; y < kSide; ++y) {
      for (int x = 0; x < kSide; ++x) {
        // Ranks get sectors around the centre, and squares are cut along either diagonal.
        const double turn = std::atan2(y - kSide / 2.1, x - kSide / 2.1) / (2 * std::numbers::pi);
        const int rank = static_cast<int>((turn + 1) * ranks) % ranks;
        const int low = y * (kSide + 1) + x;
        std::array corner{low, low + 1, low + kSide + 2, low + kSide + 1};
        if ((x * x + 3 * y) % 7 < 3) std::ranges::rotate(corner, corner.begin() + 1);
        add_triangle({corner[0], corner[1], corner[2]}, rank);
        add_triangle({corner[2], corner[3], corner[0]}, rank);
      }
    }
  }

  // At a wall a cell is its own neighbour, so nothing flows there.
  void add_triangle(const std::array<int, 3>& vertex, int rank) {
    const auto cell = static_cast<int>(owner.size());
    owner.push_back(rank);
    for (int e = 0; e < 3; ++e) {
      const int side = 3 * cell + e;
      const int facing =
          side_of_edge.try_emplace(std::minmax(vertex[e], vertex[(e + 1) % 3]), side).first->second;
      neighbour.push_back(facing / 3);
      neighbour[facing] = cell;
    }
  }

  std::vector<int> owner;
  std::vector<int> neighbour;  // three per cell
  std::map<std::pair<int, int>, int> side_of_edge;
};

// A rank's own cells, and then its ghosts.
struct Part {
  Part(const Mesh& mesh, int rank) {
    std::map<int, int32_t> entries;
    const auto entry_of = [&](int cell) {
      const auto [entry, fresh] = entries.try_emplace(cell, static_cast<int32_t>(ids.size()));
      if (fresh) {
        ids.push_back(cell);
        owners.push_back(mesh.owner[cell]);
      }
      return entry->second;
    };
    for (int cell = 0; cell < std::ssize(mesh.owner); ++cell) {
      if (mesh.owner[cell] == rank) owned = entry_of(cell) + 1;
    }
    for (int side = 0; side < 3 * owned; ++side) {
      neighbour.push_back(entry_of(mesh.neighbour[3 * ids[side / 3] + side % 3]));
    }
  }

  int32_t owned = 0;
  std::vector<int64_t> ids;
  std::vector<int32_t> owners;
  std::vector<int32_t> neighbour;  // three entries per own cell
};

struct State {
  double* dye;
  int32_t* distance;
};

struct Cell {
  double dye;
  int32_t distance;
};

struct Advance {
  const int32_t* neighbour;
  State now, next;

  // take(array, entry, lane) gives a neighbour's value.
  template <class Take>
  __host__ __device__ Cell advanced(int64_t cell, const Take& take) const {
    double flux = 0;
    int32_t distance = now.distance[cell];
    for (int e = 0; e < 3; ++e) {
      const int32_t other = neighbour[3 * cell + e];
      flux += take(now.dye, other, 0) - now.dye[cell];
      const int32_t theirs = take(now.distance, other, 1);
      if (theirs < distance) distance = theirs + 1;
    }
    return {now.dye[cell] + flux / 4, distance};
  }

  __host__ __device__ void store(int64_t cell, Cell value) const {
    next.dye[cell] = value.dye;
    next.distance[cell] = value.distance;
  }

  __host__ __device__ void operator()(int64_t cell) const {
    store(cell, advanced(cell, [](auto* array, int entry, int) { return array[entry]; }));
  }
};

// A thread advances one cell.
__global__ void advance_kernel(gsnccl_view view, Advance advance, int owned) {
  const gsnccl::device::Halo halo(view);
  const int cell = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (cell >= owned) return;
  const Cell value =
      halo.stencil(cell, [&](auto take, int own) { return advance.advanced(own, take); });
  advance.store(cell, value);
  halo.give(cell, value.dye, value.distance);
}

template <bool kInKernel>
uint64_t solve(const gsnccl::Comm& comm, int rank, int ranks) {
  const Part part(Mesh(ranks), rank);
  const int64_t count = std::ssize(part.ids);
  const gsnccl::Plan plan = comm.plan_ghosts(part.ids, part.owners);

  std::vector<double> start_dye(count);
  std::vector<int32_t> start_distance(count);
  for (int32_t i = 0; i < part.owned; ++i) {
    start_dye[i] = part.ids[i] % 89 / 89.0;
    start_distance[i] = part.ids[i] % 1500 == 0 ? 0 : kUnreached;
  }
  Array<int32_t> neighbour(part.neighbour), distance(start_distance), odd_distance(start_distance);
  Array<double> dye(start_dye), odd_dye(start_dye);
  Advance advance{
      neighbour.data(), {dye.data(), distance.data()}, {odd_dye.data(), odd_distance.data()}};

  static_assert(kSteps % 2 == 0, "the result must end up in the first arrays");
  if (kInKernel) {
    const gsnccl::Halo halo = plan.halo({dye, distance});
    halo.give({dye, distance});
    for (int step = 0; step < kSteps; ++step, std::swap(advance.now, advance.next)) {
      advance_kernel<<<part.owned / 256 + 1, 256>>>(halo.step(), advance, part.owned);
      check_cuda(cudaGetLastError());
    }
  } else {
    for (int step = 0; step < kSteps; ++step, std::swap(advance.now, advance.next)) {
      plan.apply({{advance.now.dye, count}, {advance.now.distance, count}}, GSNCCL_COPY);
      loop(part.owned, advance);
    }
  }

  const std::vector<double>& last_dye = dye.download();
  const std::vector<int32_t>& last_distance = distance.download();
  uint64_t sum = 0;
  for (int32_t i = 0; i < part.owned; ++i) {
    sum += checksum(part.ids[i], last_dye[i]) + checksum(part.ids[i], last_distance[i]);
  }
  return sum;
}

}  // namespace

int main(int argc, char** argv) { return compare_runs(argc, argv, solve<false>, solve<true>); }
