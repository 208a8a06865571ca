#include "comm/pair_memory.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include "core/integers.hpp"

namespace gsnccl {
namespace {

// Each rank writes in one half of the file. Only the pages in use take memory.
constexpr off_t kHalfBytes = off_t{1} << 61;

// Whole pages of any system.
constexpr size_t kWindowUnit = 256 << 10;

}  // namespace

bool PairMemory::prepare(const File& file) {
  rlimit size{}, files{};
  if (getrlimit(RLIMIT_FSIZE, &size) != 0 || getrlimit(RLIMIT_NOFILE, &files) != 0) return false;
  // Growing a file past the limit would raise a signal.
  if (size.rlim_cur != RLIM_INFINITY) return false;
  // The file stays open, and half of the descriptors are left to the application.
  if (!file || static_cast<rlim_t>(file.get()) >= files.rlim_cur / 2) return false;
  // Where holes cannot be made, the memory of freed plans would never come back.
  return ftruncate(file.get(), 2 * kHalfBytes) == 0 &&
         fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, kWindowUnit) == 0;
}

PairMemory::PairMemory(File file, std::shared_ptr<Shelf> shelf, bool is_lower)
    : file_(std::move(file)),
      shelf_(std::move(shelf)),
      cursors_{Cursor{is_lower ? 0 : kHalfBytes}, Cursor{is_lower ? kHalfBytes : 0}} {}

std::shared_ptr<char> PairMemory::take(Side side, size_t bytes) {
  Cursor& cursor = cursors_[side];
  const auto length = static_cast<off_t>(round_up(bytes, kAlignment));
  if (shelf_) return take_from_shelf(std::exchange(cursor.next, cursor.next + length), length);

  if (cursor.next + length > cursor.window_end) {
    cursor.window_start = cursor.next = round_up<off_t>(cursor.next, kWindowUnit);
    cursor.window_end = cursor.next + round_up<off_t>(length, kWindowUnit);
    cursor.window = map_window(side, cursor.next, cursor.window_end - cursor.next);
  }
  const off_t place = std::exchange(cursor.next, cursor.next + length);
  // A lack of memory is an error here, and would be a signal at the first store.
  int result = 0;
  do {
    result = fallocate(file_.get(), 0, place, length);
  } while (result != 0 && errno == EINTR);
  check_system(result, "allocating shared host memory");
  std::shared_ptr<char> piece(cursor.window, cursor.window.get() + (place - cursor.window_start));
  // A large piece must not outlive its plan for the sake of the room behind it.
  if (cursor.window_end - cursor.window_start > off_t{kWindowUnit}) {
    cursor.next = cursor.window_end;
    cursor.window = nullptr;
  }
  return piece;
}

std::shared_ptr<char> PairMemory::take_from_shelf(off_t place, size_t bytes) {
  const std::scoped_lock lock(shelf_->mutex);
  if (auto left = shelf_->pieces.extract({place, bytes})) return std::move(left.mapped());
  const auto room = std::make_shared<std::vector<char>>(bytes + kAlignment);
  const auto address = reinterpret_cast<uintptr_t>(room->data());
  return shelf_->pieces[{place, bytes}] = {
             room, room->data() + (round_up(address, kAlignment) - address)};
}

std::shared_ptr<char> PairMemory::map_window(Side side, off_t place, size_t bytes) const {
  std::shared_ptr<char> pages = map_pages(bytes, file_, place);
  if (side == kOutgoing) return pages;
  // The reader is the last to use them. A forked child must leave them to its parent.
  return {pages.get(), [pages, bytes, reader = getpid()](char* start) {
            if (getpid() == reader) (void)madvise(start, bytes, MADV_REMOVE);
          }};
}

}  // namespace gsnccl
