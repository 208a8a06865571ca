// gsnccl inside a kernel: threads GIVE their new values to whoever needs them, and TAKE ghosts.
// gsnccl_halo.h has the host's calls. This is C++17, for nvcc or NVRTC, with nothing to link.
//
//  - Every thread makes one Halo or Box from the launch's view, before it can return. It is
//    destroyed at the thread's end, after the last barrier.
//  - Each step gives every lane of every entry that has a ghost, once. To give another is harmless.
//  - Any threads may take a ghost, any number of times. They get what the last step gave.
//  - `array` is a pointer, or anything else with array[entry]. Entries count from 0. A take reads
//    it unless the entry is a ghost. Nothing here writes to it.
//  - Values have the size of their lane's elements.
//  - After a failure, a ghost that did not arrive has all bits set: it is NaN, or -1.
#ifndef GSNCCL_DEVICE_CUH
#define GSNCCL_DEVICE_CUH

#include "gsnccl_inbox.cuh"

namespace gsnccl::device {
inline namespace v1 {

// For any plan but a box. With a forest, roots are given and leaves are taken.
class Halo : inbox::Turn {
 public:
  __device__ __forceinline__ explicit Halo(const gsnccl_view& view) : Turn(view, false) {}

  // Whether the entry has ghosts.
  __device__ __forceinline__ bool on_boundary(int entry) const {
    return inbox::number_in(view_.given, entry) != inbox::kNone;
  }

  // The values are for lanes 0, 1 and so on.
  template <class... T>
  __device__ __forceinline__ void give(int entry, T... values) const {
    give_to(inbox::number_in(view_.given, entry), 0, 0, 0, 0, values...);
  }
  template <class T>
  __device__ __forceinline__ void give_lane(int entry, int lane, T value) const {
    give_to(inbox::number_in(view_.given, entry), 0, 0, 0, lane, value);
  }

  // The entry's value. It waits only for a ghost that has not arrived.
  template <class Array>
  __device__ __forceinline__ auto take(const Array& array, int entry, int lane = 0) const {
    if (!may_be_ghost(entry)) return array[entry];
    return until_arrived([&](Attempt& attempt) { return WithGhosts{attempt}(array, entry, lane); });
  }

  // Returns body(take, entry), for the entry that the thread will give. The body's
  // take(array, other, lane = 0) is as above, but its loads need not wait for each other.
  //
  // The body may first run with other values for ghosts, and then again. So it must only compute
  // its result: it stores nothing, has no barrier, and neither indexes nor loops by a taken value.
  template <class Body>
  __device__ __forceinline__ auto stencil(int entry, const Body& body) const {
    const inbox::Numbering& given = view_.given;
    if (const unsigned at = entry - given.first; at < given.count && given.table != nullptr)
      prefetch(given.table + at / 32);
    bool met_ghost = false;
    const auto result = body(FromArrays{*this, met_ghost}, entry);
    if (!met_ghost) return result;
    return until_arrived(
        [&](Attempt& attempt) { return body(WithGhosts{attempt}, afresh(entry)); });
  }

 private:
  __device__ __forceinline__ bool may_be_ghost(int entry) const {
    return entry - view_.taken.first < view_.taken.count;
  }

  // The two forms of `take`. NVRTC would put a generic lambda on the host.
  struct FromArrays {
    const Halo& halo;
    bool& met_ghost;

    template <class Array>
    __device__ __forceinline__ auto operator()(const Array& array, int entry, int = 0) const {
      met_ghost |= halo.may_be_ghost(entry);
      return array[entry];
    }
  };

  struct WithGhosts {
    Attempt& attempt;

    template <class Array>
    __device__ __forceinline__ auto operator()(const Array& array, int entry, int lane = 0) const {
      const unsigned cell = inbox::number_in(attempt.view.taken, entry);
      auto value = array[entry];
      if (cell != inbox::kNone) attempt.read(cell, lane, value);
      return value;
    }
  };
};

// For a box plan. (i, j, k) count from the block's first own cell, as in gsnccl_block, and are 0
// beyond the box's dimensions.
class Box : inbox::Turn {
 public:
  __device__ __forceinline__ explicit Box(const gsnccl_view& view) : Turn(view, true) {}

  // False only for an own cell that has no ghosts, and none within the halo's widths.
  __device__ __forceinline__ bool on_boundary(int i, int j, int k) const {
    return !view_.shape.is_calm(i, j, k);
  }

  template <class... T>
  __device__ __forceinline__ void give(int i, int j, int k, T... values) const {
    give_to(patch_of(i, j, k), i, j, k, 0, values...);
  }
  template <class T>
  __device__ __forceinline__ void give_lane(int i, int j, int k, int lane, T value) const {
    give_to(patch_of(i, j, k), i, j, k, lane, value);
  }

  // The value of any cell of the array. It waits only for a ghost that has not arrived.
  template <class Array>
  __device__ __forceinline__ auto take(const Array& array, int i, int j, int k,
                                       int lane = 0) const {
    const inbox::Axis* axes = view_.shape.axes;
    if (view_.shape.owns(i, j, k)) return array[view_.shape.entry(i, j, k)];
    return until_arrived([&](Attempt& attempt) {
      return choose(attempt, array[view_.shape.entry(i, j, k)], axes[0].point(i), axes[1].point(j),
                    axes[2].point(k), lane);
    });
  }

  // Returns body(take), for a cell that this rank owns, with the rules of Halo::stencil.
  // take(array, di, dj, dk, lane = 0) has offsets from that cell, within the halo's widths.
  template <class Body>
  __device__ __forceinline__ auto stencil(int i, int j, int k, const Body& body) const {
    const auto result = body(FromArrays{view_.shape, view_.shape.entry(i, j, k)});
    compute_now(result);
    if (!on_boundary(i, j, k)) return result;
    return until_arrived([&](Attempt& attempt) {
      return body(WithGhosts{attempt, afresh(i), afresh(j), afresh(k)});
    });
  }

 private:
  __device__ __forceinline__ unsigned patch_of(int i, int j, int k) const {
    const inbox::Shape& shape = view_.shape;
    if (!on_boundary(i, j, k) || !shape.owns(i, j, k)) return inbox::kNone;
    return shape.has_zones != 0 ? shape.zone(i, j, k)
                                : inbox::number_in(view_.given, shape.entry(i, j, k));
  }

  struct FromArrays {
    const inbox::Shape& shape;
    int entry;

    template <class Array>
    __device__ __forceinline__ auto operator()(const Array& array, int di, int dj, int dk,
                                               int = 0) const {
      return array[entry + shape.distance(di, dj, dk)];
    }
  };

  struct WithGhosts {
    Attempt& attempt;
    int i, j, k;

    template <class Array>
    __device__ __forceinline__ auto operator()(const Array& array, int di, int dj, int dk,
                                               int lane = 0) const {
      const inbox::Shape& shape = attempt.view.shape;
      return choose(attempt, array[shape.entry(i, j, k) + shape.distance(di, dj, dk)],
                    shape.axes[0].point(i, di), shape.axes[1].point(j, dj),
                    shape.axes[2].point(k, dk), lane);
    }
  };

  template <class T>
  static __device__ __forceinline__ T choose(Attempt& attempt, T own, inbox::Along x,
                                             inbox::Along y, inbox::Along z, int lane) {
    const inbox::Shape& shape = attempt.view.shape;
    if (shape.is_ghost(x, y, z)) attempt.read(shape.cell(x, y, z), lane, own);
    return own;
  }
};

}  // namespace v1
}  // namespace gsnccl::device

#endif
