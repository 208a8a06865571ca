#include "exchange/fields.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "exchange/aliasing.hpp"

namespace gsnccl {
namespace {

// Far beyond any address space, and low enough that sums of extents cannot overflow.
constexpr int64_t kLargestExtent = int64_t{1} << 57;

// Prints as the argument's name.
struct Name {
  const char* array;
  int index;
  friend std::ostream& operator<<(std::ostream& out, Name name) {
    return out << name.array << "[" << name.index << "]";
  }
};

// The caller's descriptors in the order of a Call's fields, with the entries that each must have.
class Descriptors {
 public:
  Descriptors(const FieldList& list, const Schedule& schedule, Direction direction)
      : list_(list),
        in_place_(!schedule.has_two_arrays(direction)),
        read_(schedule.entries_read(direction)),
        written_(schedule.entries_written(direction)) {}

  bool in_place() const { return in_place_; }
  int size() const { return in_place() ? list_.count : 2 * list_.count; }
  const gsnccl_field& operator[](int f) const {
    return f < list_.count ? list_.fields[f] : list_.destinations[f - list_.count];
  }
  Name name(int f) const {
    return f < list_.count ? Name{in_place() ? "fields" : "from", f} : Name{"to", f - list_.count};
  }
  int64_t entries(int f) const { return f < list_.count ? read_ : written_; }

