// gsnccl._native: the C interface, call by call. _native.pyi has the signatures, and the package's
// Python files have the interface that users see.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>
#include <gsnccl.hpp>

#include "fields.hpp"
#include "handles.hpp"
#include "mpi4py/load.hpp"
#include "sockets.hpp"

namespace binding {
namespace {

namespace nb = nanobind;
using gsnccl::check;
using gsnccl::detail::fetch;
using gsnccl::detail::query;

template <class T>
using Array = nb::ndarray<T, nb::c_contig, nb::device::cpu>;

// A call that ends with a struct and its size, in this thread's turn.
template <class T, class Handle, class Function, class... Arguments>
T ask(const Handle& handle, Function function, Arguments... arguments) {
  T result{};
  handle.call(function, arguments..., &result, sizeof result);
  return result;
}

// A message may quote a file's name or a variable, in any encoding.
nb::object text(const char* bytes) {
  return nb::steal(PyUnicode_DecodeUTF8(bytes, std::strlen(bytes), "replace"));
}

void raise_in_python(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const gsnccl::Error& error) {
    const nb::object type = nb::module_::import_("gsnccl._errors").attr("Error");
    const nb::object raised = type(text(error.what()), static_cast<int>(error.status()));
    PyErr_SetObject(type.ptr(), raised.ptr());
  }
}

// ---- Communicators ----

using CommConfig = std::tuple<int32_t, int32_t, double, int64_t, bool, int32_t, bool>;

template <class Create, class... Ranks>
Comm* make_comm(const CommConfig& given, Create create, Ranks... ranks) {
  gsnccl_comm_config config = gsnccl::comm_config();
  std::tie(config.device, config.transport, config.timeout, config.direct_domain,
           config.graphs_end_first, config.remote_transport, config.may_block) = given;
  gsnccl_comm* comm = nullptr;
  unlocked([&] { return create(ranks..., &config, &comm); });
  return new Comm(comm, std::make_shared<std::mutex>());
}

int create_and_own(gsnccl_messaging table, const gsnccl_comm_config* config, gsnccl_comm** comm) {
  const int status = gsnccl_comm_create(&table, config, comm);
  if (status != GSNCCL_SUCCESS) table.release(table.context);
  return status;
}

auto lending(int (*lend)(gsnccl_comm*, void**)) {
  return [lend](const Comm& self) {
    void* handle = nullptr;
    self.call(lend, &handle);
    return reinterpret_cast<uintptr_t>(handle);
  };
}

void bind_communicators(nb::module_& module, nb::class_<Comm>& comm) {
  module.def("comm_self",
             [](const CommConfig& config) { return make_comm(config, gsnccl_comm_create_self); });
  module.def("comm_mpi", [](const CommConfig& config, nb::handle mpi) {
    return make_comm(config, gsnccl_comm_create_mpi, load_mpi(mpi));
  });
  module.def("comm_sockets", [](const CommConfig& config, int rank, int listener,
                                std::vector<Address> addresses) {
    return make_comm(config, create_and_own, socket_table(rank, listener, std::move(addresses)));
  });
  comm.def("free", [](Comm& self) { self.free(gsnccl_comm_free); });
  comm.def("nccl", lending(gsnccl_comm_nccl));
  comm.def("stream", lending(gsnccl_comm_stream));
  comm.def("event", lending(gsnccl_comm_event));
  comm.def("cublas", lending(gsnccl_comm_cublas));
  comm.def("freed", &Comm::freed);
  comm.def("check", [](const Comm& self) { check(gsnccl_comm_status(self.get())); });
  comm.def("abort", [](const Comm& self) { check(gsnccl_comm_abort(self.get())); });
  comm.def("info", [](const Comm& self) {
    const auto info = ask<gsnccl_comm_info>(self, gsnccl_comm_query);
    return nb::make_tuple(info.rank, info.ranks, info.device, info.uses_nccl != 0,
                          info.setup_messages, info.setup_bytes, info.pool_bytes,
                          text(info.host_only_reason), info.plans);
  });
}

// ---- Plans ----

using Switches = std::tuple<bool, bool>;

gsnccl_plan_config config_with(Switches switches) {
  gsnccl_plan_config config = gsnccl::plan_config();
  std::tie(config.any_partition, config.host_only) = switches;
  return config;
}

template <class Parent, class Init, class... Arguments>
Plan* make_plan(const Parent& parent, const gsnccl_plan_config& config, Init init,
                Arguments... arguments) {
  gsnccl_plan* plan = nullptr;
  parent.call(init, arguments..., &config, &plan);
  return new Plan(plan, parent.turn());
}

using Lists = std::tuple<Array<const int32_t>, Array<const int64_t>, Array<const int32_t>>;

gsnccl_lists lists_of(const Lists& given) {
  const auto& [rank, offset, index] = given;
  return {static_cast<int32_t>(rank.size()), rank.data(), offset.data(), index.data()};
}

// Reads a gsnccl.Box whose members have a value for each axis.
struct Box {
  explicit Box(const nb::dict& given) : lengths(nb::cast<decltype(lengths)>(given["lengths"])) {
    const auto read = [&]<class T>(const char* name, T(&member)[GSNCCL_MAX_DIMENSIONS]) {
      const auto values = nb::cast<std::vector<T>>(given[name]);
      std::copy_n(values.begin(), std::min(values.size(), std::size(member)), member);
    };
    box.dimensions = static_cast<int32_t>(lengths.size());
    box.corners = nb::cast<int32_t>(given["corners"]);
    read("extent", box.extent);
    read("below", box.below);
    read("above", box.above);
    read("periodic", box.periodic);
    read("padding", box.padding);
    read("grid", box.grid);
    read("lower_end", box.lower_end);
    read("upper_end", box.upper_end);
    read("nodal", box.nodal);
    box.rank_order = nb::cast<int32_t>(given["rank_order"]);
    for (size_t a = 0; a < std::min(lengths.size(), std::size(box.lengths)); ++a) {
      if (!lengths[a].empty()) box.lengths[a] = lengths[a].data();
    }
  }

