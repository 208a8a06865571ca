#include "harness/report.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>

#include <nlohmann/json.hpp>

#include "harness/hosts.hpp"
#include "harness/nccl.hpp"
#include "harness/world.hpp"

namespace bench {
namespace {

using Json = nlohmann::ordered_json;

struct ToJson {
  Json operator()(std::monostate) const { return nullptr; }
  Json operator()(const auto& plain) const { return plain; }
  Json operator()(const Timing& timing) const {
    return {{"median_us", timing.median * 1e6},
            {"fastest_us", timing.fastest * 1e6},
            {"slowest_us", timing.slowest * 1e6},
            {"wrong", timing.wrong}};
  }
};

Json json_of(const Row& row) {
  Json object = Json::object();
  for (const Cell& cell : row.cells) object[cell.column] = std::visit(ToJson(), cell.value);
  return object;
}

}  // namespace

Report::Report(const std::string& command, std::string json_path, const std::optional<Gpu>& gpu,
               const std::vector<std::string>& notes)
    : json_path_(std::move(json_path)), table_(std::cout) {
  const char* setting = std::getenv("GSNCCL_TRANSPORT");
  const std::string transport = !gpu ? "host" : setting != nullptr ? setting : "auto";
  facts_.add("command", command).add("ranks", world_size()).add("transport", transport);
  std::string where;
  if (hosts().count() > 1) {
    const char* kind = hosts().pretended ? "pretended" : "real";
    facts_.add("hosts", hosts().layout()).add("host_kind", kind);
    where = std::string(", ") + kind + " hosts " + hosts().layout();
  }
  if (gpu) {
    facts_.add("gpu", gpu->name).add("nccl", nccl_version()).add("ranks_per_gpu", gpu->sharers);
    facts_.add("sharing", gpu->sharing());
  }
  save();  // a path that cannot be written should fail before the work, not after it

  if (!prints_table()) return;
  std::cout << "# " << command << " on " << world_size() << (world_size() == 1 ? " rank" : " ranks")
            << where << ", transport " << transport << '\n';
  if (gpu)
    std::cout << "# " << gpu->name << ", NCCL " << nccl_version() << "; " << gpu->sharing() << '\n';
  for (const std::string& note : notes) std::cout << "# " << note << '\n';
  std::cout << std::flush;
}

void Report::add(const Row& row, bool passed) {
  if (!passed || row.wrong() > 0) ++failures_;
  rows_.push_back(row);
  if (prints_table()) table_.print(row);
  save();
}

int Report::finish() const {
  if (world_rank() == 0) {
    if (json_path_ == "-") write_json(std::cout);
    if (failures_ > 0) std::cerr << "WRONG results in " << failures_ << " of the rows\n";
  }
  return failures_ == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

bool Report::prints_table() const { return world_rank() == 0 && json_path_ != "-"; }

void Report::write_json(std::ostream& out) const {
  Json json = json_of(facts_);
  json["rows"] = Json::array();
  for (const Row& row : rows_) json["rows"].push_back(json_of(row));
  out << json.dump(1, ' ', false, Json::error_handler_t::replace) << '\n' << std::flush;
}

// After every row, so that a run which is cut short leaves what it measured.
void Report::save() const {
  if (world_rank() != 0 || json_path_.empty() || json_path_ == "-") return;
  std::ofstream out(json_path_);
  write_json(out);
  if (!out) throw std::runtime_error("cannot write " + json_path_ + ": " + std::strerror(errno));
}

}  // namespace bench
