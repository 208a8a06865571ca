#include "device_mesh/device_mesh.hpp"

#include "boundary.hpp"
#include "core/sized.hpp"

using namespace gsnccl;

struct gsnccl_mesh : DeviceMesh {
  using DeviceMesh::DeviceMesh;

  // For the application. They are not the exchanges' own, whose making would need every rank's
  // thread to be idle.
  std::mutex nccl_mutex;
  std::vector<std::shared_ptr<void>> nccl;
};

namespace {

std::vector<int> read_devices(int ranks, const int32_t* devices, bool host_only) {
  // Each takes a thread during set-up.
  constexpr int kMostRanks = 4096;
  require((ranks > 0 && ranks <= kMostRanks) || (ranks == 0 && devices == nullptr), "ranks is ",
          ranks, ", but a mesh has 1 to ", kMostRanks);
  if (devices != nullptr) {
    for (int rank = 0; rank < ranks; ++rank) {
      require(devices[rank] >= 0, "devices[", rank, "] is ", devices[rank]);
    }
    return {devices, devices + ranks};
  }
  const int gpus = host_only && ranks > 0 ? 0 : device_count();
  if (ranks == 0 && gpus == 0) fail(GSNCCL_ERROR_CUDA, "ranks is 0, but there is no GPU");
  std::vector<int> in_turn(ranks > 0 ? ranks : gpus, GSNCCL_CURRENT_DEVICE);
  for (int rank = 0; gpus > 0 && rank < std::ssize(in_turn); ++rank) in_turn[rank] = rank % gpus;
  return in_turn;
}

// `call` is a function of the C interface, or acts like one.
template <class Function>
void on_all_ranks(gsnccl_mesh* mesh, const Function& call) {
  given(mesh, "mesh").run([&](int rank) {
    const int status = call(rank, mesh->info(rank).comm);
    if (status != GSNCCL_SUCCESS) fail(status, gsnccl_last_error());
  });
}

// A missing array leaves each rank's call to say what it lacks.
template <class T>
T element(const T* values, int rank, T missing = {}) {
  return values != nullptr ? values[rank] : missing;
}

template <class Init>
int init_all(gsnccl_mesh* mesh, gsnccl_plan** plans, const Init& init) {
  return guard([&] {
    std::fill_n(&given(plans, "plans"), given(mesh, "mesh").ranks(), nullptr);
    on_all_ranks(mesh, init);
  });
}

int apply_all(gsnccl_mesh* mesh, gsnccl_plan* const* plans, Job job, FieldList fields, int op,
              void* const* streams) {
  return guard([&] {
    const DeviceMesh::Arguments arguments{plans, op,    GSNCCL_TAG_APPLY, streams, nullptr,
                                          job,   fields};
    given(mesh, "mesh").send(arguments);
    mesh->wait(arguments);
  });
}

}  // namespace

int gsnccl_mesh_create(int32_t ranks, const int32_t* devices, const gsnccl_comm_config* config,
                       gsnccl_mesh** mesh) {
  return guard([&] {
    given(mesh, "mesh") = nullptr;
    const gsnccl_comm_config settings = resolve_config(config);
    require(settings.device == GSNCCL_CURRENT_DEVICE && settings.nccl == nullptr &&
                settings.stream == nullptr,
            "config.device, config.nccl or config.stream is set, but one cannot serve all ranks");
    const bool host_only = settings.transport == GSNCCL_TRANSPORT_HOST;
    *mesh = new gsnccl_mesh(read_devices(ranks, devices, host_only), settings);
  });
}

int gsnccl_mesh_free(gsnccl_mesh* mesh) {
  return guard([&] {
    given(mesh, "mesh").check_unused();
    const std::unique_ptr<gsnccl_mesh> owned(mesh);
    if (!mesh->nccl.empty()) mesh->run([&](int rank) { mesh->nccl[rank].reset(); });
    mesh->close();
  });
}

int gsnccl_mesh_size(const gsnccl_mesh* mesh, int32_t* ranks) {
  return guard([&] { given(ranks, "ranks") = given(mesh, "mesh").ranks(); });
}

int gsnccl_mesh_query(const gsnccl_mesh* mesh, int32_t rank, gsnccl_mesh_info* info, size_t size) {
  return guard([&] { write_sized(given(mesh, "mesh").info(rank), info, size, "info"); });
}

int gsnccl_mesh_can_access(const gsnccl_mesh* mesh, int32_t rank, int32_t peer, int* can) {
  return guard([&] { given(can, "can") = given(mesh, "mesh").can_access(rank, peer) ? 1 : 0; });
}

