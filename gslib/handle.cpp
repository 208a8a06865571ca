#include "handle.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "entry.hpp"

namespace gsnccl::gslib {
namespace {

static_assert(sizeof(long) == sizeof(int64_t));
constexpr std::array<int32_t, kDomains> kTypes{GSNCCL_F64, GSNCCL_F32, GSNCCL_I32, GSNCCL_I64,
                                               GSNCCL_I64};
constexpr std::array<int, kOperations> kOps{GSNCCL_ADD, GSNCCL_MUL, GSNCCL_MIN, GSNCCL_MAX,
                                            GSNCCL_MIN};

int op_of(const Call& call) {
  return kOps[call.operation] | (call.transposed ? GSNCCL_TRANSPOSE : 0);
}

// In place, because copying a struct that was just written stalls for longer than all else here.
void describe(gsnccl_field& field, void* data, int64_t count, int32_t type, size_t width) {
  if (width > GSNCCL_MAX_ENTRY_BYTES) refuse("vn is %zu, but an entry holds at most 1 MiB", width);
  field.data = data;
  field.count = count;
  field.type = type;
  field.components = static_cast<int32_t>(width);
  field.component_stride = 1;
  field.entry_stride = static_cast<int64_t>(width);
  field.memory = GSNCCL_MEMORY_HOST;
}

// gslib never touches the entries after that, so arrays may lack them.
int64_t up_to_last_id(std::span<const int64_t> ids) {
  while (!ids.empty() && ids.back() == 0) ids = ids.first(ids.size() - 1);
  return std::ssize(ids);
}

}  // namespace

struct Handle::Flight {
  Handle* handle = nullptr;  // null once it has ended
  std::vector<void*> arrays;
  Call call{};
  Leftovers leftovers;
  std::vector<int> tags;
};

Handle::Handle(std::span<const int64_t> ids, const Comm& comm)
    : count_(up_to_last_id(ids)), plan_(shared_comm(comm), count_, ids.data()), ids_(count_) {
  // One sum counts each id's unflagged entries in its upper half, and all of them in its lower.
  constexpr uint64_t kUnflagged = uint64_t{1} << 32;
  for (int64_t i = 0; i < count_; ++i) ids_[i] = ids[i] > 0 ? kUnflagged + 1 : 1;
  gsnccl_field counts{};
  describe(counts, ids_.data(), count_, GSNCCL_I64, 1);
  check(gsnccl_apply(plan_.get(), &counts, 1, GSNCCL_ADD | GSNCCL_SYMMETRIC, nullptr));
  for (uint32_t i = 0; i < count_; ++i) {
    const bool has_copies = ids_[i] % kUnflagged > 1;
    if (ids[i] > 0 && ids_[i] / kUnflagged > 1) cover(rivals_[0], i);
    if (has_copies) cover(rivals_[1], i);
    ids_[i] = has_copies || ids[i] < 0 ? ids[i] : 0;
    has_flags_ |= ids[i] < 0;
  }
}

Handle::~Handle() {
  if (std::ranges::count(tag_in_use_, true) > 0)
    refuse("the handle has an exchange in flight: gs_wait comes first");
}

const Groups& Handle::groups() {
  if (!groups_) groups_.emplace(std::exchange(ids_, {}));
  return *groups_;
}

// Calls send(fields, their number) as often as it takes to cover the call.
template <class Send>
void Handle::begin(const Call& call, Leftovers& leftovers, const Send& send) {
  if (call.domain >= kDomains) refuse("dom is %u, which is no gs_dom", unsigned{call.domain});
  if (call.operation >= kOperations)
    refuse("op is %u, which is no gs_op", unsigned{call.operation});
  if (call.width == 0 || call.arrays.empty()) return;
  if (count_ > 0 && std::ranges::find(call.arrays, nullptr) != call.arrays.end())
    refuse("an array is NULL, but the handle has entries");

  if (call.operation == kPrefix) {
    leftovers.prefixes = read_prefixes(call, groups(), count_);
    const size_t words = sizeof(Prefix) / sizeof(uint32_t) * call.arrays.size() * call.width;
    gsnccl_field field{};
    describe(field, leftovers.prefixes.data(), count_, GSNCCL_U32, words);
    return send(&field, 1);
  }
  if (call.is_floating_extreme() && has_nan(call, rivals_[call.transposed ? 1 : 0]))
    leftovers.patches = hide_nans(call, groups());
  for (auto rest = call.arrays; !rest.empty(); rest = rest.subspan(fields_.size())) {
    fields_.resize(std::min<size_t>(rest.size(), GSNCCL_MAX_FIELDS));
    for (size_t f = 0; f < fields_.size(); ++f)
      describe(fields_[f], rest[f], count_, kTypes[call.domain], call.width);
    send(fields_.data(), static_cast<int>(fields_.size()));
  }
}

inline void Handle::end(const Call& call, const Leftovers& leftovers) {
  if (!leftovers.prefixes.empty()) write_prefixes(call, groups(), leftovers.prefixes);
  if (!leftovers.patches.empty()) restore(call, leftovers.patches);
  if (!has_flags_) return;
  if (call.transposed) {
    fold_ghosts(call, groups());
  } else if (call.is_floating_extreme()) {
    bound_ghosts(call, groups());
  }
}

void Handle::apply(const Call& call) {
  Leftovers leftovers;
  begin(call, leftovers, [&](const gsnccl_field* fields, int nfields) {
    check(gsnccl_apply(plan_.get(), fields, nfields, op_of(call), nullptr));
  });
  end(call, leftovers);
}

int Handle::start(const Call& call) {
  auto& flights = lasting<std::vector<Flight>>();
  const auto number = std::ranges::find(flights, nullptr, &Flight::handle) - flights.begin();
  Flight& flight = number < std::ssize(flights) ? flights[number] : flights.emplace_back();
  flight.handle = this;
  flight.arrays.assign(call.arrays.begin(), call.arrays.end());
  flight.call = call;
  flight.tags.clear();
  begin(call, flight.leftovers, [&](const gsnccl_field* fields, int nfields) {
    const auto tag = static_cast<int>(std::ranges::find(tag_in_use_, false) - tag_in_use_.begin());
    if (tag == std::ssize(tag_in_use_)) tag_in_use_.emplace_back();
    tag_in_use_[tag] = true;
    flight.tags.push_back(tag);
    check(gsnccl_nbsend(plan_.get(), fields, nfields, op_of(call), tag, nullptr, nullptr));
  });
  return static_cast<int>(number);
}

void Handle::wait(int number) {
  auto& flights = lasting<std::vector<Flight>>();
  if (number < 0 || number >= std::ssize(flights))
    refuse("handle is %d, which no non-blocking call has returned", number);
  Flight& flight = flights[number];
  Handle* handle = std::exchange(flight.handle, nullptr);
  // gslib lets a second wait pass too. An exchange of nothing may have outlived its handle.
  if (handle == nullptr || flight.tags.empty()) return;
  for (const int tag : flight.tags) {
    check(gsnccl_nbwait(handle->plan_.get(), op_of(flight.call), tag, nullptr));
    handle->tag_in_use_[tag] = false;
  }
  flight.call.arrays = flight.arrays;
  handle->end(flight.call, std::exchange(flight.leftovers, {}));
}

std::vector<int> Handle::message_sizes() const {
  gsnccl_plan_info plan;
  check(gsnccl_plan_query(plan_.get(), &plan, sizeof plan));
  std::vector<int> sizes;
  for (int32_t p = 0; p < plan.peers; ++p) {
    gsnccl_peer_info peer;
    check(gsnccl_plan_peer(plan_.get(), p, &peer, sizeof peer));
    if (peer.received > 0) sizes.push_back(static_cast<int>(peer.received));
  }
  return sizes;
}

void check_ids(const int64_t* ids, int64_t count) {
  if (count < 0 || count > INT32_MAX)
    refuse("n is %lld, but a handle has 0 to %d entries", static_cast<long long>(count), INT32_MAX);
  if (ids == nullptr && count > 0) refuse("id is NULL, but n is not 0");
}

Handle* make_handle(const int64_t* ids, int64_t count, const Comm& comm, bool unique, int method) {
  constexpr int kLastMethod = 3;  // all give the same values, so we have no use for the choice
  if (method < 0 || method > kLastMethod) refuse("method is %d, which is no gs_method", method);
  check_ids(ids, count);
  if (!unique) return new Handle(std::span(ids, count), comm);
  std::vector<int64_t> flagged(ids, ids + count);
  make_unique(flagged, comm);
  return new Handle(flagged, comm);
}

}  // namespace gsnccl::gslib
