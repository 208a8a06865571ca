#include "boundary.hpp"
#include "core/sized.hpp"

using namespace gsnccl;

namespace {

gsnccl_messaging read_messaging(const gsnccl_messaging* messaging) {
  const gsnccl_messaging table = read_sized(&given(messaging, "messaging"), {}, "messaging");
  require(table.ranks >= 1, "messaging.ranks is ", table.ranks);
  require(table.rank >= 0 && table.rank < table.ranks, "messaging.rank is ", table.rank,
          ", but ranks run from 0 to ", table.ranks - 1);
  require(((table.any_thread | table.device_memory) & ~1) == 0, "messaging.any_thread is ",
          table.any_thread, " and .device_memory ", table.device_memory,
          ": expected 0 or 1; start from a zeroed struct");
  if (table.ranks == 1) return table;
  require(table.send != nullptr, "messaging.send is NULL");
  require(table.receive != nullptr, "messaging.receive is NULL");
  require(table.test != nullptr, "messaging.test is NULL");
  require(table.cancel != nullptr, "messaging.cancel is NULL");
  return table;
}

template <class Get>
int lend(gsnccl_comm* comm, void** handle, const char* name, const Get& get) {
  return guard([&] {
    given(handle, name) = nullptr;
    *handle = given(comm, "comm").lend(get);
  });
}

}  // namespace

int gsnccl_comm_config_init(gsnccl_comm_config* config, size_t size) {
  return write_defaults(kDefaultCommConfig, config, size, "config");
}

int gsnccl_comm_create(const gsnccl_messaging* messaging, const gsnccl_comm_config* config,
                       gsnccl_comm** comm) {
  return guard([&] {
    if (comm != nullptr) *comm = nullptr;
    auto made = std::make_unique<gsnccl_comm>(read_messaging(messaging));
    Setup setup(made->messenger(), Purpose::kComm);
    setup.attempt([&] { given(comm, "comm"); });
    made->open(setup, config);
    *comm = made.release();
  });
}

int gsnccl_comm_create_self(const gsnccl_comm_config* config, gsnccl_comm** comm) {
  gsnccl_messaging alone{};
  alone.size = sizeof(alone);
  alone.ranks = 1;
  return gsnccl_comm_create(&alone, config, comm);
}

int gsnccl_comm_free(gsnccl_comm* comm) {
  return guard([&] {
    require(!given(comm, "comm").belongs_to_mesh,
            "comm is a mesh's, and gsnccl_mesh_free frees it");
    comm->check_unused();
    const std::unique_ptr<gsnccl_comm> owned(comm);
    comm->close();
  });
}

int gsnccl_comm_status(const gsnccl_comm* comm) {
  return guard([&] { given(comm, "comm").health().check(); });
}

int gsnccl_comm_abort(gsnccl_comm* comm) {
  return guard([&] {
    Health& health = given(comm, "comm").health();
    const Error error(GSNCCL_ERROR_ABORTED, "gsnccl_comm_abort was called on this rank");
    if (!health.failed() && health.record(error)) health.mark_known();
  });
}

int gsnccl_comm_query(const gsnccl_comm* comm, gsnccl_comm_info* info, size_t size) {
  return guard([&] {
    gsnccl_comm_info found = given(comm, "comm").info();
    found.uses_nccl = comm->transports().uses_nccl() ? 1 : 0;
    write_sized(found, info, size, "info");
  });
}

int gsnccl_device_count(int32_t* count) {
  return guard([&] { given(count, "count") = device_count(); });
}

int gsnccl_comm_nccl(gsnccl_comm* comm, void** nccl) {
  return guard([&] {
    if (nccl != nullptr) *nccl = nullptr;
    const SetupScope scope(&given(comm, "comm").usable_device());
    comm->health().check();
    // First, so that a bad argument here leaves no other rank waiting.
    void* lent = comm->transports().lend_nccl();
    given(nccl, "nccl") = lent;
  });
}

int gsnccl_comm_stream(gsnccl_comm* comm, void** stream) {
  return lend(comm, stream, "stream", &Handles::stream);
}

int gsnccl_comm_event(gsnccl_comm* comm, void** event) {
  return lend(comm, event, "event", &Handles::event);
}

int gsnccl_comm_cublas(gsnccl_comm* comm, void** cublas) {
  return lend(comm, cublas, "cublas", &Handles::cublas);
}