int gsnccl_mesh_nccl(gsnccl_mesh* mesh, int32_t rank, void** nccl) {
  return guard([&] {
    given(nccl, "nccl") = nullptr;
    given(mesh, "mesh").info(rank).comm->usable_device();
    const std::scoped_lock lock(mesh->nccl_mutex);
    if (mesh->nccl.empty()) {
      std::vector<int> devices(mesh->ranks());
      for (int r = 0; r < mesh->ranks(); ++r) devices[r] = mesh->info(r).device;
      mesh->nccl = make_nccl_for(devices);
    }
    *nccl = mesh->nccl[rank].get();
  });
}

int gsnccl_mesh_run(gsnccl_mesh* mesh, gsnccl_mesh_work work, void* context) {
  return guard([&] {
    require(work != nullptr, "work is NULL");
    on_all_ranks(mesh, [&](int rank, gsnccl_comm* comm) { return work(context, rank, comm); });
  });
}

// ---- Plans ----

int gsnccl_mesh_init(gsnccl_mesh* mesh, const int64_t* counts, const gsnccl_lists* send,
                     const gsnccl_lists* recv, const gsnccl_plan_config* config,
                     gsnccl_plan** plans) {
  return init_all(mesh, plans, [&](int rank, gsnccl_comm* comm) {
    const gsnccl_lists own_send = element(send, rank);
    const gsnccl_lists own_recv = element(recv, rank);
    return gsnccl_init(comm, (&given(counts, "counts"))[rank], &own_send, &own_recv, config,
                       &plans[rank]);
  });
}

int gsnccl_mesh_init_ids(gsnccl_mesh* mesh, const int64_t* counts, const int64_t* const* ids,
                         const gsnccl_plan_config* config, gsnccl_plan** plans) {
  return init_all(mesh, plans, [&](int rank, gsnccl_comm* comm) {
    return gsnccl_init_ids(comm, (&given(counts, "counts"))[rank], element(ids, rank), config,
                           &plans[rank]);
  });
}

int gsnccl_mesh_init_ghosts(gsnccl_mesh* mesh, const int64_t* counts, const int64_t* const* ids,
                            const int32_t* const* owners, const gsnccl_plan_config* config,
                            gsnccl_plan** plans) {
  return init_all(mesh, plans, [&](int rank, gsnccl_comm* comm) {
    return gsnccl_init_ghosts(comm, (&given(counts, "counts"))[rank], element(ids, rank),
                              element(owners, rank), config, &plans[rank]);
  });
}

int gsnccl_mesh_init_box(gsnccl_mesh* mesh, const gsnccl_box* box, const gsnccl_plan_config* config,
                         gsnccl_plan** plans) {
  return init_all(mesh, plans, [&](int rank, gsnccl_comm* comm) {
    return gsnccl_init_box(comm, box, config, &plans[rank]);
  });
}

// ---- Exchanges ----

int gsnccl_mesh_apply(gsnccl_mesh* mesh, gsnccl_plan* const* plans, const gsnccl_field* fields,
                      int nfields, int op, void* const* streams) {
  return apply_all(mesh, plans, kExchange, {fields, nfields}, op, streams);
}

int gsnccl_mesh_gather(gsnccl_mesh* mesh, gsnccl_plan* const* plans, const gsnccl_field* from,
                       const gsnccl_field* to, int nfields, int op, void* const* streams) {
  return apply_all(mesh, plans, kGather, {from, nfields, to}, op, streams);
}

int gsnccl_mesh_scatter(gsnccl_mesh* mesh, gsnccl_plan* const* plans, const gsnccl_field* from,
                        const gsnccl_field* to, int nfields, int op, void* const* streams) {
  return apply_all(mesh, plans, kScatter, {from, nfields, to}, op, streams);
}

int gsnccl_mesh_nbsend(gsnccl_mesh* mesh, gsnccl_plan* const* plans, const gsnccl_field* fields,
                       int nfields, int op, int tag, void* const* deps, void* const* streams) {
  return guard([&] {
    check_tag(tag);
    given(mesh, "mesh").send({plans, op, tag, streams, deps, kExchange, {fields, nfields}});
  });
}

int gsnccl_mesh_nbwait(gsnccl_mesh* mesh, gsnccl_plan* const* plans, int op, int tag,
                       void* const* streams) {
  return guard([&] {
    check_tag(tag);
    given(mesh, "mesh").wait({plans, op, tag, streams});
  });
}
