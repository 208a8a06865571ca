#include "profile/trace.hpp"

#include <strings.h>

#include <array>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <tuple>

#include "core/environment.hpp"
#include "core/error.hpp"

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(gsnccl_profile_totals, calls, captured, timed, sent_bytes,
                                   received_bytes, pack_seconds, local_seconds, wait_seconds,
                                   unpack_seconds, host_seconds)

namespace gsnccl {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::Row, name, peer, transport, totals)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile, group, rank, ranks, dropped_events, rows)

namespace {

using Json = nlohmann::json;

constexpr std::array kTrackNames{"calls", "pack", "local", "wait", "unpack", "NCCL calls"};

// A name that is not UTF-8 must not cost the user the trace.
std::string dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string label(const char* what, int rank, size_t track, const std::string& name) {
  return dump(
      {{"ph", "M"}, {"name", what}, {"pid", rank}, {"tid", track}, {"args", {{"name", name}}}});
}

double microseconds(uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e3; }

class Timeline {
 public:
  void add(const Json& event) {
    const double begin = event.at("ts");
    first_ = std::min(first_, begin);
    last_ = std::max(last_, begin + event.at("dur").get<double>());
    if (event.at("cat") == "apply" || event.at("cat") == "send") ++exchanges_;
  }

  // Exchanges that have no events are taken to have come at the same pace.
  double seconds(const Profile& profile) const {
    double all = 0;
    for (const Profile::Row& row : profile.rows) {
      if (row.peer == kAllPeers) all += static_cast<double>(row.totals.calls);
    }
    return exchanges_ > 0 ? (last_ - first_) / 1e6 * all / exchanges_ : 0;
  }

 private:
  double first_ = HUGE_VAL;
  double last_ = 0;
  double exchanges_ = 0;
};

}  // namespace

std::string folder_from_environment() {
  std::string value = variable("GSNCCL_PROFILE");
  for (const char* off : {"0", "off", "false", "f", "no", "n", "none", "disable", "disabled"}) {
    if (strcasecmp(value.c_str(), off) == 0) value.clear();
  }
  return value;
}

std::string make_folder(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  require(!error, "the profile's folder \"", folder, "\" cannot be made: ", error.message());
  return std::filesystem::absolute(folder);
}

TraceWriter::TraceWriter(const std::string& folder, const std::string& stem, const Profile& profile)
    : path_(make_folder(folder) + "/" + stem + ".json"), rank_(profile.rank), out_(path_) {
  out_ << "{\"gsnccl\":" << dump(profile) << ",\n\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
       << label("process_name", rank_, 0, text("rank ", rank_));
  for (size_t track = 0; track < kTrackNames.size(); ++track) {
    out_ << ",\n" << label("thread_name", rank_, track + 1, kTrackNames[track]);
  }
}

void TraceWriter::add(const Event& event) {
  Json json;
  json["ph"] = "X";
  json["name"] = event.name;
  json["cat"] = event.category;
  json["pid"] = rank_;
  json["tid"] = event.track + 1;
  json["ts"] = microseconds(event.begin);
  json["dur"] = microseconds(event.end - event.begin);
  if (event.sent_bytes > 0) json["args"]["sent_bytes"] = event.sent_bytes;
  if (event.received_bytes > 0) json["args"]["received_bytes"] = event.received_bytes;
  if (event.peer != kAllPeers) json["args"]["peer"] = event.peer;
  out_ << ",\n" << dump(json);
}

void TraceWriter::finish() {
  out_ << "\n]}\n";
  out_.close();
  require(out_.good(), "the trace \"", path_, "\" cannot be written");
}

Trace read_trace(const std::string& path) {
  Trace trace;
  Timeline timeline;
  Json key;
  // Takes each part as it ends, and has the parser keep none.
  const auto take = [&](int depth, Json::parse_event_t event, const Json& part) {
    if (depth == 1 && event == Json::parse_event_t::key) key = part;
    if (event != Json::parse_event_t::object_end) return true;
    if (depth == 1 && key == "gsnccl") {
      const auto profile = part.get<Profile>();
      require(profile.rank >= 0 && profile.rank < profile.ranks, "its rank is out of range");
      trace.profile = profile;
    }
    if (depth != 2 || key != "traceEvents") return true;
    if (trace.profile.ranks > 0 && part.contains("dur")) timeline.add(part);
    return false;
  };
  try {
    std::ifstream in(path);
    require(in.is_open(), "it cannot be opened");
    std::ignore = Json::parse(in, take);
  } catch (const std::exception& error) {
    trace.damage = error.what();
  }
  trace.seconds = timeline.seconds(trace.profile);
  return trace;
}

}  // namespace gsnccl
