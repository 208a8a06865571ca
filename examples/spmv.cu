// y = A x for a sparse matrix whose rows are dealt to the ranks in blocks, again and again. A
// forest fetches the entries of x that other ranks have, while each rank multiplies its diagonal
// block.
#include <algorithm>
#include <array>

#include "compare.cuh"

namespace {

constexpr int kRows = 60'000;
constexpr int kSteps = 20;

// Each row couples to these columns, counted from its diagonal and wrapped around.
constexpr std::array kOffsets{-900, -30, -1, 0, 1, 30, 900};

// Small integers throughout, so that every order of summation gives the same bits.
constexpr double kModulus = 1009;
double coefficient(int row, int column) { return (row * 7 + column * 13) % 17; }

// Compressed rows.
struct Block {
  std::vector<int32_t> start{0}, column;
  std::vector<double> value;
};

// A rank's rows. The columns of `rest` count through `remote`, the global columns that it needs.
struct Rows {
  Rows(int first, int end) {
    const auto is_own = [&](int column) { return column >= first && column < end; };
    const auto column_of = [](int row, int offset) { return (row + offset + kRows) % kRows; };
    for (int row = first; row < end; ++row) {
      for (const int offset : kOffsets) {
        if (!is_own(column_of(row, offset))) remote.push_back(column_of(row, offset));
      }
    }
    std::ranges::sort(remote);
    remote.erase(std::unique(remote.begin(), remote.end()), remote.end());
    for (int row = first; row < end; ++row) {
      for (const int offset : kOffsets) {
        const int column = column_of(row, offset);
        const auto leaf = std::ranges::lower_bound(remote, column) - remote.begin();
        Block& block = is_own(column) ? diagonal : rest;
        block.column.push_back(is_own(column) ? column - first : static_cast<int32_t>(leaf));
        block.value.push_back(coefficient(row, column));
      }
      for (Block* block : {&diagonal, &rest})
        block->start.push_back(static_cast<int32_t>(block->value.size()));
    }
  }

  Block diagonal, rest;
  std::vector<int32_t> remote;
};

// y = block x, or y += block x.
struct Multiply {
  const int32_t *start, *column;
  const double *value, *x;
  double* y;
  bool adds;

  __host__ __device__ void operator()(int64_t row) const {
    double sum = adds ? y[row] : 0;
    for (int32_t k = start[row]; k < start[row + 1]; ++k) sum += value[k] * x[column[k]];
    y[row] = fmod(sum, kModulus);
  }
};

class Matrix {
 public:
  explicit Matrix(const Block& block)
      : rows_(std::ssize(block.start) - 1),
        start_(block.start),
        column_(block.column),
        value_(block.value) {}

  void multiply(const double* x, double* y, bool adds) {
    loop(rows_, Multiply{start_.data(), column_.data(), value_.data(), x, y, adds});
  }

 private:
  int64_t rows_;
  Array<int32_t> start_, column_;
  Array<double> value_;
};

uint64_t solve(const gsnccl::Comm& comm, int rank, int ranks) {
  const int share = (kRows + ranks - 1) / ranks;
  const int first = std::min(rank * share, kRows);
  const int count = std::min(share, kRows - first);
  const Rows rows(first, first + count);

  // The rank's entries of x are its roots, and the remote ones that it needs are its leaves.
  std::vector<int32_t> owner, index;
  for (const int column : rows.remote) {
    owner.push_back(column / share);
    index.push_back(column % share);
  }
  const gsnccl::Plan plan = comm.plan_forest(count, owner, index);

  std::vector<double> start(count);
  for (int i = 0; i < count; ++i) start[i] = (first + i) % 101;
  Matrix diagonal(rows.diagonal), rest(rows.rest);
  Array<double> even(start), odd(start), leaves(std::vector<double>(rows.remote.size()));
  double *x = even.data(), *y = odd.data();

  static_assert(kSteps % 2 == 0, "the result must end up in the first array");
  for (int step = 0; step < kSteps; ++step, std::swap(x, y)) {
    plan.nbtransfer(gsnccl::ConstField(x, count),
                    gsnccl::Field(leaves.data(), std::ssize(rows.remote)), GSNCCL_COPY);
    diagonal.multiply(x, y, false);
    plan.nbwait(GSNCCL_COPY);
    rest.multiply(leaves.data(), y, true);
  }

  uint64_t sum = 0;
  for (int i = 0; const double value : even.download()) sum += checksum(first + i++, value);
  return sum;
}

}  // namespace

int main(int argc, char** argv) { return compare_runs(argc, argv, solve); }
