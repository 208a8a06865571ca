// What the solver does at one point. The same code runs in a kernel's thread and in a host loop.
#pragma once

#include <cmath>
#include <numbers>

// Elements are equal cubes with n^3 points each, x fastest.
struct Grid {
  int elements;  // along each axis of the whole cube
  int n;
  const int3* element;  // the positions of this rank's
  const double *node, *weight, *stiffness;

  __host__ __device__ int3 within(unsigned point) const {
    return make_int3(point % n, point / n % n, point / (n * n) % n);
  }
  __host__ __device__ int3 element_of(unsigned point) const { return element[point / (n * n * n)]; }
  // Both ends of an element take the first one's numbers, so that copies get the same bits.
  __host__ __device__ int either_end(int at) const { return at == n - 1 ? 0 : at; }
  __host__ __device__ double half_side() const { return 0.5 / elements; }
};

// Each copy of a point holds its whole value.
struct Vectors {
  double *x, *r, *z, *p, *w;
  double* share;   // its weight in a dot product that counts every copy
  double* jacobi;  // z = jacobi * r. It is 0 on the cube's faces, which keeps x at 0 there.
  double *rz, *last_rz, *pw;
};

struct Point {
  double exact, forcing, mass;
  int copies = 1;
  bool on_face = false;

  __host__ __device__ Point(const Grid& grid, unsigned point) {
    constexpr double kPi = std::numbers::pi;
    const int3 element = grid.element_of(point), at = grid.within(point);
    mass = 1;
    const double x = along(grid, element.x, at.x), y = along(grid, element.y, at.y),
                 z = along(grid, element.z, at.z);
    const double rest = exp(x) * sin(2 * kPi * y) * sin(kPi * z);
    exact = sin(kPi * x) * rest;
    forcing = (6 * kPi * kPi - 1) * exact - 2 * kPi * cos(kPi * x) * rest;
  }

  // Takes one axis into account, and returns the coordinate.
  __host__ __device__ double along(const Grid& grid, int element, int at) {
    const bool first = at == 0, last = at == grid.n - 1;
    on_face |= (first && element == 0) || (last && element == grid.elements - 1);
    if ((first && element > 0) || (last && element < grid.elements - 1)) copies *= 2;
    mass *= grid.weight[grid.either_end(at)] * grid.half_side();
    return (2 * element + 1 + grid.node[at]) * grid.half_side();
  }
};

// 0 before the first iteration, and once the residual has vanished.
__host__ __device__ inline double ratio(double over, double under) {
  return under > 0 ? over / under : 0;
}

// On this mesh all copies of a point add the same to the diagonal and to the right-hand side.
struct Restart {
  Grid grid;
  Vectors v;

  __host__ __device__ void operator()(int64_t i) const {
    const Point point(grid, i);
    const int3 at = grid.within(i);
    const double diagonal = (own(at.x) + own(at.y) + own(at.z)) * point.mass * point.copies /
                            (grid.half_side() * grid.half_side());
    v.x[i] = v.p[i] = v.w[i] = 0;
    v.r[i] = point.forcing * point.mass * point.copies;
    v.share[i] = 1.0 / point.copies;
    v.jacobi[i] = point.on_face ? 0 : 1 / diagonal;
    if (i == 0) *v.rz = *v.pw = 0;
  }
  __host__ __device__ double own(int at) const {
    const int k = grid.either_end(at);
    return grid.stiffness[k * (grid.n + 1)] / grid.weight[k];
  }
};

// Returns the new residual.
__host__ __device__ inline double step(const Vectors& v, int64_t i) {
  const double alpha = ratio(*v.rz, *v.pw), r = v.r[i] - alpha * v.w[i];
  if (i == 0) *v.last_rz = *v.rz;
  v.x[i] += alpha * v.p[i];
  return v.r[i] = r;
}

struct Update {
  Vectors v;

  __host__ __device__ void operator()(int64_t i) const { v.z[i] = v.jacobi[i] * step(v, i); }
};

struct Advance {
  Vectors v;

  __host__ __device__ double operator()(int64_t i) const {
    const double r = step(v, i);
    return r * v.jacobi[i] * r * v.share[i];
  }
};

struct Turn {
  Vectors v;

  __host__ __device__ void operator()(int64_t i) const {
    v.p[i] = v.jacobi[i] * v.r[i] + ratio(*v.rz, *v.last_rz) * v.p[i];
  }
};

struct Operator {
  Grid grid;
  Vectors v;
  int64_t first;

  __host__ __device__ void operator()(int64_t offset) const {
    const int64_t i = first + offset;
    const int3 at = grid.within(i);
    const double wx = grid.weight[at.x], wy = grid.weight[at.y], wz = grid.weight[at.z];
    v.w[i] = grid.half_side() * (line(i, at.x, 1) * wy * wz + line(i, at.y, grid.n) * wx * wz +
                                 line(i, at.z, grid.n * grid.n) * wx * wy);
  }
  // The stiffness along one axis, in which the point is number `at` of its element.
  __host__ __device__ double line(int64_t i, int at, int stride) const {
    const double* p = v.p + i - at * stride;
    double sum = 0;
    for (int k = 0; k < grid.n; ++k) sum += grid.stiffness[k * grid.n + at] * p[k * stride];
    return sum;
  }
};

struct Curvature {
  Vectors v;

  __host__ __device__ double operator()(int64_t i) const { return v.p[i] * v.w[i] * v.share[i]; }
};

struct SquaredError {
  Grid grid;
  Vectors v;

  __host__ __device__ double operator()(int64_t i) const {
    const Point point(grid, i);
    return (v.x[i] - point.exact) * (v.x[i] - point.exact) * point.mass;
  }
};
