#include "plan/requests.hpp"

#include "comm/router.hpp"

namespace gsnccl {

// Only a short notice takes the router's many hops. The request itself then goes directly.
Requests deliver(Setup& setup, Requests outgoing) {
  struct Notice {
    int32_t from, to;
  };
  Requests incoming;
  Words notices;
  std::vector<int> targets;
  std::vector<Words> messages;
  setup.attempt([&] {
    incoming.insert(outgoing.extract(setup.rank()));
    for (auto& [target, words] : outgoing) {
      append(notices, Notice{setup.rank(), target});
      targets.push_back(target);
      messages.push_back(std::move(words));
    }
  });
  notices = route<Notice>(setup, std::move(notices), [](const Notice& n) { return n.to; });
  std::vector<int> sources;
  setup.attempt([&] {
    for (const uint64_t& word : notices) sources.push_back(read_as<Notice>(&word).from);
  });
  // A rank that has failed may have lost notices, and their senders would wait for it.
  setup.agree();
  messages = setup.exchange(targets, std::move(messages), sources);
  setup.attempt([&] {
    for (size_t s = 0; s < sources.size(); ++s) incoming[sources[s]] = std::move(messages[s]);
  });
  return incoming;
}

uint32_t ranks_with_key(Setup& setup, uint64_t key) {
  Requests requests;
  setup.attempt([&] { requests[static_cast<int>(key % setup.ranks())] = {key}; });
  requests = deliver(setup, std::move(requests));
  setup.attempt([&] {
    std::map<uint64_t, uint64_t> counts;
    for (const auto& [rank, words] : requests) ++counts[words[0]];
    for (auto& [rank, words] : requests) words[0] = counts[words[0]];
  });
  requests = deliver(setup, std::move(requests));
  setup.agree();
  return requests.begin()->second[0];
}

}  // namespace gsnccl
