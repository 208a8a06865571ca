#include "debug/watch.hpp"

namespace gsnccl {

std::vector<int64_t> Watch::report(Setup& setup) {
  constexpr int64_t kPerVote = 64;
  const int64_t count = std::ssize(changed_);
  std::vector<int64_t> needless;
  setup.attempt([&] { needless.reserve(count); });
  setup.agree_on("the number of watched exchanges", count);
  for (int64_t first = 0; first < count; first += kPerVote) {
    const int64_t end = std::min(first + kPerVote, count);
    uint64_t changed = 0;
    for (int64_t n = first; n < end; ++n) changed |= changed_[n] ? uint64_t{1} << (n - first) : 0;
    changed = setup.agree(changed);
    for (int64_t n = first; n < end; ++n) {
      if ((changed >> (n - first) & 1) == 0) needless.push_back(n);
    }
  }
  changed_.clear();
  return needless;
}

}  // namespace gsnccl
