// gsnccl-profile: turns a folder of traces into tables and a picture.
#include <algorithm>
#include <filesystem>
#include <iostream>

#include "core/error.hpp"
#include "tools/summary.hpp"

namespace gsnccl {
namespace {

constexpr const char* kUsage = R"(Usage: gsnccl-profile FOLDER [PICTURE.svg]

Sums up the traces that a run with GSNCCL_PROFILE=FOLDER wrote. It prints tables, and draws the bytes
and the waiting between ranks (by default to FOLDER/summary.svg).
)";

// The busiest first.
std::vector<Summary> read_folder(const std::filesystem::path& folder) {
  require(is_directory(folder), folder, " is not a folder");
  std::map<std::string, Summary> groups;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    if (file.path().extension() != ".json") continue;
    const Trace trace = read_trace(file.path());
    const bool has_totals = trace.profile.ranks > 0;
    if (!trace.damage.empty()) {
      std::cerr << "gsnccl-profile: " << file.path()
                << (has_totals ? " is damaged after its totals, which count: " : " is left out: ")
                << trace.damage << '\n';
    }
    if (has_totals) groups[trace.profile.group].add(trace);
  }
  require(!groups.empty(), folder,
          " has no traces: a rank writes one when it frees a communicator");
  std::vector<Summary> summaries;
  for (auto& [group, summary] : groups) {
    if (!summary.by_name.empty()) summaries.push_back(std::move(summary));
  }
  std::ranges::stable_sort(summaries, std::greater(), [](const Summary& summary) {
    Totals sum{};
    for (const auto& [rank, totals] : summary.by_rank) accumulate(sum, totals);
    return std::pair(!summary.of_nccl_calls, sum.sent_bytes);
  });
  return summaries;
}

void summarise(const std::filesystem::path& folder, const std::filesystem::path& picture) {
  std::vector<Summary> summaries = read_folder(folder);
  if (summaries.empty()) std::cout << "The traces hold no exchanges.\n";
  std::vector<const Summary*> drawn;
  for (Summary& summary : summaries) {
    summary.title = summary.of_nccl_calls ? "The application's NCCL calls"
                                          : text("Communicator ", drawn.size() + 1);
    summary.title += text(", ", summary.ranks, summary.ranks == 1 ? " rank" : " ranks");
    print_tables(std::cout, summary);
    if (!summary.of_nccl_calls) drawn.push_back(&summary);
  }
  if (drawn.empty()) return;
  std::ofstream out(picture);
  draw_picture(out, drawn);
  require(out.flush().good(), picture, " cannot be written");
  std::cout << "The picture is " << picture.string() << '\n';
}

}  // namespace
}  // namespace gsnccl

int main(int argc, char** argv) {
  const std::string first = argc > 1 ? argv[1] : "";
  const bool asked = first == "-h" || first == "--help";
  if (asked || argc < 2 || argc > 3) {
    (asked ? std::cout : std::cerr) << gsnccl::kUsage;
    return asked ? 0 : 2;
  }
  try {
    gsnccl::summarise(first, argc > 2 ? argv[2] : std::filesystem::path(first) / "summary.svg");
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "gsnccl-profile: " << error.what() << '\n';
    return 1;
  }
}
