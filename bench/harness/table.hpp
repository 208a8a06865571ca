#pragma once

#include <iosfwd>
#include <variant>

#include "harness/race.hpp"

namespace bench {

using Value = std::variant<std::monostate, std::string, int64_t, double, Timing>;

struct Cell {
  std::string column;
  Value value;
};

struct Row {
  std::vector<Cell> cells;

  Row& add(std::string column, Value value);
  // Named like the contender. It is left out if the race's options leave that out.
  Row& add_timings(const Race& race, const std::vector<std::string>& names);
  Row& add_number(std::string column, std::optional<double> number);
  // A column x-NAME for each: its time over that of "gsnccl".
  Row& add_speed_ups(const Race& race, std::initializer_list<const char*> names);
  // Blank unless both ran.
  Row& add_ratio(std::string column, std::optional<double> over, std::optional<double> under);

  int64_t wrong() const;
};

inline constexpr const char* kTimingLegend =
    "microseconds per call: median (slowest batch minus fastest, as a share of the median)";

// Prints each row as it comes, so that a run which is cut short still shows what it measured.
class Table {
 public:
  explicit Table(std::ostream& out) : out_(out) {}
  void print(const Row& row);

 private:
  std::ostream& out_;
  std::vector<size_t> widths_;
};

}  // namespace bench