 private:
  const FieldList& list_;
  bool in_place_;
  int64_t read_, written_;
};

int64_t components_of(const gsnccl_field& given) { return std::max(given.components, 1); }

int plain_type(const gsnccl_field& given) { return given.type & ~GSNCCL_WITH_SIGNS; }

const char* name_of(Type type) {
  return kTypeNames[std::ranges::find(kTypes, type) - kTypes.begin()];
}

Type type_of(const gsnccl_field& given, Name name) {
  require(plain_type(given) >= 1 && plain_type(given) <= std::ssize(kTypes), name, ".type is ",
          given.type, ", which is no gsnccl_type");
  return kTypes[plain_type(given) - 1];
}

void check_meaning(Type type, int op, Name name) {
  if (const char* reason = obstacle(type, op)) {
    fail(GSNCCL_ERROR_ARGUMENT, name, ".type is ", name_of(type), ", which ", reason,
         ", but op is ", operation_name(op));
  }
}

uint32_t element_size(const gsnccl_field& given, Name name) {
  const Type type = type_of(given, name);
  const int size = type.field_bytes;
  if (size == 0) {
    require(given.element_size > 0, name, ".element_size is ", given.element_size,
            ", but GSNCCL_BYTES needs the size of an element");
    return given.element_size;
  }
  require(given.element_size == 0 || given.element_size == size, name, ".element_size is ",
          given.element_size, ", but its type has ", size, " bytes");
  return size;
}

inline void check_pointer(const gsnccl_field& given, Type type, Name name) {
  const int alignment = std::clamp<int>(type.field_bytes, 1, type.word_bytes);  // a power of two
  require((reinterpret_cast<uintptr_t>(given.data) & (alignment - 1)) == 0, name, ".data is ",
          given.data, ", which is not aligned to its type's ", alignment, " bytes");
  require(given.data != nullptr || given.count == 0, name, ".data is NULL, but its count is ",
          given.count);
}

Field read_field(const gsnccl_field& given, Name name, int64_t entries, int op) {
  for (int r = 0; r < std::ssize(given.reserved); ++r) {
    require(given.reserved[r] == 0, name, ".reserved[", r, "] is ", given.reserved[r],
            ": start from a zeroed struct");
  }
  const uint32_t size = element_size(given, name);
  check_meaning(type_of(given, name), op, name);
  require(given.count >= entries, name, ".count is ", given.count, ", but the plan has ", entries,
          " entries for it");
  check_pointer(given, type_of(given, name), name);
  require(given.components >= 0, name, ".components is ", given.components);
  require(given.memory >= GSNCCL_MEMORY_AUTO && given.memory <= GSNCCL_MEMORY_DEVICE, name,
          ".memory is ", given.memory, ", which is no gsnccl_memory");

  require(given.entry_stride >= 0 && given.entry_stride <= UINT32_MAX / size, name,
          ".entry_stride is ", given.entry_stride, ", but entries lie 1 element to 4 GiB apart");
  const int64_t components = components_of(given);
  require(components == 1 || given.entry_stride <= 1 || given.component_stride != 0, name,
          ".entry_stride is ", given.entry_stride, ", so its components need a component_stride ",
          "too: 1 if they are interleaved");
  const int64_t component_stride = given.component_stride != 0 ? given.component_stride
                                   : components > 1            ? given.count
                                                               : 1;
  require(component_stride >= 0 && component_stride <= kLargestExtent / size / components, name,
          ".component_stride is ", component_stride, ", which is negative or beyond any memory");
  const auto entry_stride = static_cast<uint32_t>(std::max<int64_t>(given.entry_stride, 1) * size);
  require(entries * entry_stride <= kLargestExtent, name, ".entry_stride is ", given.entry_stride,
          ", which is beyond any memory");
  return {.data = static_cast<char*>(given.data),
          .component_stride = component_stride * size,
          .entry_stride = entry_stride,
          .first_lane = kNoLane,
          .record_offset = 0,
          .type = type_of(given, name),
          .element_size = size,
          .has_signs = (given.type & GSNCCL_WITH_SIGNS) != 0};
}

void check_signs(const Field& field, Name name, int64_t entries, std::optional<int64_t> signs) {
  require(is_floating(field.type.fold), name, ".type is ", name_of(field.type),
          " with GSNCCL_WITH_SIGNS, which is for floating types");
  require(signs.has_value(), name, ".type has GSNCCL_WITH_SIGNS, but gsnccl_set_signs comes first");
  require(signs >= entries, name, " has ", entries, " entries, but the plan has ",
          signs.value_or(0), " signs");
}

bool is_on_device(const gsnccl_field& given, Name name, const Residence& found,
                  const Communicator& comm, Call& call) {
  const bool is_devices =
      found.space == Space::kDevice || (found.space == Space::kManaged && comm.device() >= 0);
  if (given.memory == GSNCCL_MEMORY_HOST || (given.memory == GSNCCL_MEMORY_AUTO && !is_devices)) {
    require(found.space != Space::kDevice, name, ".memory is GSNCCL_MEMORY_HOST, but ", given.data,
            " is device memory");
    call.gpu_reaches = call.gpu_reaches || found.space != Space::kPageable;
    return false;
  }
  require(comm.device() >= 0, name, ".memory is the device's, but the communicator serves host ",
          "memory only: ", comm.host_only_reason());
  require(found.space != Space::kPageable, name, ".memory is GSNCCL_MEMORY_DEVICE, but ",
          given.data, " is host memory");
  require(found.space != Space::kDevice || found.device == comm.device(), name,
          ".data is on device ", found.device, ", but the communicator's is ", comm.device());
  return true;
}

Footprint footprint_of(const Descriptors& given, int f, const Call& call) {
  return {call.fields[f], components_of(given[f]), given.entries(f)};
}

void check_apart(const Descriptors& given, int first, int end, const Call& call) {
  const auto footprint = [&](int f) { return footprint_of(given, f, call); };
  const auto start = [&](int f) { return reinterpret_cast<int64_t>(call.fields[f].data); };
  const auto stop = [&](int f) {
    const Footprint own = footprint(f);
    return start(f) + (own.components - 1) * own.field.component_stride +
           own.entries * own.field.entry_stride;
  };
  if (end - first == 2 && (stop(first) <= start(first + 1) || stop(first + 1) <= start(first)))
    return;
  // In address order, a field can overlap only those that start before its end.
  std::array<int, GSNCCL_MAX_FIELDS> room;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const std::span order = std::span(room).first(end - first);
  std::iota(order.begin(), order.end(), first);
  std::ranges::sort(order, {}, start);
  for (auto f = order.begin(); f != order.end(); ++f) {
    for (auto next = f + 1; next != order.end() && start(*next) < stop(*f); ++next) {
      require(!overlap(footprint(*f), footprint(*next)), given.name(std::max(*f, *next)),
              " overlaps ", given.name(std::min(*f, *next)));
    }
  }
}

void check_placement(const Descriptors& given, const Communicator& comm, Call& call) {
  call.on_device = call.gpu_reaches = false;
  // With no entries there is nothing to touch, wherever the pointers lead.
  int first = 0;
  while (first < given.size() && given.entries(first) == 0) ++first;
  int f = first;
  for (Residence found; f < given.size() && given.entries(f) > 0; ++f) {
    if (!found.is_everywhere) found = comm.inspect(given[f].data, call.stream);
    if (found.is_everywhere && given[f].memory != GSNCCL_MEMORY_DEVICE) continue;
    const bool on_device = is_on_device(given[f], given.name(f), found, comm, call);
    if (f == first) call.on_device = on_device;
    require(on_device == call.on_device, given.name(f), " is in ", on_device ? "device" : "host",
            " memory, but ", given.name(first), " is in ", on_device ? "host" : "device",
            " memory");
  }
  if (f - first > 1) check_apart(given, first, f, call);
}

// Joins a destination to its source.
void pair_up(const Descriptors& given, int from, int to, Call& call) {
  const auto require_equal = [&](const char* member, int64_t source, int64_t destination) {
    require(source == destination, given.name(to), member, " is ", destination, ", but ",
            given.name(from), member, " is ", source);
  };
  require_equal(".type", plain_type(given[from]), plain_type(given[to]));
  require_equal(".components", components_of(given[from]), components_of(given[to]));
  require_equal(".element_size", call.fields[from].element_size, call.fields[to].element_size);
  call.fields[from].destination = to - from;
}

// Whether the two describe one array, of which they may have different numbers of entries.
bool is_same_array(const gsnccl_field& a, const gsnccl_field& b) {
  const auto layout = [](const gsnccl_field& f) {
    const int64_t apart = f.component_stride != 0 ? f.component_stride : f.count;
    return std::tuple(f.type, f.type == GSNCCL_BYTES ? f.element_size : 0, components_of(f),
                      f.components > 1 ? apart : 0, std::max<int64_t>(f.entry_stride, 1));
  };
  return a.data == b.data && layout(a) == layout(b);
}

// An array that is not touched may lie anywhere, even where the other does.
bool is_onto_itself(const FieldList& list, const Schedule& schedule) {
  return std::ranges::min(schedule.transfer_counts) > 0 && list.fields != nullptr &&
         list.destinations != nullptr && list.count >= 1 && list.count <= GSNCCL_MAX_FIELDS / 2 &&
         std::equal(list.fields, list.fields + list.count, list.destinations, is_same_array);
}

Field read_factor(const gsnccl_field& given, Name name, int64_t entries,
                  std::optional<int64_t> signs) {
  Field field = read_field(given, name, entries, GSNCCL_COPY);
  require(is_floating(field.type.fold), name, ".type is ", name_of(field.type),
          ", but a dot product takes floating types");
  require(components_of(given) * field.element_size <= GSNCCL_MAX_ENTRY_BYTES, name,
          ".components is ", given.components, ", but an entry has up to ",
          int{GSNCCL_MAX_ENTRY_BYTES}, " bytes");
  if (field.has_signs) check_signs(field, name, entries, signs);
  field.first_lane = 0;
  return field;
}

// `memory` is a gsnccl_memory.
void place_doubles(double* values, const char* name, int memory, const Communicator& comm,
                   Call& call) {
  require(values != nullptr, name, " is NULL");
  require(reinterpret_cast<uintptr_t>(values) % sizeof(double) == 0, name, " is ", values,
          ", which is not aligned to a double's 8 bytes");
  const Residence found = comm.inspect(values, call.stream);
  const bool is_devices =
      found.space == Space::kDevice || (found.space == Space::kManaged && comm.device() >= 0);
  call.on_device = memory == GSNCCL_MEMORY_AUTO ? is_devices : memory == GSNCCL_MEMORY_DEVICE;
  call.gpu_reaches = call.gpu_reaches || found.space != Space::kPageable;
  require(found.space != (call.on_device ? Space::kPageable : Space::kDevice), name, " is in ",
          call.on_device ? "host" : "device", " memory, but the fields are in ",
          call.on_device ? "device" : "host", " memory");
  require(!call.on_device || comm.device() >= 0, name, " is for the device, but the communicator ",
          "serves host memory only: ", comm.host_only_reason());
  require(found.space != Space::kDevice || found.device == comm.device(), name, " is on device ",
          found.device, ", but the communicator's is ", comm.device());
}

bool differ_in_data_at_most(const gsnccl_field& a, const gsnccl_field& b) {
  static_assert(std::has_unique_object_representations_v<gsnccl_field>);
  constexpr size_t kRest = offsetof(gsnccl_field, count);
  return std::memcmp(reinterpret_cast<const char*>(&a) + kRest,
                     reinterpret_cast<const char*>(&b) + kRest, sizeof(a) - kRest) == 0;
}

}  // namespace

Direction direction_for(FieldList& list, const Schedule& schedule, Direction plain) {
  if (list.transfers) {
    require(schedule.flows[kTransfer] != nullptr, "plan is made from ids, so it has no transfers: ",
            "gsnccl_gather and gsnccl_scatter lead between its arrays");
    if (!is_onto_itself(list, schedule)) return as_transfer(plain);
    if (list.destinations[0].count > list.fields[0].count) list.fields = list.destinations;
    list.destinations = nullptr;
    list.transfers = false;
  }
  require(!schedule.needs_two_arrays,
          "plan is a forest that needs two arrays: on some rank, a root ",
          "with a leaf is also a leaf with a root. In one array, give owned entries the rank -1");
  return plain;
}

uint64_t read_fields(FieldList list, const Schedule& schedule, const Communicator& comm,
                     Call& call) {
  const Descriptors given(list, schedule, call.direction);
  const int most = given.in_place() ? GSNCCL_MAX_FIELDS : GSNCCL_MAX_FIELDS / 2;
  require(list.count >= 1 && list.count <= most, "nfields is ", list.count,
          ", but a call takes 1 to ", most, " fields");
  require(list.fields != nullptr, given.name(0).array, " is NULL");
  require(given.in_place() || list.destinations != nullptr, "to is NULL");
  call.fields.clear();
  call.lanes = call.record = 0;
  uint64_t contents = 0;
  for (int f = 0; f < given.size(); ++f) {
    Field& field =
        call.fields.emplace_back(read_field(given[f], given.name(f), given.entries(f), call.op));
    require(given.entries(f) == 0 || !overlaps_itself(footprint_of(given, f, call)), given.name(f),
            " overlaps itself: its component_stride is ", given[f].component_stride,
            " and its entry_stride is ", given[f].entry_stride);
    if (field.has_signs) check_signs(field, given.name(f), given.entries(f), list.signs);
    if (f >= list.count) {
      pair_up(given, f - list.count, f, call);
      continue;
    }
    field.first_lane = call.lanes;
    field.record_offset = call.record;
    const int64_t words = divide_up<int64_t>(field.element_size, field.type.word_bytes);
    const int64_t bytes = components_of(given[f]) * words * field.type.word_bytes;
    require(call.record + bytes <= GSNCCL_MAX_ENTRY_BYTES, given.name(f), ".components is ",
            given[f].components, ", which brings an entry to ", call.record + bytes,
            " bytes: the limit is ", int{GSNCCL_MAX_ENTRY_BYTES});
    call.record += bytes;
    call.lanes += bytes / field.type.word_bytes;
    if (f == 0 || field.type != call.fields[f - 1].type ||
        field.element_size != call.fields[f - 1].element_size) {
      const uint64_t kind = uint64_t{field.element_size} << 8 | plain_type(given[f]);
      contents = mix(contents + (uint64_t{field.first_lane} << 32 | kind));
    }
  }
  check_placement(given, comm, call);
  return mix(contents + call.lanes);
}

uint64_t FieldReader::read(const FieldList& list, const Schedule& schedule,
                           const Communicator& comm, Call& call) {
  const Descriptors given(list, schedule, call.direction);
  bool is_known = &schedule == schedule_ && call.op == op_ && call.direction == direction_ &&
                  list.count == count_ && list.fields != nullptr &&
                  (given.in_place() || list.destinations != nullptr);
  for (int f = 0; is_known && f < given.size(); ++f)
    is_known = differ_in_data_at_most(given[f], descriptors_[f]);
  if (is_known) [[likely]] {
    for (int f = 0; f < given.size(); ++f) {
      check_pointer(given[f], call.fields[f].type, given.name(f));
      call.fields[f].data = static_cast<char*>(given[f].data);
    }
    check_placement(given, comm, call);
    return contents_;
  }
  schedule_ = nullptr;
  contents_ = read_fields(list, schedule, comm, call);
  descriptors_.clear();
  for (int f = 0; f < given.size(); ++f) descriptors_.push_back(given[f]);
  schedule_ = &schedule;
  op_ = call.op;
  direction_ = call.direction;
  count_ = list.count;
  return contents_;
}

void check_types(const Call& call, int op) {
  const char* array = call.fields[0].destination == 0 ? "fields" : "from";
  for (int f = 0; f < std::ssize(call.fields); ++f)
    check_meaning(call.fields[f].type, op, {array, f});
}

void read_factors(FieldList list, const char* x_name, int64_t entries, double* result,
                  const Communicator& comm, Call& call, std::vector<Factors>& pairs) {
  require(list.count >= 1 && list.count <= GSNCCL_MAX_FIELDS, "npairs is ", list.count,
          ", but a call takes 1 to ", int{GSNCCL_MAX_FIELDS}, " pairs");
  require(list.fields != nullptr, x_name, " is NULL");
  require(list.destinations != nullptr, "y is NULL");
  pairs.clear();
  call.gpu_reaches = false;
  // With no entries, the pointers may lead anywhere.
  int memory = entries > 0 ? GSNCCL_MEMORY_AUTO : list.destinations[0].memory;
  const auto read = [&](const gsnccl_field& given, Name name) {
    const Field field = read_factor(given, name, entries, list.signs);
    if (entries == 0) return field;
    const bool on_device =
        is_on_device(given, name, comm.inspect(given.data, call.stream), comm, call);
    const int found = on_device ? GSNCCL_MEMORY_DEVICE : GSNCCL_MEMORY_HOST;
    require(memory == GSNCCL_MEMORY_AUTO || memory == found, name, " is in ",
            on_device ? "device" : "host", " memory, but ", x_name, "[0] is not");
    memory = found;
    return field;
  };
  for (int p = 0; p < list.count; ++p) {
    const gsnccl_field& x = list.fields[p];
    const gsnccl_field& y = list.destinations[p];
    const Name name{x_name, p};
    Factors& pair = pairs.emplace_back(Factors{read(x, name), read(y, {"y", p})});
    require(pair.x.type == pair.y.type, "y[", p, "].type is ", name_of(pair.y.type), ", but ", name,
            ".type is ", name_of(pair.x.type));
    require(components_of(x) == components_of(y), "y[", p, "].components is ", components_of(y),
            ", but ", name, ".components is ", components_of(x));
    pair.lanes = components_of(x) * (is_pair(pair.x.type.storage) ? 2 : 1);
  }
  place_doubles(result, "result", memory, comm, call);
}

void read_values(double* values, const Communicator& comm, Call& call) {
  call.gpu_reaches = false;
  place_doubles(values, "values", GSNCCL_MEMORY_AUTO, comm, call);
}

void describe_fields(const Call& call, int64_t entries, std::vector<gsnccl_field>& fields) {
  fields.clear();
  for (size_t f = 0; f < call.fields.size(); ++f) {
    const Field& field = call.fields[f];
    const uint32_t end = f + 1 < call.fields.size() ? call.fields[f + 1].first_lane : call.lanes;
    const auto type = static_cast<int>(std::ranges::find(kTypes, field.type) - kTypes.begin() + 1);
    const auto words = divide_up<uint32_t>(field.element_size, field.type.word_bytes);
    fields.push_back(
        {.data = field.data,
         .count = entries,
         .type = field.has_signs ? type | GSNCCL_WITH_SIGNS : type,
         .components = static_cast<int32_t>((end - field.first_lane) / words),
         .component_stride = std::max<int64_t>(field.component_stride / field.element_size, 1),
         .entry_stride = field.entry_stride / field.element_size,
         .memory = call.on_device ? GSNCCL_MEMORY_DEVICE : GSNCCL_MEMORY_HOST,
         .element_size = static_cast<int32_t>(field.element_size)});
  }
}

}  // namespace gsnccl
