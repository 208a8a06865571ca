// gsnccl for C++17: owners that move, exceptions, and fields that are deduced from arrays.
//
// Each member function makes the call of gsnccl.h that has its name, so that header has the rules.
// For anything else, get() gives the C handle and check() turns a status into an exception.
#ifndef GSNCCL_HPP
#define GSNCCL_HPP

#include <array>
#include <complex>
#include <cstdio>
#include <exception>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "gsnccl.h"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
struct __half;
struct __nv_bfloat16;
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace gsnccl {
// Keeps these names apart from the library's own, and from those of other versions of this header.
inline namespace v1 {

// ---- Errors ----

class Error : public std::runtime_error {
 public:
  Error(int status, const std::string& message) : std::runtime_error(message), status_(status) {}

  gsnccl_status status() const noexcept { return static_cast<gsnccl_status>(status_); }

 private:
  int status_;
};

inline void check(int status) {
  if (status != GSNCCL_SUCCESS) throw Error(status, gsnccl_last_error());
}

namespace detail {

inline void require(bool holds, const char* message) {
  if (!holds) throw Error(GSNCCL_ERROR_ARGUMENT, message);
}

// Makes a call that ends with a struct and its size.
template <class T, class Function, class... Arguments>
T query(Function function, Arguments... arguments) {
  T result{};
  check(function(arguments..., &result, sizeof result));
  return result;
}

// Makes a call that ends with a place for its result.
template <class T, class Function, class... Arguments>
T fetch(Function function, Arguments... arguments) {
  T result{};
  check(function(arguments..., &result));
  return result;
}

template <class T>
T* address(T* pointer) {
  return pointer;
}

// Thrust wraps its device pointers.
template <class Pointer>
auto address(const Pointer& pointer) -> decltype(pointer.get()) {
  return pointer.get();
}

template <class Range, class = decltype(std::size(std::declval<Range&>()))>
using Element = std::remove_pointer_t<decltype(address(std::data(std::declval<Range&>())))>;

template <class View, class = decltype(std::declval<View&>().extent(0))>
using ViewElement = std::remove_pointer_t<decltype(address(std::declval<View&>().data_handle()))>;

// CUDA's 16-bit floats are known by name, so that this header needs none of CUDA's.
template <class T>
constexpr gsnccl_type type_of() {
  if (std::is_same_v<T, __half>) return GSNCCL_F16;
  if (std::is_same_v<T, __nv_bfloat16>) return GSNCCL_BF16;
  static_assert(std::is_trivially_copyable_v<T>, "an exchange moves bytes");
  if (std::is_same_v<T, float>) return GSNCCL_F32;
  if (std::is_same_v<T, double>) return GSNCCL_F64;
  if (std::is_integral_v<T> && std::is_signed_v<T> && sizeof(T) == 4) return GSNCCL_I32;
  if (std::is_integral_v<T> && std::is_signed_v<T> && sizeof(T) == 8) return GSNCCL_I64;
  if (std::is_same_v<T, unsigned char>) return GSNCCL_U8;
  if (std::is_unsigned_v<T> && sizeof(T) == 4) return GSNCCL_U32;
  if (std::is_unsigned_v<T> && sizeof(T) == 8) return GSNCCL_U64;
  if (std::is_same_v<T, std::complex<float>>) return GSNCCL_COMPLEX_F32;
  if (std::is_same_v<T, std::complex<double>>) return GSNCCL_COMPLEX_F64;
  return GSNCCL_BYTES;
}

// An entry that is itself an array has interleaved components.
template <class T>
struct Entry {
  using Value = T;
};
template <class T, size_t N>
struct Entry<T[N]> : Entry<T> {};
template <class T, size_t N>
struct Entry<std::array<T, N>> : Entry<T> {};

}  // namespace detail

// ---- Arguments. These borrow memory, as std::span does. ----

inline gsnccl_comm_config comm_config() {
  return detail::query<gsnccl_comm_config>(gsnccl_comm_config_init);
}

inline gsnccl_plan_config plan_config() {
  return detail::query<gsnccl_plan_config>(gsnccl_plan_config_init);
}

inline gsnccl_box box() { return detail::query<gsnccl_box>(gsnccl_box_init); }

inline gsnccl_block block(const gsnccl_box& box, int ranks, int rank) {
  return detail::query<gsnccl_block>(gsnccl_box_query, &box, ranks, rank);
}

// Ids, ranks or indices in host memory: a contiguous range, or values in braces.
template <class T>
class List {
 public:
  List() = default;
  List(const T* data, int64_t size) : data_(data), size_(size) {}
  List(std::initializer_list<T> values) : List(values.begin(), std::size(values)) {}
  template <class Range,
            class = std::enable_if_t<std::is_same_v<const detail::Element<const Range>, const T>>>
  List(const Range& range) : List(std::data(range), std::size(range)) {}

  const T* data() const { return data_; }
  int64_t size() const { return size_; }

 private:
  const T* data_ = nullptr;
  int64_t size_ = 0;
};

// A gsnccl_field of the gsnccl_type that T stands for. Any other type, bool among them, is
// GSNCCL_BYTES. A field that an exchange writes needs a T that is not const.
template <bool kWritten>
struct BasicField : gsnccl_field {
  BasicField(const gsnccl_field& field) : gsnccl_field(field) {}

  // A T such as std::array<double, 3> has interleaved components.
  template <class T>
  BasicField(T* first, int64_t entries) : gsnccl_field{} {
    static_assert(!kWritten || !std::is_const_v<T>, "an exchange writes to this field");
    using Value = typename detail::Entry<std::remove_const_t<T>>::Value;
    data = const_cast<std::remove_const_t<T>*>(first);
    count = entries;
    type = detail::type_of<Value>();
    element_size = sizeof(Value);
    entry_stride = components = sizeof(T) / element_size;
    component_stride = 1;
  }

  // A contiguous range, such as a vector, a span or Thrust's device_vector.
  template <class Range, class = std::enable_if_t<std::is_object_v<detail::Element<Range>>>>
  BasicField(Range&& range) : BasicField(detail::address(std::data(range)), std::size(range)) {}

  // A strided view like std::mdspan, of entries or of entries x components.
  template <class View, class T = detail::ViewElement<const View>>
  BasicField(const View& view) : BasicField(detail::address(view.data_handle()), view.extent(0)) {
    constexpr auto kRank = View::rank();
    static_assert(kRank == 1 || kRank == 2, "a view has entries, or entries x components");
    static_assert(kRank == 1 || sizeof(T) == sizeof(typename detail::Entry<T>::Value),
                  "components come from the view or from its elements, not from both");
    // To the library, a stride of 0 and no components stand for its defaults.
    const auto stride = [&](int axis) -> int64_t {
      if (view.extent(axis) <= 1) return 1;
      detail::require(view.stride(axis) > 0, "a view's strides must be positive");
      return view.stride(axis);
    };
    entry_stride *= stride(0);
    if constexpr (kRank == 2) {
      detail::require(view.extent(1) > 0 && static_cast<int64_t>(view.extent(1)) <= INT32_MAX,
                      "a view's second extent must be a positive number of components");
      components = static_cast<int32_t>(view.extent(1));
      component_stride = count > 0 ? stride(1) : 1;
    }
  }
};

using Field = BasicField<true>;
using ConstField = BasicField<false>;

// The fields of one call: whatever makes one field, several in braces, or a range of descriptors.
template <bool kWritten>
class BasicFields {
  using One = BasicField<kWritten>;
  static_assert(sizeof(One) == sizeof(gsnccl_field));

  template <class Range>
  static auto holds_descriptors(int)
      -> std::is_base_of<gsnccl_field, std::remove_const_t<detail::Element<Range>>>;
  template <class Range>
  static std::false_type holds_descriptors(...);

 public:
  BasicFields(std::initializer_list<One> fields) { borrow(fields); }

  template <class Given, class = std::enable_if_t<std::is_constructible_v<One, Given>>>
  BasicFields(Given&& given) {
    if constexpr (decltype(holds_descriptors<Given>(0))::value) {
      borrow(given);
    } else {
      only_ = One(std::forward<Given>(given));
    }
  }

  const gsnccl_field* data() const { return many_ != nullptr ? many_ : &only_; }
  int size() const { return size_; }

 private:
  template <class Range>
  void borrow(const Range& fields) {
    static_assert(!kWritten || !std::is_same_v<detail::Element<const Range>, const ConstField>,
                  "an exchange writes to these fields");
    many_ = std::data(fields);
    size_ = static_cast<int>(std::size(fields));
  }

  gsnccl_field only_{};
  const gsnccl_field* many_ = nullptr;
  int size_ = 1;
};

using Fields = BasicFields<true>;
using ConstFields = BasicFields<false>;

// ---- Owners ----

namespace detail {

// A destructor cannot throw. The error handler has heard of all failures but this one.
inline void report(int status) noexcept {
  if (status == GSNCCL_ERROR_BUSY) (void)std::fprintf(stderr, "gsnccl: %s\n", gsnccl_last_error());
}

// What a Comm and its plans share, so that they may be destroyed in any order.
struct SharedComm {
  SharedComm() = default;
  SharedComm(const SharedComm&) = delete;
  SharedComm& operator=(const SharedComm&) = delete;

  // An exception may have met this rank alone, and then the others will not come to a free.
  ~SharedComm() {
    if (handle == nullptr || borrowed) return;
    gsnccl_comm_info info{};
    gsnccl_comm_query(handle, &info, sizeof info);
    if (info.ranks > 1 && std::uncaught_exceptions() > exceptions) gsnccl_comm_abort(handle);
    report(gsnccl_comm_free(handle));
  }

  gsnccl_comm* handle = nullptr;
  bool borrowed = false;
  int exceptions = std::uncaught_exceptions();
};

struct FreePlan {
  // Nobody can finish an exchange that is still in flight, so the communicator is given up.
  void operator()(gsnccl_plan* plan) const noexcept {
    int status = gsnccl_free(plan);
    if (status == GSNCCL_ERROR_BUSY && comm) {
      gsnccl_comm_abort(comm->handle);
      status = gsnccl_free(plan);
    }
    report(status);
  }

  std::shared_ptr<SharedComm> comm;
};

struct FreeHalo {
  void operator()(gsnccl_halo* halo) const noexcept { report(gsnccl_halo_free(halo)); }

  std::shared_ptr<SharedComm> comm;
};

}  // namespace detail

// Plan::halo makes one.
class Halo {
 public:
  Halo() = default;

  gsnccl_halo* get() const { return halo_.get(); }

  void give(const ConstFields& fields, void* stream = nullptr) const {
    check(gsnccl_halo_give(get(), fields.data(), fields.size(), stream));
  }
  [[nodiscard]] gsnccl_view step(void* stream = nullptr) const {
    gsnccl_view view;
    check(gsnccl_halo_step(get(), &view, sizeof view, stream));
    return view;
  }
  void take(const Fields& fields, void* stream = nullptr) const {
    check(gsnccl_halo_take(get(), fields.data(), fields.size(), stream));
  }

 private:
  friend class Plan;

  std::unique_ptr<gsnccl_halo, detail::FreeHalo> halo_;
};

class Plan {
 public:
  Plan() = default;
  // Takes over a plan that a C call has made.
  explicit Plan(gsnccl_plan* plan) : plan_(plan) {}

  gsnccl_plan* get() const { return plan_.get(); }

  // Frees now, as the destructor would, but throws if the plan is busy.
  void close() {
    if (plan_) check(gsnccl_free(get()));
    std::ignore = plan_.release();
    plan_.get_deleter().comm.reset();
  }

  void set_signs(List<int8_t> signs) const {
    check(gsnccl_set_signs(get(), signs.size(), signs.data()));
  }

  void apply(const Fields& fields, int op, void* stream = nullptr) const {
    check(gsnccl_apply(get(), fields.data(), fields.size(), op, stream));
  }
  void nbsend(const Fields& fields, int op, int tag = 0, void* deps = nullptr,
              void* stream = nullptr) const {
    check(gsnccl_nbsend(get(), fields.data(), fields.size(), op, tag, deps, stream));
  }
  void nbrecv(int tag = 0) const { check(gsnccl_nbrecv(get(), tag)); }
  void nbwait(int op, int tag = 0, void* stream = nullptr) const {
    check(gsnccl_nbwait(get(), op, tag, stream));
  }
  bool test(int tag = 0, void* stream = nullptr) const {
    return detail::fetch<int>(gsnccl_test, get(), tag, stream) != 0;
  }
  void reserve(int64_t entry_bytes, int tag = GSNCCL_TAG_APPLY) const {
    check(gsnccl_reserve(get(), entry_bytes, tag));
  }

  void transfer(const ConstFields& from, const Fields& to, int op, void* stream = nullptr) const {
    check(gsnccl_transfer(get(), from.data(), to.data(), pairs(from, to), op, stream));
  }
  void nbtransfer(const ConstFields& from, const Fields& to, int op, int tag = 0,
                  void* deps = nullptr, void* stream = nullptr) const {
    check(gsnccl_nbtransfer(get(), from.data(), to.data(), pairs(from, to), op, tag, deps, stream));
  }

  // gsnccl_assemble, and then its query.
  gsnccl_assembled_info assemble() const {
    check(gsnccl_assemble(get()));
    return detail::query<gsnccl_assembled_info>(gsnccl_assembled_query, get());
  }
  void gather(const ConstFields& from, const Fields& to, int op, void* stream = nullptr) const {
    check(gsnccl_gather(get(), from.data(), to.data(), pairs(from, to), op, stream));
  }
  void scatter(const ConstFields& from, const Fields& to, int op, void* stream = nullptr) const {
    check(gsnccl_scatter(get(), from.data(), to.data(), pairs(from, to), op, stream));
  }
  void nbgather(const ConstFields& from, const Fields& to, int op, int tag = 0,
                void* deps = nullptr, void* stream = nullptr) const {
    check(gsnccl_nbgather(get(), from.data(), to.data(), pairs(from, to), op, tag, deps, stream));
  }
  void nbscatter(const ConstFields& from, const Fields& to, int op, int tag = 0,
                 void* deps = nullptr, void* stream = nullptr) const {
    check(gsnccl_nbscatter(get(), from.data(), to.data(), pairs(from, to), op, tag, deps, stream));
  }

  // `result` has a value for each pair, and lies where the fields do.
  void dot(const ConstFields& x, const ConstFields& y, double* result,
           void* stream = nullptr) const {
    check(gsnccl_dot(get(), x.data(), y.data(), factors(x.size(), y), result, stream));
  }
  void apply_dot(const Fields& fields, const ConstFields& y, int op, double* result,
                 void* stream = nullptr) const {
    check(gsnccl_apply_dot(get(), fields.data(), y.data(), factors(fields.size(), y), op, result,
                           stream));
  }
  void nbwait_dot(const ConstFields& y, int op, double* result, int tag = 0,
                  void* stream = nullptr) const {
    check(gsnccl_nbwait_dot(get(), y.data(), y.size(), op, tag, result, stream));
  }
  void allreduce(double* values, int count, int op, void* stream = nullptr) const {
    check(gsnccl_allreduce(get(), values, count, op, stream));
  }

  // gsnccl_init_subset and gsnccl_init_assembled.
  Plan plan_subset(List<int32_t> entries, const gsnccl_plan_config& config = plan_config()) const {
    return {comm(), gsnccl_init_subset, get(), entries.size(), entries.data(), &config};
  }
  Plan plan_assembled(const gsnccl_plan_config& config = plan_config()) const {
    return {comm(), gsnccl_init_assembled, get(), &config};
  }

  // gsnccl_halo_create.
  Halo halo(const ConstFields& fields) const {
    Halo made;
    made.halo_ = {detail::fetch<gsnccl_halo*>(gsnccl_halo_create, get(), fields.data(),
                                              fields.size(), GSNCCL_VIEW_VERSION),
                  {comm()}};
    return made;
  }

  gsnccl_plan_info info() const {
    return detail::query<gsnccl_plan_info>(gsnccl_plan_query, get());
  }
  gsnccl_peer_info peer(int32_t number) const {
    return detail::query<gsnccl_peer_info>(gsnccl_plan_peer, get(), number);
  }
  std::vector<uint8_t> shared() const { return per_entry(gsnccl_plan_shared); }
  std::vector<int64_t> multiplicity() const { return per_entry(gsnccl_plan_multiplicity); }
  std::vector<int32_t> owner() const { return per_entry(gsnccl_plan_owner); }
  std::vector<uint8_t> primary() const { return per_entry(gsnccl_plan_primary); }
  std::vector<int32_t> assembled_index() const { return per_entry(gsnccl_assembled_index); }

 private:
  friend class Comm;

  template <class Init, class... Arguments>
  Plan(const std::shared_ptr<detail::SharedComm>& comm, Init init, Arguments... arguments)
      : plan_(detail::fetch<gsnccl_plan*>(init, arguments...), {comm}) {}

  const std::shared_ptr<detail::SharedComm>& comm() const { return plan_.get_deleter().comm; }

  static int pairs(const ConstFields& from, const Fields& to) {
    detail::require(from.size() == to.size(), "from and to differ in their number of fields");
    return to.size();
  }

  static int factors(int count, const ConstFields& y) {
    detail::require(count == y.size(), "the two sides of a dot product differ in their fields");
    return count;
  }

  template <class T>
  std::vector<T> per_entry(int (*fill)(const gsnccl_plan*, T*)) const {
    std::vector<T> values(info().count);
    check(fill(get(), values.data()));
    return values;
  }

  std::unique_ptr<gsnccl_plan, detail::FreePlan> plan_;
};

// The communicator is freed, which is collective, when this and all its plans are gone. If an
// exception destroys them, it is aborted first, so that the rank waits for no other.
class Comm {
 public:
  // One rank, no MPI.
  explicit Comm(const gsnccl_comm_config& config = comm_config()) {
    check(gsnccl_comm_create_self(&config, &shared_->handle));
  }
  explicit Comm(const gsnccl_messaging& messaging,
                const gsnccl_comm_config& config = comm_config()) {
    check(gsnccl_comm_create(&messaging, &config, &shared_->handle));
  }
  // From an MPI_Comm, in a file that includes gsnccl_mpi.h too.
  template <class Mpi, class = decltype(gsnccl_comm_create_mpi(std::declval<Mpi>(), nullptr,
                                                               std::declval<gsnccl_comm**>()))>
  explicit Comm(Mpi mpi, const gsnccl_comm_config& config = comm_config()) {
    check(gsnccl_comm_create_mpi(mpi, &config, &shared_->handle));
  }
  Comm(Comm&&) = default;
  Comm& operator=(Comm&&) = default;

  // For a communicator that something else frees, such as a mesh or a process grid.
  static Comm borrow(gsnccl_comm* comm) { return Comm(Borrowed{comm}); }

  gsnccl_comm* get() const { return shared_ ? shared_->handle : nullptr; }

  // Frees now, and throws what gsnccl_comm_free returns. Only a busy communicator stays.
  void close() {
    const int status =
        get() == nullptr || shared_->borrowed ? GSNCCL_SUCCESS : gsnccl_comm_free(get());
    if (status != GSNCCL_ERROR_BUSY && shared_) {
      if (!shared_->borrowed) shared_->handle = nullptr;
      shared_.reset();
    }
    check(status);
  }

  gsnccl_status status() const { return static_cast<gsnccl_status>(gsnccl_comm_status(get())); }
  void abort() const { check(gsnccl_comm_abort(get())); }
  gsnccl_comm_info info() const {
    return detail::query<gsnccl_comm_info>(gsnccl_comm_query, get());
  }

  // gsnccl_init, gsnccl_init_ids, and so on.
  Plan plan_lists(int64_t count, const gsnccl_lists& send, const gsnccl_lists& recv,
                  const gsnccl_plan_config& config = plan_config()) const {
    return {shared_, gsnccl_init, get(), count, &send, &recv, &config};
  }
  Plan plan_ids(List<int64_t> ids, const gsnccl_plan_config& config = plan_config()) const {
    return {shared_, gsnccl_init_ids, get(), ids.size(), ids.data(), &config};
  }
  // With no owners on any rank, the library picks them.
  Plan plan_ghosts(List<int64_t> ids, List<int32_t> owners = {},
                   const gsnccl_plan_config& config = plan_config()) const {
    if (owners.size() == 0) {
      return {shared_, gsnccl_init_ghosts, get(), ids.size(), ids.data(), nullptr, &config};
    }
    return of_pairs(ids, owners, "ids and owners differ in length", [&](int64_t count) -> Plan {
      return {shared_, gsnccl_init_ghosts, get(), count, ids.data(), owners.data(), &config};
    });
  }
  Plan plan_forest(int64_t roots, List<int32_t> rank, List<int32_t> index,
                   const gsnccl_plan_config& config = plan_config()) const {
    return of_pairs(rank, index, "rank and index differ in length", [&](int64_t leaves) -> Plan {
      return {shared_, gsnccl_init_forest, get(),        roots,
              leaves,  rank.data(),        index.data(), &config};
    });
  }
  Plan plan_box(const gsnccl_box& box, const gsnccl_plan_config& config = plan_config()) const {
    return {shared_, gsnccl_init_box, get(), &box, &config};
  }

 private:
  struct Borrowed {
    gsnccl_comm* comm;
  };
  explicit Comm(Borrowed given) {
    shared_->handle = given.comm;
    shared_->borrowed = true;
  }

  // Lists of unequal length still make the collective call, with a count that all ranks refuse.
  template <class A, class B, class Make>
  static Plan of_pairs(List<A> a, List<B> b, const char* unequal, const Make& make) {
    try {
      return make(a.size() == b.size() ? a.size() : -1);
    } catch (const Error&) {
      detail::require(a.size() == b.size(), unequal);
      throw;
    }
  }

  std::shared_ptr<detail::SharedComm> shared_ = std::make_shared<detail::SharedComm>();
};

// A device mesh. It must outlive the plans of its ranks.
class Mesh {
 public:
  // The ranks take the visible GPUs in turn.
  explicit Mesh(int ranks = 0, const gsnccl_comm_config& config = comm_config())
      : mesh_(detail::fetch<gsnccl_mesh*>(gsnccl_mesh_create, ranks, nullptr, &config)) {}
  explicit Mesh(List<int32_t> devices, const gsnccl_comm_config& config = comm_config())
      : mesh_(detail::fetch<gsnccl_mesh*>(gsnccl_mesh_create, static_cast<int32_t>(devices.size()),
                                          devices.data(), &config)) {}

  gsnccl_mesh* get() const { return mesh_.get(); }
  int size() const { return detail::fetch<int32_t>(gsnccl_mesh_size, get()); }
  gsnccl_mesh_info info(int rank) const {
    return detail::query<gsnccl_mesh_info>(gsnccl_mesh_query, get(), rank);
  }

  // Calls work(rank, comm) for all ranks side by side. The first to throw makes this throw an
  // Error with its message.
  template <class Work>
  void run(Work work) const {
    const auto on_rank = [](void* context, int32_t rank, gsnccl_comm* handle) noexcept -> int {
      try {
        Comm comm = Comm::borrow(handle);
        (*static_cast<Work*>(context))(rank, comm);
        return GSNCCL_SUCCESS;
      } catch (const Error& error) {
        return gsnccl_report(error.status(), error.what());
      } catch (const std::exception& error) {
        return gsnccl_report(GSNCCL_ERROR_ABORTED, error.what());
      }
    };
    check(gsnccl_mesh_run(get(), on_rank, &work));
  }

 private:
  struct Free {
    void operator()(gsnccl_mesh* mesh) const noexcept { detail::report(gsnccl_mesh_free(mesh)); }
  };
  std::unique_ptr<gsnccl_mesh, Free> mesh_;
};

}  // namespace v1
}  // namespace gsnccl

#endif
