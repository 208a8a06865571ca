#include "profile/trace.hpp"

#include <strings.h>

#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>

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

constexpr std::array kLaneNames{"calls", "pack", "local", "wait", "unpack", "NCCL calls"};

// A name that is not UTF-8 must not cost the user the trace.
std::string dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string label(const char* what, int rank, size_t lane, const std::string& name) {
  return dump(
      {{"ph", "M"}, {"name", what}, {"pid", rank}, {"tid", lane}, {"args", {{"name", name}}}});
}

double microseconds(uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e3; }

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
  for (size_t lane = 0; lane < kLaneNames.size(); ++lane) {
    out_ << ",\n" << label("thread_name", rank_, lane + 1, kLaneNames[lane]);
  }
}

void TraceWriter::add(const Event& event) {
  Json json;
  json["ph"] = "X";
  json["name"] = event.name;
  json["cat"] = event.category;
  json["pid"] = rank_;
  json["tid"] = event.lane + 1;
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

Profile read_profile(const std::string& path) {
  const auto skip_events = [](int depth, Json::parse_event_t event, const Json& parsed) {
    return depth != 1 || event != Json::parse_event_t::key || parsed == "gsnccl";
  };
  try {
    const Json json = Json::parse(std::ifstream(path), skip_events);
    if (!json.contains("gsnccl")) return {};
    auto profile = json["gsnccl"].get<Profile>();
    require(profile.rank >= 0 && profile.rank < profile.ranks, "its rank is out of range");
    return profile;
  } catch (const std::exception& error) {
    fail(GSNCCL_ERROR_ARGUMENT, path, ": ", error.what());
  }
}

}  // namespace gsnccl
