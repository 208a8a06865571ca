#include "harness/table.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

namespace bench {
namespace {

// Later rows are not known yet, so each kind of value gets room for its usual ones.
struct Text {
  std::string text;
  size_t room;
};

std::string fixed(double value, int decimals) {
  std::ostringstream out;
  out << std::fixed << std::setprecision(decimals) << value;
  return out.str();
}

struct Format {
  Text operator()(std::monostate) const { return {"-", 12}; }
  Text operator()(const std::string& text) const { return {text, 6}; }
  Text operator()(int64_t number) const { return {std::to_string(number), 8}; }
  Text operator()(double number) const { return {fixed(number, 2), 6}; }
  Text operator()(const Timing& timing) const {
    const double microseconds = timing.median * 1e6;
    const std::string spread = fixed(100 * (timing.slowest - timing.fastest) / timing.median, 0);
    return {fixed(microseconds, microseconds < 1000 ? 1 : 0) + " (" +
                (timing.wrong > 0 ? "WRONG" : spread + '%') + ')',
            12};
  }
};

constexpr size_t kFirstColumnRoom = 32;

}  // namespace

Row& Row::add(std::string column, Value value) {
  cells.push_back({std::move(column), std::move(value)});
  return *this;
}

Row& Row::add_timings(const Race& race, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    const std::optional<Timing> timing = race.timing(name);
    if (race.options().wants(name)) add(name, timing ? Value(*timing) : Value());
  }
  return *this;
}

Row& Row::add_number(std::string column, std::optional<double> number) {
  return add(std::move(column), number ? Value(*number) : Value());
}

Row& Row::add_speed_ups(const Race& race, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    add_ratio(std::string("x-") + name, race.best({name}), race.best({"gsnccl"}));
  }
  return *this;
}

Row& Row::add_ratio(std::string column, std::optional<double> over, std::optional<double> under) {
  return add(std::move(column), over && under ? Value(*over / *under) : Value());
}

int64_t Row::wrong() const {
  int64_t wrong = 0;
  for (const Cell& cell : cells) {
    if (const auto* timing = std::get_if<Timing>(&cell.value)) wrong += timing->wrong;
  }
  return wrong;
}

void Table::print(const Row& row) {
  std::vector<std::string> titles, texts;
  const bool first = widths_.empty();
  for (const Cell& cell : row.cells) {
    const auto [text, room] = std::visit(Format(), cell.value);
    const bool label = texts.empty() && std::holds_alternative<std::string>(cell.value);
    if (first) {
      widths_.push_back(
          std::max({label ? kFirstColumnRoom : room, text.size(), cell.column.size()}));
    }
    titles.push_back(cell.column);
    texts.push_back(text);
  }

  const auto print_line = [&](const std::vector<std::string>& line) {
    for (size_t i = 0; i < line.size(); ++i) {
      out_ << (i == 0 ? "" : "  ") << (i == 0 ? std::left : std::right)
           << std::setw(static_cast<int>(widths_.at(i))) << line[i];
    }
    out_ << '\n' << std::flush;
  };
  if (first) print_line(titles);
  print_line(texts);
}

}  // namespace bench
