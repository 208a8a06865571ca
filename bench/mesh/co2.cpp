#include "mesh/co2.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace bench {
namespace {

constexpr size_t kHeaderBytes = 132;

struct Header {
  int32_t elements;
  int corners;  // of each
};

struct Record {
  int32_t element;
  std::array<int32_t, 8> vertex;  // a quadrilateral has the first four
};

template <class... Words>
[[noreturn]] void refuse(const Words&... words) {
  std::ostringstream message;
  (message << ... << words);
  throw MeshError(message.str());
}

template <class T>
bool read(std::istream& in, T& value, size_t bytes = sizeof(T)) {
  return static_cast<bool>(in.read(reinterpret_cast<char*>(&value), bytes));
}

int32_t swap_bytes(int32_t word) { return static_cast<int32_t>(__builtin_bswap32(word)); }

// Version 1 has the numbers in fixed columns and version 2 has them anywhere, but always with
// blanks between.
Header read_header(std::istream& in) {
  std::array<char, kHeaderBytes> bytes{};
  if (!read(in, bytes)) {
    refuse("the file has ", in.gcount(), " bytes, fewer than the ", kHeaderBytes, " of a header");
  }
  const std::string header(bytes.begin(), bytes.end());
  const std::string version = header.substr(0, 5);
  if (!version.starts_with("#v00") || version[4] < '0' || version[4] > '9') {
    refuse("not a .co2 file: it does not begin with #v001 or #v002");
  }
  if (version != "#v001" && version != "#v002") {
    refuse("version ", version, " is not a .co2 file's #v001 or #v002; is it an .re2 file?");
  }

  int64_t elements = 0, fluid = 0, corners = 0;
  std::istringstream numbers(header.substr(version.size()));
  if (!(numbers >> elements >> fluid >> corners)) {
    refuse("the header lacks the counts of elements, fluid elements and vertices per element");
  }
  if (corners != 4 && corners != 8) {
    refuse("the header gives ", corners,
           " vertices per element, not 4 or 8; is it an .re2 or .ma2 file?");
  }
  if (elements < 1 || elements > kMaxElements) {
    refuse("the header gives ", elements, " elements, not 1 to ", kMaxElements);
  }
  if (fluid < 0 || fluid > elements) {
    refuse("the header gives ", fluid, " fluid elements out of ", elements);
  }
  return {static_cast<int32_t>(elements), static_cast<int>(corners)};
}

// Returns whether the file's byte order differs from this machine's.
bool read_byte_order(std::istream& in) {
  const auto is_mark = [](int32_t word) {
    return std::abs(std::bit_cast<float>(word) - 6.54321f) < 2e-4f;  // Nek5000's own tolerance
  };
  int32_t word = 0;
  if (!read(in, word) || !(is_mark(word) || is_mark(swap_bytes(word)))) {
    refuse("the byte-order mark 6.54321 does not follow the header; is it a text .con file?");
  }
  return !is_mark(word);
}

std::vector<Record> read_records(std::istream& in, Header header, bool swapped) {
  const auto [elements, corners] = header;
  std::vector<Record> records;
  for (Record record{}; std::ssize(records) < elements; records.push_back(record)) {
    if (!read(in, record, (1 + corners) * sizeof(int32_t))) {
      refuse("the file ends after ", records.size(), " of the header's ", elements, " elements");
    }
    if (swapped) {
      record.element = swap_bytes(record.element);
      for (int32_t& vertex : record.vertex) vertex = swap_bytes(vertex);
    }
  }
  if (in.peek() != std::istream::traits_type::eof()) {
    refuse("the file goes on after the header's ", elements, " elements");
  }
  return records;
}

void check_vertices(Record record, int corners) {
  const std::span vertices = std::span(record.vertex).first(corners);
  std::ranges::sort(vertices);
  if (vertices[0] < 1) {
    refuse("element ", record.element, " has vertex ", vertices[0], "; they count from 1");
  }
  if (const auto twice = std::ranges::adjacent_find(vertices); twice != vertices.end()) {
    refuse("element ", record.element, " has vertex ", *twice, " twice");
  }
}

std::vector<int32_t> corners_in_element_order(const std::vector<Record>& records, int each) {
  std::vector<int32_t> corners(records.size() * each);
  for (const Record& record : records) {
    if (record.element < 1 || record.element > std::ssize(records)) {
      refuse("record ", &record - records.data() + 1, " is of element ", record.element,
             ", not 1 to ", records.size());
    }
    check_vertices(record, each);
    int32_t* place = &corners[(record.element - 1) * each];
    if (*place != 0) refuse("element ", record.element, " is listed twice");
    std::copy_n(record.vertex.begin(), each, place);
  }
  return corners;
}

// A file's vertex numbers may have gaps of any size.
Mesh with_dense_vertices(Shape shape, std::vector<int32_t> corners) {
  std::vector<int32_t> used = corners;
  std::ranges::sort(used);
  used.erase(std::unique(used.begin(), used.end()), used.end());
  for (int32_t& vertex : corners) {
    vertex = static_cast<int32_t>(std::ranges::lower_bound(used, vertex) - used.begin());
  }
  return {shape, static_cast<int32_t>(used.size()), std::move(corners)};
}

}  // namespace

Mesh read_co2(std::istream& in) {
  const Header header = read_header(in);
  const bool swapped = read_byte_order(in);
  const std::vector<Record> records = read_records(in, header, swapped);
  return with_dense_vertices(header.corners == 4 ? Shape::kQuadrilateral : Shape::kHexahedron,
                             corners_in_element_order(records, header.corners));
}

Mesh read_co2_file(const std::string& path) {
  try {
    std::ifstream in(path, std::ios::binary);
    if (!in) refuse(std::strerror(errno));
    if (std::filesystem::is_directory(path)) refuse("it is a directory");
    return read_co2(in);
  } catch (const MeshError& error) {
    refuse(path, ": ", error.what());
  }
}

}  // namespace bench
