// The profiles of one communicator's ranks, added up.
#pragma once

#include <map>
#include <optional>
#include <ostream>
#include <span>

#include "profile/trace.hpp"

namespace gsnccl {

struct Summary {
  using Pair = std::pair<int, int>;  // a rank and its peer

  void add(const Trace& trace);

  // How much longer some rank waited for this one than this one waited at all. A rank that only
  // passes a delay on waits as long as it makes others wait, so it scores nothing.
  std::map<int, double> delays_caused() const;
  // The rank that causes over half of the run's time. Any less might be outweighed by a delay that
  // the exchanges never see, because the ranks wait it out in MPI_Allreduce, say.
  std::optional<int> slow_rank() const;
  std::string verdict() const;

  std::string title;
  bool of_nccl_calls = false;
  int ranks = 0;
  double seconds = 0;  // of the run; 0 if no trace tells
  int64_t dropped_events = 0;
  std::map<std::pair<std::string, std::string>, Totals> by_name;  // and by memory space
  std::map<std::string, std::string> choices;                     // by plan
  std::map<int, Totals> by_rank;
  std::map<Pair, Totals> by_pair;
};

// With a unit that suits the value.
std::string bytes_text(double bytes);
std::string time_text(double seconds);

void print_tables(std::ostream& out, const Summary& summary);

// An SVG file.
void draw_picture(std::ostream& out, std::span<const Summary* const> summaries);

}  // namespace gsnccl
