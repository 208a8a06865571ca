#include "tools/summary.hpp"

#include <algorithm>
#include <array>
#include <iomanip>

#include "core/error.hpp"

namespace gsnccl {
namespace {

using Table = std::vector<std::vector<std::string>>;

std::string with_unit(double value, std::span<const char* const> units) {
  size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= 1000;
  return value == 0 ? "0" : text(std::setprecision(value < 999.5 ? 3 : 9), value, " ", units[unit]);
}

// The last column is a name, whose width on a terminal is anyone's guess.
void print(std::ostream& out, const Table& table) {
  std::vector<size_t> widths(table[0].size() - 1);
  for (const auto& row : table) {
    for (size_t c = 0; c < widths.size(); ++c) widths[c] = std::max(widths[c], row[c].size());
  }
  for (const auto& row : table) {
    for (size_t c = 0; c < widths.size(); ++c) out << std::setw(widths[c] + 2) << row[c];
    std::string name = row.back();
    std::ranges::replace_if(name, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
    out << "  " << name << '\n';
  }
  out << '\n';
}

template <class Map, class Name>
void print_totals(std::ostream& out, const Map& rows, bool phases, const char* heading,
                  const Name& name) {
  Table table{{"calls", "bytes sent", "bytes received", "host"}};
  if (phases)
    table[0].insert(table[0].end(), {"pack", "local", "wait", "unpack", "timed", "captured"});
  table[0].emplace_back(heading);
  for (const auto& [key, sum] : rows) {
    auto& row =
        table.emplace_back(std::vector{text(sum.calls), text(sum.sent_bytes),
                                       text(sum.received_bytes), time_text(sum.host_seconds)});
    if (phases) {
      row.insert(row.end(), {time_text(sum.pack_seconds), time_text(sum.local_seconds),
                             time_text(sum.wait_seconds), time_text(sum.unpack_seconds),
                             text(sum.timed), text(sum.captured)});
    }
    row.push_back(name(key));
  }
  print(out, table);
}

}  // namespace

std::string bytes_text(double bytes) {
  return with_unit(bytes, std::array{"B", "kB", "MB", "GB", "TB", "PB"});
}

std::string time_text(double seconds) {
  return with_unit(seconds * 1e9, std::array{"ns", "us", "ms", "s"});
}

void Summary::add(const Trace& trace) {
  const Profile& profile = trace.profile;
  seconds = std::max(seconds, trace.seconds);
  of_nccl_calls = profile.group == kNcclGroup;
  ranks = std::max(ranks, profile.ranks);
  dropped_events += profile.dropped_events;
  Totals& own = by_rank[profile.rank];
  for (const auto& [name, peer, transport, totals] : profile.rows) {
    if (peer == kAllPeers) {
      accumulate(by_name[{name, transport}], totals);
      accumulate(own, totals);
    } else if (peer == kChoiceRow) {
      choices[name] = transport;
    } else if (peer >= 0 && peer < profile.ranks) {
      accumulate(by_pair[{profile.rank, peer}], totals);
    }
  }
}

std::map<int, double> Summary::delays_caused() const {
  std::map<int, double> caused;
  for (const auto& [pair, totals] : by_pair) {
    const auto peer = by_rank.find(pair.second);
    if (peer == by_rank.end()) continue;
    double& most = caused[pair.second];
    most = std::max(most, totals.wait_seconds - peer->second.wait_seconds);
  }
  return caused;
}

std::optional<int> Summary::slow_rank() const {
  if (seconds == 0) return {};
  // Exchanges that are in flight together can wait for longer than the run takes.
  double longest = seconds;
  for (const auto& [rank, totals] : by_rank) longest = std::max(longest, totals.wait_seconds);
  const std::map<int, double> caused = delays_caused();
  const auto worst = std::ranges::max_element(caused, {}, [](const auto& of) { return of.second; });
  if (worst == caused.end() || worst->second <= longest / 2) return {};
  return worst->first;
}

std::string Summary::verdict() const {
  const std::optional<int> slow = slow_rank();
  if (!slow) return "No rank keeps the exchanges waiting for most of the run.";
  return text("The others wait for rank ", *slow, ", by ", time_text(delays_caused()[*slow]), ".");
}

void print_tables(std::ostream& out, const Summary& summary) {
  const bool phases = !summary.of_nccl_calls;
  out << summary.title << "\n\n";
  print_totals(
      out, summary.by_name, phases, phases ? "plan (summed over ranks)" : "function",
      [&](const auto& key) { return phases ? text(key.first, " (", key.second, ")") : key.first; });
  print_totals(out, summary.by_rank, phases, "rank", [](int rank) { return text(rank); });
  for (const auto& [name, choice] : summary.choices) out << name << ": " << choice << '\n';
  if (phases) out << summary.verdict() << '\n';
  if (std::ssize(summary.by_rank) < summary.ranks) {
    out << "Only " << summary.by_rank.size() << " of the ranks wrote a trace.\n";
  }
  if (summary.dropped_events > 0) {
    out << summary.dropped_events << " events did not fit in the traces.\n";
  }
  out << '\n';
}

}  // namespace gsnccl
