#include <algorithm>
#include <ctime>

#include "commands/cases.hpp"
#include "harness/library.hpp"
#include "harness/memory.hpp"
#include "harness/report.hpp"

namespace bench {
namespace {

constexpr int kOrder = 7;

// The points of a rank's cube of elements, in a periodic grid of such cubes.
std::vector<int64_t> ids_of(const gsnccl_box& elements, int ranks, int rank) {
  const gsnccl_block block = gsnccl::block(elements, ranks, rank);
  constexpr int64_t kLine = kOrder + 1, kPoints = kLine * kLine * kLine;
  const int64_t side = block.extent[0];
  std::vector<int64_t> ids(side * side * side * kPoints, 0);
  for (size_t i = 0; i < ids.size(); ++i) {
    int64_t point = i % kPoints, element = i / kPoints, stride = 1;
    for (int a = 0; a < 3; ++a, point /= kLine, element /= side) {
      const int64_t around = elements.extent[a] * kOrder;
      ids[i] += ((block.offset[a] + element % side) * kOrder + point % kLine) % around * stride;
      stride *= around;
    }
    ++ids[i];
  }
  return ids;
}

// The most that any rank has.
struct Most {
  int64_t messages = 0, bytes = 0, plan_bytes = 0, peers = 0, sent = 0;
};

class Ranks {
 public:
  explicit Ranks(int count) : count_(count), before_(count) {}

  // `set_up` makes the mesh, or a plan for each of its ranks.
  Row measure(const std::string& name, int64_t entries,
              const std::function<void(gsnccl_plan**)>& set_up) {
    std::vector<gsnccl_plan*> plans(count_);
    const PeakMemory memory;
    const std::clock_t start = std::clock();
    set_up(plans.data());
    const double cpu_seconds = 1.0 * (std::clock() - start) / CLOCKS_PER_SEC;
    const std::optional<double> peak = memory.bytes();

    Most most;
    for (int rank = 0; rank < count_; ++rank) {
      count_messages(rank, most);
      if (plans[rank] != nullptr) count_peers(gsnccl::Plan(plans[rank]), most);
    }
    return Row()
        .add("set-up", name)
        .add("ranks", count_)
        .add("entries", entries)
        .add("cpu-ms", cpu_seconds * 1e3 / count_)
        .add_ratio("peak-KiB", peak, 1024.0 * count_)
        .add("plan-KiB", most.plan_bytes / 1024.0)
        .add("messages", most.messages)
        .add("message-KiB", most.bytes / 1024.0)
        .add("peers", most.peers)
        .add("sent", most.sent);
  }

  std::optional<gsnccl::Mesh> mesh;

 private:
  void count_messages(int rank, Most& most) {
    const gsnccl_comm_info now = gsnccl::Comm::borrow(mesh->info(rank).comm).info();
    most.messages = std::max(most.messages, now.setup_messages - before_[rank].setup_messages);
    most.bytes = std::max(most.bytes, now.setup_bytes - before_[rank].setup_bytes);
    before_[rank] = now;
  }

  static void count_peers(const gsnccl::Plan& plan, Most& most) {
    const gsnccl_plan_info info = plan.info();
    int64_t sent = 0;
    for (int32_t p = 0; p < info.peers; ++p) sent += plan.peer(p).sent;
    most.plan_bytes = std::max(most.plan_bytes, info.host_bytes);
    most.peers = std::max(most.peers, info.peers);
    most.sent = std::max(most.sent, sent);
  }

  int count_;
  std::vector<gsnccl_comm_info> before_;
};

void add_rows(Report& report, int count, int elements, bool with_communicator) {
  Ranks ranks(count);
  const Row made = ranks.measure(
      "communicator", 0, [&](gsnccl_plan**) { ranks.mesh = make_mesh(count, GSNCCL_MEMORY_HOST); });
  if (with_communicator) report.add(made);
  gsnccl_mesh* mesh = ranks.mesh->get();

  std::vector<std::vector<int64_t>> ids(count);
  std::vector<const int64_t*> of_rank(count);
  for (int rank = 0; rank < count; ++rank) {
    ids[rank] = ids_of(cubes(elements, 0, count), count, rank);
    of_rank[rank] = ids[rank].data();
  }
  const std::vector<int64_t> counts(count, std::ssize(ids[0]));
  const gsnccl_box box = cubes(elements * (kOrder + 1), 1, count);
  report.add(ranks.measure("ids", counts[0], [&](gsnccl_plan** plans) {
    gsnccl::check(gsnccl_mesh_init_ids(mesh, counts.data(), of_rank.data(), nullptr, plans));
  }));
  report.add(ranks.measure("ghosts", counts[0], [&](gsnccl_plan** plans) {
    gsnccl::check(
        gsnccl_mesh_init_ghosts(mesh, counts.data(), of_rank.data(), nullptr, nullptr, plans));
  }));
  report.add(ranks.measure("box", counts[0], [&](gsnccl_plan** plans) {
    gsnccl::check(gsnccl_mesh_init_box(mesh, &box, nullptr, plans));
  }));
}

}  // namespace

int run_scale(const Options& options) {
  require_one_rank("scale");
  Report report(
      "scale", options.json, std::nullopt,
      {"ranks are threads, each with a cube of a periodic grid at order 7; all figures are per "
       "rank",
       "cpu-ms and peak-KiB are means, and the time includes polling for other threads; the rest "
       "are the most on any rank",
       "messages are those sent in set-up; sent is the values of one exchange"});
  for (const int ranks : options.ranks) add_rows(report, ranks, options.blocks[0], true);
  for (const int elements : std::span(options.blocks).subspan(1)) {
    add_rows(report, options.ranks[0], elements, false);
  }
  return report.finish();
}

}  // namespace bench
