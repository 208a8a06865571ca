#pragma once

#include <vector>

#include "backend/field.hpp"
#include "comm/ledger.hpp"
#include "plan/schedule.hpp"

namespace gsnccl {

// What a back end notes for the profiler: its clock in nanoseconds, at these points of an exchange.
// A point that the exchange lacks is left as it was.
enum Stamp : uint8_t {
  kPackBegin,
  kPackEnd,
  kLocalBegin,
  kLocalEnd,
  kWaitBegin,  // on the device, transfers of whole messages have ended by now
  kWaitEnd,
  kUnpackEnd,
  kPeerArrivals,  // from here on, one for each peer: when its header was seen
};

// The library calls that make up an exchange.
enum class Step : uint8_t { kWhole, kSend, kWait };

struct Reduction;
struct DeviceTiles;

// What one exchange is asked to do, checked and with all defaults filled in.
struct Call {
  std::vector<Field> fields;  // and then their destinations, if those are other arrays
  uint32_t lanes = 0;
  uint32_t record = 0;  // bytes of one entry in a message
  int tag = 0;
  int op = 0;
  Direction direction = kForward;
  bool on_device = false;
  bool gpu_reaches = false;  // some field is host memory that kernels may be using
  Signature signature{};
  Turns turns;
  uint64_t* stamps = nullptr;  // the back end's kind of memory, which holds no later time; or null

  // Of the step that is running.
  void* stream = nullptr;
  void* deps = nullptr;
  bool captured = false;
  const int8_t* signs = nullptr;  // in the back end's kind of memory

  // For dot products on the device. The first is run in place of the stages. With the second, the
  // stages leave the tiles out, and say where they are.
  const Reduction* reduction = nullptr;
  DeviceTiles* tiles_left = nullptr;

  Lane lane(uint32_t index) const {
    return lane_of(fields.data(), static_cast<uint32_t>(fields.size()), index, op, signs);
  }
};

}  // namespace gsnccl
