#include "backend/gpu/device_sums.hpp"

#include <algorithm>

namespace gsnccl {
namespace {

// Tiles follow their groups' last members through the field, with the others far behind. So a group
// counts at its last positive member, whose sectors lie among those of its block's other entries.
void count_last_members(const Groups& groups, EntryMask& counted) {
  for (std::span rest = groups.members; const uint8_t size : groups.sizes) {
    uint32_t last = 0;
    for (const uint32_t member : rest.first(size)) {
      clear_entry(counted, member & ~kNegative);
      if (member < kNegative) last = member;
    }
    set_entry(counted, last);
    rest = rest.subspan(size);
  }
}

// A block gets the chunks up to its tile's end, within a limit. Further blocks get what is left.
std::vector<uint32_t> chunk_starts(const std::vector<uint32_t>& ends, uint32_t chunks) {
  constexpr uint32_t kMostChunks = 4 * kBlockWarps;
  std::vector<uint32_t> starts{0};
  for (const uint32_t end : ends)
    starts.push_back(std::clamp(end, starts.back(), starts.back() + kMostChunks));
  while (starts.back() < chunks) starts.push_back(std::min(starts.back() + kMostChunks, chunks));
  return starts;
}

}  // namespace

template <class T>
T* DeviceSums::allocate(size_t count) {
  const auto bytes = static_cast<int64_t>(std::max<size_t>(count, 1) * sizeof(T));
  return reinterpret_cast<T*>(blocks_.emplace_back(gpu_.tables().allocate(bytes))->data);
}

uint32_t* DeviceSums::upload(const std::vector<uint32_t>& table) {
  auto* copy = allocate<uint32_t>(table.size());
  if (!table.empty()) copy_and_wait(copy, table.data(), std::span(table).size_bytes());
  return copy;
}

DeviceSums::DeviceSums(Gpu& gpu) : gpu_(gpu) {
  sums_.memory = allocate<SumsMemory>(1);
  fill_and_wait(sums_.memory, 0, sizeof(SumsMemory));
}

void DeviceSums::add_mask(const EntryMask& counted, int64_t entries) {
  const auto wanted = divide_up<int64_t>(entries, int64_t{kBlockWarps} * kMaskChunk);
  sums_.entries = static_cast<uint32_t>(entries);
  sums_.blocks = std::clamp<uint32_t>(wanted, 1, gpu_.kernels().sms * kDotBlocksPerSm);
  sums_.partials = allocate<double>(size_t{kMostSums} * sums_.blocks);
  fill_and_wait(sums_.partials, kPendingByte, sizeof(double) * kMostSums * sums_.blocks);
  sums_.counted = upload(counted);
}

void DeviceSums::add_tiles(const Groups& groups, const DeviceTiles& tiles, EntryMask counted) {
  count_last_members(groups, counted);
  std::vector<uint32_t> ends(tiles.count);
  const TileSurvey survey{upload(counted), allocate<uint8_t>(size_t{tiles.count} * kBlockThreads),
                          upload(ends)};
  launch_tile_survey(gpu_.kernels(), tiles, survey, setup_stream());
  copy_and_wait(ends.data(), survey.ends, std::span(ends).size_bytes());
  const std::vector<uint32_t> starts = chunk_starts(ends, divide_up(sums_.entries, kMaskChunk));
  const auto blocks = static_cast<uint32_t>(starts.size() - 1);
  tile_dot_ = {.tiles = tiles,
               .members = survey.members,
               .others = survey.mask,
               .starts = upload(starts),
               .blocks = blocks,
               .partials = allocate<double>(size_t{kMostTileLanes} * blocks)};
}

int64_t DeviceSums::bytes() const {
  int64_t total = 0;
  for (const auto& block : blocks_) total += block->bytes;
  return total;
}

}  // namespace gsnccl
