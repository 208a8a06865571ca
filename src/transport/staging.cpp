#include "transport/staging.hpp"

namespace gsnccl {

Staging::Staging(Gpu& gpu, const RouteRequest& request, Side side, std::vector<Port>& ports) {
  const Schedule& schedule = request.schedule;
  const auto region_of = side == kInboxes ? inbox_region : outbox_region;
  std::vector<Leg> legs(request.peers.size());
  std::vector<Placement> placements;
  Layout layout(request.record);
  layout.reserve(static_cast<int64_t>(std::span(legs).size_bytes()));
  for (const uint32_t peer : request.peers) {
    const uint32_t region = region_of(peer);
    placements.push_back(layout.add(schedule.most_slots(region), ports[region].protocol));
  }
  block_ = gpu.buffers().allocate(layout.bytes());
  for (size_t r = 0; r < legs.size(); ++r) {
    const uint32_t region = region_of(request.peers[r]);
    Leg& leg = legs[r];
    leg.from = placements[r].in(block_->data, request.ranks[r]);
    leg.to = std::exchange(ports[region], leg.from);
    if (side == kInboxes) std::swap(leg.from, leg.to);
    for (size_t d = 0; d < kDirections; ++d) {
      if (schedule.flows[d]) leg.slots[d] = schedule.flows[d]->slots[region];
    }
  }
  fill_and_wait(block_->data, kEmptyByte, block_->bytes);
  copy_and_wait(block_->data, legs.data(), std::span(legs).size_bytes());
  legs_ = {reinterpret_cast<const Leg*>(block_->data), legs.size()};
}

}  // namespace gsnccl
