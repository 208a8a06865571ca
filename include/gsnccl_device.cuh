// gsnccl inside a kernel: threads GIVE their new values to whoever needs them, and TAKE ghosts.
// gsnccl_halo.h has the host's calls. This is C++17, for nvcc or NVRTC, with nothing to link.
//
//  - Every thread makes one Halo or Box from the launch's view, before it can return. It is
//    destroyed at the thread's end, after the last barrier.
//  - Each step gives every lane of every entry that has a ghost, once. To give another is harmless.
//  - Any threads may take a ghost, any number of times. They get what the last step gave.
//  - `array` is a pointer, or anything else whose array[entry] is a reference to global memory.
//    Entries count from 0. A take reads it unless the entry is a ghost. Only take_all writes to it.
//  - Values have the size of their lane's elements.
//  - After a failure, a ghost that did not arrive has all bits set: it is NaN, or -1.
#ifndef GSNCCL_DEVICE_CUH
#define GSNCCL_DEVICE_CUH

#include "gsnccl_step.cuh"

namespace gsnccl::device {
inline namespace v1 {

// For any plan but a box. With a forest, roots are given and leaves are taken.
class Halo : inbox::Turn {
 public:
  __device__ __forceinline__ explicit Halo(const gsnccl_view& view) : Turn(view, false) {}

  // Whether the entry has ghosts.
  __device__ __forceinline__ bool on_boundary(int entry) const {
    return inbox::Lookup(view_.given, entry).is_found();
  }

  // The values are for lanes 0, 1 and so on.
  template <class... T>
  __device__ __forceinline__ void give(int entry, T... values) const {
    give_from(entry, 0, values...);
  }
  template <class T>
  __device__ __forceinline__ void give_lane(int entry, int lane, T value) const {
    give_from(entry, lane, value);
  }

  // The entry's value. It waits only for a ghost that has not arrived.
  template <class Array>
  __device__ __forceinline__ auto take(const Array& array, int entry, int lane = 0) const {
    if (!view_.taken.range.has(entry)) return array[entry];
    return until_arrived(view_, [&](inbox::Attempt& attempt) {
      return WithGhosts<inbox::Attempt>{attempt}(array, entry, lane);
    });
  }

  // take_all(arrays...) writes all ghosts into the arrays of lanes 0, 1 and so on, which the kernel
  // can then load as usual, but not through __restrict__ or __ldg. All threads of a block call it
  // together, once in a launch, before they load from these arrays.
  using Turn::take_all;

  // Returns body(take, entry), for the entry that the thread will give. The body's
  // take(array, other, lane = 0) is as above, but its loads need not wait for each other.
  //
  // The body may first run with other values for ghosts, and then again. So it must only compute
  // its result: it stores nothing, has no barrier, and neither indexes nor loops by a taken value.
  template <class Body>
  __device__ __forceinline__ auto stencil(int entry, const Body& body) const {
    // Always true. It loads the give's word of the table now, beside the body's loads.
    bool is_sure = inbox::Lookup(view_.given, entry).first_number() != inbox::kNone;
    if (view_.taken.table == nullptr) {
      inbox::Glance glance{view_, inbox::round_of(view_), is_sure};
      const auto result = body(WithGhosts<inbox::Glance, true>{glance}, afresh(entry));
      compute_now<1>(result);
      if (glance.is_sure) return result;
    } else {
      const auto result = body(FromArrays{view_.taken.range, is_sure}, afresh(entry));
      compute_now(result);
      if (is_sure) return result;
    }
    return until_arrived(view_, [&](inbox::Attempt& attempt) {
      // It adds 0, which the assembler cannot know. That sees through `afresh`.
      entry += view_.version - GSNCCL_VIEW_VERSION;
      return body(WithGhosts<inbox::Attempt>{attempt}, afresh(entry));
    });
  }

 private:
  template <class... T>
  __device__ __forceinline__ void give_from(int entry, int lane, T... values) const {
    const inbox::Lookup given(view_.given, entry);
    if (given.is_found()) give_to(given.number(), 0, 0, 0, lane, values...);
  }

  // The forms of `take`. NVRTC would put a generic lambda on the host.
  struct FromArrays {
    const inbox::Range& ghosts;
    bool& is_sure;

    template <class Array>
    __device__ __forceinline__ auto operator()(const Array& array, int entry, int = 0) const {
      is_sure &= !ghosts.has(entry);
      return array[entry];
    }
  };

  template <class Reader, bool kHasNoTable = false>
  struct WithGhosts {
    Reader& reader;

    template <class Array>
    __device__ __forceinline__ auto operator()(const Array& array, int entry, int lane = 0) const {
      const inbox::Numbering& taken = reader.view.taken;
      unsigned cell = taken.range.place_of(entry);
      bool is_ghost = taken.range.has(entry);
      if (!kHasNoTable && taken.table != nullptr) {
        const inbox::Lookup ghost(taken, entry);
        cell = ghost.number();
        is_ghost = ghost.is_found();
      }
      return reader.read(&array[entry], is_ghost, cell, lane);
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
    give_from(i, j, k, 0, values...);
  }
  template <class T>
  __device__ __forceinline__ void give_lane(int i, int j, int k, int lane, T value) const {
    give_from(i, j, k, lane, value);
  }

  // The value of any cell of the array. It waits only for a ghost that has not arrived.
  template <class Array>
  __device__ __forceinline__ auto take(const Array& array, int i, int j, int k,
                                       int lane = 0) const {
    const auto* own = &array[view_.shape.entry(i, j, k)];
    if (view_.shape.owns(i, j, k)) return *own;
    const Along x = Along::anywhere(afresh(i)), y = Along::anywhere(j), z = Along::anywhere(k);
    inbox::Glance glance{view_, inbox::round_of(view_)};
    const auto value = read(glance, own, x, y, z, lane);
    if (glance.is_sure) return value;
    return until_arrived(
        stored_view(), [&](inbox::Attempt& attempt) { return read(attempt, own, x, y, z, lane); });
  }

  // As Halo::take_all.
  using Turn::take_all;

  // Returns body(take), for a cell that this rank owns, with the rules of Halo::stencil.
  // take(array, di, dj, dk, lane = 0) has offsets from that cell, within the halo's widths.
  template <class Body>
  __device__ __forceinline__ auto stencil(int i, int j, int k, const Body& body) const {
    const inbox::Range* calm = view_.shape.calm;
    const int entry = afresh(view_.shape.entry(i, j, k));
    if (in_whole_warp(!on_boundary(i, j, k))) return body(FromArrays{view_.shape, entry});
    inbox::Glance glance{view_, inbox::round_of(view_)};
    // Most warps on the boundary only have a row's end there, along the first axis or the last.
    if (in_whole_warp(calm[0].has(i) & calm[1].has(j))) {
      const auto result = run<0b100>(body, glance, entry, i, j, k);
      if (glance.is_sure) return result;
    } else if (in_whole_warp(calm[1].has(j) & calm[2].has(k))) {
      const auto result = run<0b001>(body, glance, entry, i, j, k);
      if (glance.is_sure) return result;
    } else {
      const auto result = run<0b111>(body, glance, entry, i, j, k);
      if (glance.is_sure) return result;
    }
    return until_arrived(stored_view(), [&](inbox::Attempt& attempt) {
      return run<0b111>(body, attempt, entry, i, j, k);
    });
  }

 private:
  using Along = inbox::Along;

  template <class... T>
  __device__ __forceinline__ void give_from(int i, int j, int k, int lane, T... values) const {
    const inbox::Shape& shape = view_.shape;
    if (!on_boundary(i, j, k)) return;
    i = afresh(i), j = afresh(j), k = afresh(k);
    if (!shape.owns(i, j, k)) return;
    unsigned patch = shape.zone(i, j, k);
    if (!view_.has_zones) {
      const inbox::Lookup given(view_.given, afresh(shape.entry(i, j, k)));
      if (!given.is_found()) return;
      patch = given.number();
    }
    give_to(patch, i, j, k, lane, values...);
  }

  // For a loop that seldom runs. The assembler would load its constants at the start of the kernel.
  __device__ __forceinline__ const inbox::View& stored_view() const { return view_.station->view; }

  // Whether it is so for this thread, and for all that happen to run together with it.
  static __device__ __forceinline__ bool in_whole_warp(bool is_so) {
    unsigned all = 0, some = 0;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; activemask.b32 %0; @p activemask.b32 %1; }"
                 : "=r"(all), "+r"(some)
                 : "r"(unsigned{is_so}));
    return all == some;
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

  // The cell is calm along the axes that are not in the mask.
  template <int kAxes, class Reader>
  struct WithGhosts {
    Reader& reader;
    int entry, i, j, k;

    template <class Array>
    __device__ __forceinline__ auto operator()(const Array& array, int di, int dj, int dk,
                                               int lane = 0) const {
      return read(reader, &array[entry + reader.view.shape.distance(di, dj, dk)],
                  Along::from(i, di, (kAxes & 1) == 0), Along::from(j, dj, (kAxes & 2) == 0),
                  Along::from(k, dk, (kAxes & 4) == 0), lane);
    }
  };

  template <int kAxes, class Body, class Reader>
  static __device__ __forceinline__ auto run(const Body& body, Reader& reader, int entry, int i,
                                             int j, int k) {
    const auto result =
        body(WithGhosts<kAxes, Reader>{reader, afresh(entry), afresh(i), afresh(j), afresh(k)});
    compute_now<kAxes>(result);
    return result;
  }

  template <class Reader, class T>
  static __device__ __forceinline__ T read(Reader& reader, const T* own, Along x, Along y, Along z,
                                           int lane) {
    const inbox::Shape& shape = reader.view.shape;
    if (!x.can_be_ghost && !y.can_be_ghost && !z.can_be_ghost) return *own;
    return reader.read(own, shape.is_ghost(x, y, z), shape.cell(x, y, z), lane);
  }
};

}  // namespace v1
}  // namespace gsnccl::device

#endif
