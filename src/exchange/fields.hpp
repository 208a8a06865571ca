// Checks the caller's field descriptors and turns them into a Call's lanes.
#pragma once

#include "backend/call.hpp"
#include "backend/factors.hpp"
#include "exchange/communicator.hpp"

namespace gsnccl {

struct FieldList {
  const gsnccl_field* fields;
  int count;
  const gsnccl_field* destinations = nullptr;  // for a schedule that writes other arrays
  bool transfers = false;
  std::optional<int64_t> signs{};  // how many the plan has
};

// The direction of a call on `list`. A transfer of each field onto itself becomes an exchange in
// one array, and `list` is changed to match.
Direction direction_for(FieldList& list, const Schedule& schedule, Direction plain);

// `call.op`, `call.direction` and `call.stream` are set already. Returns a hash of what a message
// holds, which does not depend on the layout or on how components are grouped into fields.
uint64_t read_fields(FieldList list, const Schedule& schedule, const Communicator& comm,
                     Call& call);

// Reads the fields of one Call again and again. Most calls differ from the one before in their
// pointers at most, and then only what depends on those is checked.
class FieldReader {
 public:
  // As read_fields.
  uint64_t read(const FieldList& list, const Schedule& schedule, const Communicator& comm,
                Call& call);

 private:
  // Of the last call, if it was read to its end.
  const Schedule* schedule_ = nullptr;
  int op_ = 0;
  Direction direction_ = kForward;
  int count_ = 0;
  std::vector<gsnccl_field> descriptors_;
  uint64_t contents_ = 0;
};

// Refuses an operation that has no meaning for one of the fields that were read.
void check_types(const Call& call, int op);

// For dot products, whose `y` are the list's destinations, and for the values of a reduction. They
// set `call.on_device` and `call.gpu_reaches`, and `call.stream` is set already.
void read_factors(FieldList list, const char* x_name, int64_t entries, double* result,
                  const Communicator& comm, Call& call, std::vector<Factors>& pairs);
void read_values(double* values, const Communicator& comm, Call& call);

// Descriptors for the fields of an exchange in one array.
void describe_fields(const Call& call, int64_t entries, std::vector<gsnccl_field>& fields);

}  // namespace gsnccl
