// Memory that two ranks of one host share, in pieces that each of them writes for the other.
//
// Both take the same pieces in the same order, so they agree on where each lies without a word, and
// neither waits for the other. No place is used twice, so ranks that have slipped spoil no piece
// that they took before.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <vector>

#include "core/system.hpp"

namespace gsnccl {

class PairMemory {
 public:
  enum Side : uint8_t { kIncoming, kOutgoing };

  // Two cache lines, since processors fetch them in pairs.
  static constexpr size_t kAlignment = 128;

  // For ranks in one process: where the first to take a piece leaves it for the other.
  struct Shelf {
    std::mutex mutex;
    std::map<std::pair<off_t, size_t>, std::shared_ptr<char>> pieces;  // by place and size
  };

  // Makes an unused file fit for a pair of processes, and returns whether this one can use it.
  static bool prepare(const File& file);

  // The two ranks have one file or one shelf, and exactly one of them `is_lower`.
  PairMemory(File file, std::shared_ptr<Shelf> shelf, bool is_lower);

  // Zeroed. It lasts until its reader lets go of it, whatever becomes of its writer.
  std::shared_ptr<char> take(Side side, size_t bytes);

  const File& file() const { return file_; }
  const std::shared_ptr<Shelf>& shelf() const { return shelf_; }

 private:
  // Small pieces share a WINDOW onto the file, since a process can have only so many mappings.
  struct Cursor {
    off_t next;
    off_t window_start = 0, window_end = 0;
    std::shared_ptr<char> window;
  };

  std::shared_ptr<char> take_from_shelf(off_t place, size_t bytes);
  std::shared_ptr<char> map_window(Side side, off_t place, size_t bytes) const;

  File file_;
  std::shared_ptr<Shelf> shelf_;
  std::array<Cursor, 2> cursors_;  // by side
};

}  // namespace gsnccl
