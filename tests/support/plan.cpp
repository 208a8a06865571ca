#include "plan.hpp"

#include <algorithm>

namespace test {

FlatLists::FlatLists(const std::vector<Listing>& listings, int index_base) {
  for (const Listing& listing : listings) {
    rank.push_back(listing.peer);
    for (const int32_t entry : listing.index) index.push_back(entry + index_base);
    offset.push_back(std::ssize(index));
  }
}

gsnccl_lists FlatLists::view() const {
  return {static_cast<int32_t>(rank.size()), rank.data(), offset.data(), index.data()};
}

gsnccl_plan_config default_plan_config() {
  gsnccl_plan_config config;
  ok(gsnccl_plan_config_init(&config, sizeof config));
  return config;
}

Plan::Plan(Rank& rank, Pattern pattern, Where where)
    : Plan(rank, rank.comm, std::move(pattern), where) {}

Plan::Plan(Rank& rank, Pattern pattern, gsnccl_plan* plan)
    : rank_(&rank), pattern_(std::move(pattern)), plan_(plan) {}

// The input is spoilt after the call, since the library must have copied it.
Plan::Plan(Rank& rank, gsnccl_comm* comm, Pattern pattern, Where where)
    : rank_(&rank), pattern_(std::move(pattern)) {
  const Part& part = pattern_.parts[rank.index];
  gsnccl_plan_config config = default_plan_config();
  config.index_base = pattern_.index_base;
  config.zero_is_id = pattern_.zero_is_id ? 1 : 0;
  if (pattern_.from_ids) {
    Ids ids = part.ids;
    ok(gsnccl_init_ids(comm, part.count, ids.data(), &config, &plan_), where);
    std::ranges::fill(ids, -1);
    return;
  }
  FlatLists send(part.send, config.index_base);
  FlatLists recv(part.recv, config.index_base);
  const gsnccl_lists send_view = send.view();
  const gsnccl_lists recv_view = recv.view();
  ok(gsnccl_init(comm, part.count, &send_view, &recv_view, &config, &plan_), where);
  std::ranges::fill(send.index, -1);
  std::ranges::fill(recv.index, -1);
}

Plan::~Plan() { free(); }

void Plan::free() {
  if (plan_ != nullptr) ok(gsnccl_free(std::exchange(plan_, nullptr)));
}

gsnccl_plan_info Plan::info() const {
  gsnccl_plan_info info{};
  ok(gsnccl_plan_query(plan_, &info, sizeof info));
  return info;
}

std::vector<gsnccl_peer_info> Plan::peers() const {
  std::vector<gsnccl_peer_info> peers(info().peers);
  for (int peer = 0; peer < std::ssize(peers); ++peer) {
    ok(gsnccl_plan_peer(plan_, peer, &peers[peer], sizeof(gsnccl_peer_info)));
  }
  return peers;
}

const Reference& Plan::reference(int op) const {
  // The same values meet under every operation but copy.
  const int key = direction_of(op) | (replaces(op) ? GSNCCL_COPY : GSNCCL_ADD);
  if (!references_.contains(key)) references_[key] = test::reference(pattern_, rank_->index, key);
  return references_[key];
}

}  // namespace test
