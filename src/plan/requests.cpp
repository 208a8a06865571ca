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

}  // namespace gsnccl
