#include "exchange/fields.hpp"

#include <algorithm>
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
  Descriptors(FieldList list, const Schedule& schedule, Direction direction)
      : list_(list), schedule_(schedule), direction_(direction) {}

  bool in_place() const { return !schedule_.has_two_arrays(direction_); }
  int size() const { return in_place() ? list_.count : 2 * list_.count; }
  const gsnccl_field& operator[](int f) const {
    return f < list_.count ? list_.fields[f] : list_.destinations[f - list_.count];
  }
  Name name(int f) const {
    return f < list_.count ? Name{in_place() ? "fields" : "from", f} : Name{"to", f - list_.count};
  }
  int64_t entries(int f) const {
    return f < list_.count ? schedule_.entries_read(direction_)
                           : schedule_.entries_written(direction_);
  }

 private:
  FieldList list_;
  const Schedule& schedule_;
  Direction direction_;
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
  const int alignment = std::min<int>(size, type.word_bytes);
  require(reinterpret_cast<uintptr_t>(given.data) % alignment == 0, name, ".data is ", given.data,
          ", which is not aligned to its type's ", alignment, " bytes");
  return size;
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
  require(given.data != nullptr || given.count == 0, name, ".data is NULL, but its count is ",
          given.count);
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

bool is_on_device(const gsnccl_field& given, Name name, const Communicator& comm, Call& call) {
  const Residence found = comm.inspect(given.data, call.stream);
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

void check_apart(const Descriptors& given, int first, int end, const Call& call) {
  const auto footprint = [&](int f) {
    return Footprint{call.fields[f], components_of(given[f]), given.entries(f)};
  };
  for (int f = first; f < end; ++f) {
    require(!overlaps_itself(footprint(f)), given.name(f),
            " overlaps itself: its component_stride is ", given[f].component_stride,
            " and its entry_stride is ", given[f].entry_stride);
  }
  // In address order, a field can overlap only those that start before its end.
  const auto start = [&](int f) { return reinterpret_cast<int64_t>(call.fields[f].data); };
  std::array<int, GSNCCL_MAX_FIELDS> room;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const std::span order = std::span(room).first(end - first);
  std::iota(order.begin(), order.end(), first);
  std::ranges::sort(order, {}, start);
  for (auto f = order.begin(); f != order.end(); ++f) {
    const Footprint own = footprint(*f);

    const int64_t own_end = start(*f) + (own.components - 1) * own.field.component_stride +
                            own.entries * own.field.entry_stride;
    for (auto next = f + 1; next != order.end() && start(*next) < own_end; ++next) {
      require(!overlap(own, footprint(*next)), given.name(std::max(*f, *next)), " overlaps ",
              given.name(std::min(*f, *next)));
    }
  }
}

void check_placement(const Descriptors& given, const Communicator& comm, Call& call) {
  // With no entries there is nothing to touch, wherever the pointers lead.
  int first = 0;
  while (first < given.size() && given.entries(first) == 0) ++first;
  int f = first;
  for (; f < given.size() && given.entries(f) > 0; ++f) {
    const bool on_device = is_on_device(given[f], given.name(f), comm, call);
    if (f == first) call.on_device = on_device;
    require(on_device == call.on_device, given.name(f), " is in ", on_device ? "device" : "host",
            " memory, but ", given.name(first), " is in ", on_device ? "host" : "device",
            " memory");
  }
  check_apart(given, first, f, call);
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
    return std::tuple(f.data, f.type, f.type == GSNCCL_BYTES ? f.element_size : 0, components_of(f),
                      f.components > 1 ? apart : 0, std::max<int64_t>(f.entry_stride, 1));
  };
  return layout(a) == layout(b);
}

// An array that is not touched may lie anywhere, even where the other does.
bool is_onto_itself(FieldList list, const Schedule& schedule) {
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
  call.on_device = call.gpu_reaches = false;
  uint64_t contents = 0;
  for (int f = 0; f < given.size(); ++f) {
    Field& field =
        call.fields.emplace_back(read_field(given[f], given.name(f), given.entries(f), call.op));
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
    const bool on_device = is_on_device(given, name, comm, call);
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
