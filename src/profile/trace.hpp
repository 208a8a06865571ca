// The file that a rank writes: a Chrome trace, with the rank's totals under the key "gsnccl".
#pragma once

#include <fstream>
#include <string>
#include <vector>

#include "gsnccl.h"

namespace gsnccl {

using Totals = gsnccl_profile_totals;

inline void accumulate(Totals& sum, const Totals& more) {
  sum.calls += more.calls;
  sum.captured += more.captured;
  sum.timed += more.timed;
  sum.sent_bytes += more.sent_bytes;
  sum.received_bytes += more.received_bytes;
  sum.pack_seconds += more.pack_seconds;
  sum.local_seconds += more.local_seconds;
  sum.wait_seconds += more.wait_seconds;
  sum.unpack_seconds += more.unpack_seconds;
  sum.host_seconds += more.host_seconds;
}

constexpr int kAllPeers = -1;
// In place of a peer: the row has no totals, and its transport is the text of a plan's choice.
constexpr int kChoiceRow = -2;

// Calls beyond this many are in the totals, but have no events.
constexpr size_t kMostTracedCalls = size_t{1} << 17;

// The `group` of traces that hold the application's own NCCL calls.
constexpr const char* kNcclGroup = "nccl";

struct Profile {
  struct Row {
    std::string name;  // of a plan, or an NCCL function
    int peer;          // a rank, or kAllPeers
    std::string transport;
    Totals totals;
  };

  std::string group;  // the same for the ranks of one communicator
  int rank = 0;
  int ranks = 0;
  int64_t dropped_events = 0;
  std::vector<Row> rows;
};

// Events go straight to the file, so a long trace needs no memory.
class TraceWriter {
 public:
  // Viewers draw each on a line of its own, since the phases of an exchange overlap.
  enum Track : uint8_t { kCalls, kPack, kLocal, kWait, kUnpack, kNccl };

  struct Event {
    const std::string& name;
    const char* category;
    Track track;
    uint64_t begin, end;  // by the host's clock
    int64_t sent_bytes = 0;
    int64_t received_bytes = 0;
    int peer = kAllPeers;
  };

  // The file is `folder`/`stem`.json.
  TraceWriter(const std::string& folder, const std::string& stem, const Profile& profile);
  void add(const Event& event);
  void finish();

 private:
  std::string path_;
  int rank_;
  std::ofstream out_;
};

// The folder that GSNCCL_PROFILE names. Empty if it is not set, or is a word for "off".
std::string folder_from_environment();

// Throws unless the folder exists or can be made. Returns its absolute path.
std::string make_folder(const std::string& folder);

struct Trace {
  Profile profile;     // its `ranks` is 0 if the file has none
  double seconds = 0;  // from the rank's first exchange to the end of its last
  std::string damage;  // why the file could not be read to its end
};

// The profile comes first in the file, so a trace that was cut short usually still has it.
Trace read_trace(const std::string& path);

}  // namespace gsnccl
