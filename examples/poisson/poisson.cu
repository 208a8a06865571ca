#include "poisson.h"

#include "basis.hpp"
#include "steps.cuh"
#include "sum.cuh"

namespace {

// One rank's block of elements, the rim first.
struct Share {
  std::vector<int3> elements;
  int64_t rim = 0;

  Share(int side, int rank, int ranks) {
    gsnccl_box box;
    gsnccl_block block;
    check(gsnccl_box_init(&box, sizeof box));
    box.dimensions = 3;
    for (int a = 0; a < 3; ++a) {
      box.extent[a] = side;
      box.below[a] = box.above[a] = 1;
    }
    check(gsnccl_box_query(&box, ranks, rank, &block, sizeof block));

    const int64_t *first = block.offset, *length = block.extent;
    for (int64_t e = 0; e < length[0] * length[1] * length[2]; ++e) {
      elements.push_back(make_int3(first[0] + e % length[0], first[1] + e / length[0] % length[1],
                                   first[2] + e / (length[0] * length[1])));
    }
    const auto at_cut = [&](int a, int at) {
      return (at == first[a] && at > 0) || (at + 1 == first[a] + length[a] && at + 1 < side);
    };
    const auto on_rim = [&](int3 e) { return at_cut(0, e.x) || at_cut(1, e.y) || at_cut(2, e.z); };
    rim = std::stable_partition(elements.begin(), elements.end(), on_rim) - elements.begin();
  }

  std::vector<int64_t> ids(int side, int order) const {
    const int n = order + 1;
    const Grid grid{side, n, elements.data()};
    const int64_t line = int64_t{side} * order + 1;
    std::vector<int64_t> ids(elements.size() * n * n * n);
    for (size_t i = 0; i < ids.size(); ++i) {
      const int3 e = grid.element_of(i), at = grid.within(i);
      ids[i] = 1 + e.x * order + at.x + line * (e.y * order + at.y + line * (e.z * order + at.z));
    }
    return ids;
  }
};

enum Scalar { kRz, kLastRz, kPw, kError, kScalars };

}  // namespace

struct poisson {
  poisson(int side, int order, const Share& share, const Basis& basis)
      : ids(share.ids(side, order)),
        points(std::ssize(ids)),
        rim_points(share.rim * (order + 1) * (order + 1) * (order + 1)),
        elements(share.elements),
        node(basis.node),
        weight(basis.weight),
        stiffness(basis.stiffness),
        vectors(std::vector<double>(7 * points)),
        grid{side, order + 1, elements.data(), node.data(), weight.data(), stiffness.data()} {
    double *at = vectors.data(), *scalar = scalars.data();
    for (double** vector : {&v.x, &v.r, &v.z, &v.p, &v.w, &v.share, &v.jacobi}) {
      *vector = std::exchange(at, at + points);
    }
    v.rz = scalar + kRz;
    v.last_rz = scalar + kLastRz;
    v.pw = scalar + kPw;
  }

  template <class Term>
  void add_up(const Term& term, Scalar result) {
    sum(points, term, scalars.data() + result, scratch.data(), stream);
  }

  double read(Scalar scalar) {
    if (on_gpu) check_cuda(cudaStreamSynchronize(stream));
    return scalars.download()[scalar];
  }

  std::vector<int64_t> ids;
  int64_t points, rim_points;
  Array<int3> elements;
  Array<double> node, weight, stiffness, vectors;
  Array<double> scalars{std::vector<double>(kScalars)}, scratch{std::vector<double>(kSumBlocks)};
  Grid grid;
  Vectors v{};
  cudaStream_t stream = nullptr;
  cudaGraphExec_t graph = nullptr;
};

void poisson_select_gpu(int rank) { select_gpu(rank); }

poisson* poisson_create(int elements, int order, int rank, int ranks, int on_device,
                        poisson_data* data) {
  if (elements < 1 || order < 1 || std::pow(elements * (order + 1.0), 3) > INT32_MAX) {
    stop("the solver needs elements and an order from 1 up, and fewer than 2^31 points");
  }
  on_gpu = on_device != 0;
  auto* solver = new poisson(elements, order, Share(elements, rank, ranks), Basis(order));
  if (on_gpu) {
    check_cuda(cudaStreamCreateWithFlags(&solver->stream, cudaStreamNonBlocking));
    check_cuda(cudaStreamSynchronize(nullptr));  // the uploads, which that stream does not wait for
  }
  poisson_restart(solver);
  const Vectors& v = solver->v;
  *data = {solver->points, solver->ids.data(), v.r, v.z, v.p, v.w, v.rz, v.pw, solver->stream};
  return solver;
}

void poisson_destroy(poisson* solver) {
  if (on_gpu) {
    check_cuda(cudaStreamSynchronize(solver->stream));
    if (solver->graph != nullptr) check_cuda(cudaGraphExecDestroy(solver->graph));
    check_cuda(cudaStreamDestroy(solver->stream));
  }
  delete solver;
}

void poisson_restart(poisson* solver) {
  loop(solver->points, Restart{solver->grid, solver->v}, solver->stream);
}

void poisson_update(poisson* solver) { loop(solver->points, Update{solver->v}, solver->stream); }

void poisson_advance(poisson* solver) { solver->add_up(Advance{solver->v}, kRz); }

void poisson_turn(poisson* solver) { loop(solver->points, Turn{solver->v}, solver->stream); }

void poisson_operator(poisson* solver, int part) {
  const int64_t first = (part & POISSON_RIM) != 0 ? 0 : solver->rim_points;
  const int64_t end = (part & POISSON_INTERIOR) != 0 ? solver->points : solver->rim_points;
  if (first < end) loop(end - first, Operator{solver->grid, solver->v, first}, solver->stream);
}

void poisson_curvature(poisson* solver) { solver->add_up(Curvature{solver->v}, kPw); }

void poisson_begin_graph(poisson* solver) {
  check_cuda(cudaStreamBeginCapture(solver->stream, cudaStreamCaptureModeThreadLocal));
}

void poisson_end_graph(poisson* solver) {
  cudaGraph_t captured = nullptr;
  check_cuda(cudaStreamEndCapture(solver->stream, &captured));
  check_cuda(cudaGraphInstantiate(&solver->graph, captured, 0));
  check_cuda(cudaGraphDestroy(captured));
}

void poisson_launch_graph(poisson* solver) {
  check_cuda(cudaGraphLaunch(solver->graph, solver->stream));
}

double poisson_residual(poisson* solver) { return std::sqrt(solver->read(kRz)); }

double poisson_squared_error(poisson* solver) {
  solver->add_up(SquaredError{solver->grid, solver->v}, kError);
  return solver->read(kError);
}