  gsnccl_box box = gsnccl::box();
  std::vector<std::vector<int64_t>> lengths;
};

void bind_set_up(nb::module_& module, nb::class_<Comm>& comm, nb::class_<Plan>& plan) {
  using Ids = const Array<const int64_t>&;
  using Indices = const Array<const int32_t>&;
  comm.def("plan_lists", [](const Comm& self, int64_t count, const Lists& send, const Lists& recv,
                            Switches switches) {
    const gsnccl_lists sent = lists_of(send), received = lists_of(recv);
    return make_plan(self, config_with(switches), gsnccl_init, count, &sent, &received);
  });
  comm.def("plan_ids", [](const Comm& self, int64_t count, Ids ids, bool zero_is_id, bool unique,
                          Switches switches) {
    gsnccl_plan_config config = config_with(switches);
    config.zero_is_id = zero_is_id ? 1 : 0;
    config.unique = unique ? 1 : 0;
    return make_plan(self, config, gsnccl_init_ids, count, ids.data());
  });
  comm.def("plan_ghosts",
           [](const Comm& self, int64_t count, Ids ids, Indices owners, Switches switches) {
             return make_plan(self, config_with(switches), gsnccl_init_ghosts, count, ids.data(),
                              owners.size() > 0 ? owners.data() : nullptr);
           });
  comm.def("plan_forest",
           [](const Comm& self, int64_t roots, Indices rank, Indices index, Switches switches) {
             return make_plan(self, config_with(switches), gsnccl_init_forest, roots,
                              static_cast<int64_t>(rank.size()), rank.data(), index.data());
           });
  comm.def("plan_box", [](const Comm& self, const nb::dict& box, Switches switches) {
    const Box given(box);
    return make_plan(self, config_with(switches), gsnccl_init_box, &given.box);
  });
  module.def("block", [](const nb::dict& box, int ranks, int rank) {
    const gsnccl_block block = gsnccl::block(Box(box).box, ranks, rank);
    return nb::make_tuple(std::to_array(block.grid), std::to_array(block.position),
                          std::to_array(block.offset), std::to_array(block.extent),
                          std::to_array(block.stride), std::to_array(block.below), block.count);
  });
  plan.def("plan_subset", [](const Plan& self, int64_t count, Indices entries, Switches switches) {
    return make_plan(self, config_with(switches), gsnccl_init_subset, count, entries.data());
  });
  plan.def("plan_assembled", [](const Plan& self, Switches switches) {
    return make_plan(self, config_with(switches), gsnccl_init_assembled);
  });
  plan.def("set_signs", [](const Plan& self, const Array<const int8_t>& signs) {
    self.call(gsnccl_set_signs, static_cast<int64_t>(signs.size()), signs.data());
  });
  plan.def("assemble", [](const Plan& self) { self.call(gsnccl_assemble); });
  plan.def("free", [](Plan& self) { self.free(gsnccl_free); });
}

template <class T>
auto filling(int (*fill)(const gsnccl_plan*, T*)) {
  return [fill](const Plan& self, const Array<T>& values) { self.call(fill, values.data()); };
}

void bind_queries(nb::class_<Plan>& plan) {
  plan.def("info", [](const Plan& self) {
    const auto info = ask<gsnccl_plan_info>(self, gsnccl_plan_query);
    return nb::make_tuple(info.count, info.peers, info.shared, info.host_bytes,
                          info.device_table_bytes, info.device_buffer_bytes, text(info.choice));
  });
  plan.def("peer", [](const Plan& self, int32_t number) {
    const auto info = ask<gsnccl_peer_info>(self, gsnccl_plan_peer, number);
    return nb::make_tuple(info.rank, info.transport, info.sent, info.received, text(info.reason));
  });
  plan.def("assembled", [](const Plan& self) {
    const auto info = ask<gsnccl_assembled_info>(self, gsnccl_assembled_query);
    return nb::make_tuple(info.owned, info.ghosts, info.offset, info.total);
  });
  plan.def("shared", filling(gsnccl_plan_shared));
  plan.def("multiplicity", filling(gsnccl_plan_multiplicity));
  plan.def("owner", filling(gsnccl_plan_owner));
  plan.def("primary", filling(gsnccl_plan_primary));
  plan.def("assembled_index", filling(gsnccl_assembled_index));
}

// ---- Exchanges ----

using Capsules = const nb::list&;
using Entries = const nb::tuple&;

void* pointer(uintptr_t stream) { return reinterpret_cast<void*>(stream); }

int count(const std::vector<gsnccl_field>& fields) { return static_cast<int>(fields.size()); }

// Whole without a tag, and otherwise the first half.
template <class Whole, class Start>
auto between_arrays(Whole whole, Start start) {
  return [=](const Plan& self, Capsules sources, Entries source_shape, Capsules targets,
             Entries target_shape, int op, uintptr_t stream, std::optional<int> tag) {
    const auto from = read_fields(sources, source_shape), to = read_fields(targets, target_shape);
    gsnccl::detail::require(from.size() == to.size(), "each source needs one target");
    if (!tag) return self.call(whole, from.data(), to.data(), count(to), op, pointer(stream));
    self.call(start, from.data(), to.data(), count(to), op, *tag, nullptr, pointer(stream));
  };
}

void bind_exchanges(nb::class_<Plan>& plan) {
  plan.def("apply", [](const Plan& self, Capsules arrays, Entries shape, int op, uintptr_t stream) {
    const auto fields = read_fields(arrays, shape);
    self.call(gsnccl_apply, fields.data(), count(fields), op, pointer(stream));
  });
  plan.def("nbsend", [](const Plan& self, Capsules arrays, Entries shape, int op, uintptr_t stream,
                        int tag) {
    const auto fields = read_fields(arrays, shape);
    self.call(gsnccl_nbsend, fields.data(), count(fields), op, tag, nullptr, pointer(stream));
  });
  plan.def("transfer", between_arrays(gsnccl_transfer, gsnccl_nbtransfer));
  plan.def("gather", between_arrays(gsnccl_gather, gsnccl_nbgather));
  plan.def("scatter", between_arrays(gsnccl_scatter, gsnccl_nbscatter));
  plan.def("nbrecv", [](const Plan& self, int tag) { self.call(gsnccl_nbrecv, tag); });
  plan.def("nbwait", [](const Plan& self, int op, int tag, uintptr_t stream) {
    self.call(gsnccl_nbwait, op, tag, pointer(stream));
  });
  plan.def("test", [](const Plan& self, int tag, uintptr_t stream) {
    int done = 0;
    self.call(gsnccl_test, tag, pointer(stream), &done);
    return done != 0;
  });
  plan.def("reserve", [](const Plan& self, int64_t entry_bytes, int tag) {
    self.call(gsnccl_reserve, entry_bytes, tag);
  });
}

void bind_halos(nb::module_& module, nb::class_<Plan>& plan) {
  module.attr("VIEW_BYTES") = sizeof(gsnccl_view);
  nb::class_<Halo> halo(module, "Halo");
  plan.def("halo", [](const Plan& self, Capsules arrays, Entries shape) {
    std::vector<gsnccl_field> fields;
    std::exception_ptr unreadable;
    gsnccl_halo* made = nullptr;
    // Without fields the call is refused on all ranks, so none is left waiting.
    try {
      fields = read_fields(arrays, shape);
    } catch (const gsnccl::Error&) {
      unreadable = std::current_exception();
    }
    try {
      self.call(gsnccl_halo_create, fields.data(), count(fields), GSNCCL_VIEW_VERSION, &made);
    } catch (const gsnccl::Error&) {
      std::rethrow_exception(unreadable ? unreadable : std::current_exception());
    }
    return new Halo(made, self.turn());
  });
  for (const auto& [name, function] :
       {std::pair("give", gsnccl_halo_give), {"take", gsnccl_halo_take}}) {
    halo.def(name, [function](const Halo& self, Capsules arrays, Entries shape, uintptr_t stream) {
      const auto fields = read_fields(arrays, shape);
      self.call(function, fields.data(), count(fields), pointer(stream));
    });
  }
  halo.def("step", [](const Halo& self, uintptr_t stream) {
    gsnccl_view view;
    self.call(gsnccl_halo_step, &view, sizeof view, pointer(stream));
    return nb::bytes(&view, sizeof view);
  });
  halo.def("free", [](Halo& self) { self.free(gsnccl_halo_free); });
}

void bind_dot_products(nb::class_<Plan>& plan) {
  struct Arrays {
    Arrays(Capsules xs, Capsules ys, nb::handle out, Entries shape)
        : x(read_fields(xs, shape)), y(read_fields(ys, shape)), result(read_doubles(out)) {
      gsnccl::detail::require(x.empty() || x.size() == y.size(), "each array needs one y");
      gsnccl::detail::require(result.size() == y.size(), "out needs one value for each y");
    }

    std::vector<gsnccl_field> x, y;
    std::span<double> result;
  };
  plan.def("dot", [](const Plan& self, Capsules x, Capsules y, nb::handle out, Entries shape,
                     uintptr_t stream) {
    const Arrays a(x, y, out, shape);
    self.call(gsnccl_dot, a.x.data(), a.y.data(), count(a.x), a.result.data(), pointer(stream));
  });
  plan.def("apply_dot", [](const Plan& self, Capsules x, Capsules y, nb::handle out, Entries shape,
                           uintptr_t stream, int op) {
    const Arrays a(x, y, out, shape);
    self.call(gsnccl_apply_dot, a.x.data(), a.y.data(), count(a.x), op, a.result.data(),
              pointer(stream));
  });
  plan.def("nbwait_dot", [](const Plan& self, Capsules x, Capsules y, nb::handle out, Entries shape,
                            uintptr_t stream, int op, int tag) {
    const Arrays a(x, y, out, shape);
    self.call(gsnccl_nbwait_dot, a.y.data(), count(a.y), op, tag, a.result.data(), pointer(stream));
  });
  plan.def("allreduce", [](const Plan& self, nb::handle array, int op, uintptr_t stream) {
    const std::span<double> values = read_doubles(array);
    self.call(gsnccl_allreduce, values.data(), static_cast<int>(values.size()), op,
              pointer(stream));
  });
}

void bind_debugging(nb::class_<Plan>& plan) {
  using Findings = const Array<int64_t>&;
  plan.def("check_ghosts",
           [](const Plan& self, Capsules arrays, Entries shape, uintptr_t stream, Findings stale) {
             const auto fields = read_fields(arrays, shape);
             int64_t found = 0;
             self.call(gsnccl_check_ghosts, fields.data(), count(fields), &found, stale.data(),
                       stale.size(), pointer(stream));
             return found;
           });
  plan.def("watch", [](const Plan& self, bool on) { self.call(gsnccl_watch, on ? 1 : 0); });
  plan.def("watch_report", [](const Plan& self, Findings needless) {
    int64_t found = 0;
    self.call(gsnccl_watch_report, &found, needless.data(), needless.size());
    return found;
  });
}

// ---- The profiler ----

template <class Function, class... Arguments>
nb::tuple totals(Function function, Arguments... arguments) {
  const auto all = query<gsnccl_profile_totals>(function, arguments...);
  return nb::make_tuple(all.calls, all.captured, all.timed, all.sent_bytes, all.received_bytes,
                        all.pack_seconds, all.local_seconds, all.wait_seconds, all.unpack_seconds,
                        all.host_seconds);
}

void bind_profiler(nb::module_& module, nb::class_<Comm>& comm, nb::class_<Plan>& plan) {
  module.def("profile_start", [] { check(gsnccl_profile_start()); });
  module.def("profile_stop", [] { check(gsnccl_profile_stop()); });
  module.def("profile_count", [] { return fetch<int32_t>(gsnccl_profile_count); });
  comm.def("profile", [](const Comm& self) { return totals(gsnccl_profile_comm, self.get()); });
  comm.def("profile_reset", [](const Comm& self) { check(gsnccl_profile_reset(self.get())); });
  comm.def("profile_write", [](const Comm& self, const nb::bytes& folder) {
    check(gsnccl_profile_write(self.get(), folder.c_str()));
  });
  plan.def("profile", [](const Plan& self, std::optional<int32_t> peer) {
    return peer ? totals(gsnccl_profile_peer, self.get(), *peer)
                : totals(gsnccl_profile_plan, self.get());
  });
  plan.def("profile_name", [](const Plan& self, const char* name) {
    check(gsnccl_profile_name(self.get(), name));
  });
}

void bind_constants(nb::module_& module) {
#define CONSTANT(name) module.attr(#name) = static_cast<int>(GSNCCL_##name)
  CONSTANT(ADD), CONSTANT(MUL), CONSTANT(MIN), CONSTANT(MAX), CONSTANT(COPY), CONSTANT(OP_LATER);
  CONSTANT(AND), CONSTANT(OR), CONSTANT(XOR), CONSTANT(FIRST), CONSTANT(AVERAGE);
  CONSTANT(TRANSPOSE), CONSTANT(SYMMETRIC), CONSTANT(TAG_APPLY), CONSTANT(CURRENT_DEVICE);
  CONSTANT(TRANSPORT_AUTO), CONSTANT(TRANSPORT_DIRECT), CONSTANT(TRANSPORT_NCCL);
  CONSTANT(TRANSPORT_RELAY), CONSTANT(TRANSPORT_RELAY_DEVICE);
  CONSTANT(TRANSPORT_HOST), CONSTANT(ORDER_C), CONSTANT(ORDER_FORTRAN);
  CONSTANT(END_OPEN), CONSTANT(END_BARE), CONSTANT(END_MIRROR), CONSTANT(END_REFLECT);
  module.attr("version") =
      nb::make_tuple(GSNCCL_VERSION_MAJOR, GSNCCL_VERSION_MINOR, GSNCCL_VERSION_PATCH);
}

void bind(nb::module_& module) {
  // Handles that were not closed outlive the interpreter on purpose.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_in_python);
  module.def("device_count", [] { return fetch<int32_t>(gsnccl_device_count); });
  module.def("entry_axes",
             [](const std::vector<int64_t>& array, const std::vector<int64_t>& entries) {
               return entry_axes(array, entries);
             });
  nb::class_<Comm> comm(module, "Comm");
  nb::class_<Plan> plan(module, "Plan");
  bind_constants(module);
  bind_communicators(module, comm);
  bind_set_up(module, comm, plan);
  bind_queries(plan);
  bind_exchanges(plan);
  bind_halos(module, plan);
  bind_dot_products(plan);
  bind_debugging(plan);
  bind_profiler(module, comm, plan);
}

}  // namespace
}  // namespace binding

// NOLINTNEXTLINE(performance-unnecessary-value-param): nanobind's signature
NB_MODULE(_native, module) { binding::bind(module); }
