// The benchmark's meshes. Every figure and known answer rests on them.
#include <algorithm>
#include <bit>
#include <cstdlib>
#include <map>
#include <random>
#include <set>
#include <sstream>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "mesh/co2.hpp"
#include "mesh/generate.hpp"
#include "mesh/partition.hpp"
#include "mesh/workload.hpp"

namespace bench {

std::ostream& operator<<(std::ostream& out, const Counts& counts) {
  return out << counts.points << ':' << counts.distinct << ':' << counts.multiplicities;
}

namespace {

using Catch::Matchers::ContainsSubstring;

// Counts from the ids that `ranks` ranks would give the library, and checks the mesh's own count.
Counts tally(const std::string& spec, int order, int ranks = 1) {
  std::vector<int64_t> ids;
  for (int rank = 0; rank < ranks; ++rank) {
    const Workload workload(spec, rank, ranks);
    const std::vector<int64_t> own = workload.ids(workload.points(order));
    ids.insert(ids.end(), own.begin(), own.end());
  }
  std::ranges::sort(ids);
  CHECK(ids.front() > 0);

  Counts counts{std::ssize(ids), 0, 0};
  for (auto first = ids.begin(), last = first; first != ids.end(); first = last) {
    last = std::find_if(first, ids.end(), [&](int64_t id) { return id != *first; });
    ++counts.distinct;
    counts.multiplicities += (last - first) * (last - first);
  }
  CHECK(Workload(spec, 0, 1).counts(order) == counts);
  return counts;
}

// A box is a product of lines, and so are its counts.
Counts box_counts(Extents cells, bool periodic, int order) {
  Counts counts{1, 1, 1};
  for (int64_t n : cells) {
    const int64_t joints = periodic ? n : n - 1;
    counts.points *= n * (order + 1);
    counts.distinct *= n * (order + 1) - joints;
    counts.multiplicities *= n * (order + 1) + 2 * joints;
  }
  return counts;
}

// Where a point lies, whichever element it is seen from: its weight for each vertex.
using Place = std::map<int32_t, int>;

std::vector<Place> places_in(const Mesh& mesh, int32_t element, int order) {
  std::vector<Place> places;
  const int side = order + 1;
  const bool flat = mesh.shape == Shape::kQuadrilateral;
  for (int point = 0; point < side * side * (flat ? 1 : side); ++point) {
    const int i = point % side, j = point / side % side, k = point / side / side;
    std::vector weights{order - i - j - k, i, j, k};
    if (mesh.shape != Shape::kTetrahedron) {
      weights.clear();
      for (int c = 0; c < (flat ? 4 : 8); ++c) {
        weights.push_back((c & 1 ? i : order - i) * (c & 2 ? j : order - j) *
                          (c & 4 ? k : order - k));
      }
    }
    if (weights[0] < 0) continue;
    Place& place = places.emplace_back();
    for (size_t c = 0; c < weights.size(); ++c) {
      if (weights[c] > 0) place[mesh.corners_of(element)[c]] = weights[c];
    }
  }
  return places;
}

// A .co2 file, to be damaged before it is written out.
struct Co2 {
  std::string header = "#v001           8           8           8";
  std::vector<int32_t> words{std::bit_cast<int32_t>(6.54321f)};

  Co2() {
    const Mesh mesh = open_box({2, 2, 2});
    for (int32_t element = 0; element < mesh.elements(); ++element) {
      words.push_back(element + 1);
      for (int32_t vertex : mesh.corners_of(element)) words.push_back(vertex + 1);
    }
  }

  int32_t* record(int index) { return &words[1 + 9 * index]; }

  std::string bytes(bool big_endian = false) const {
    std::string bytes = header;
    bytes.resize(132, ' ');
    for (int32_t word : words) {
      for (int i = 0; i < 4; ++i) bytes += static_cast<char>(word >> 8 * (big_endian ? 3 - i : i));
    }
    return bytes;
  }
};

Mesh read(const std::string& bytes) {
  std::istringstream in(bytes);
  return read_co2(in);
}

// The file of a periodic sheet of 3 x 4 quadrilaterals, each turned a quarter more than the last.
Co2 sheet() {
  Co2 file;
  file.header = "#v001          12          12           4";
  file.words.resize(1);
  for (int32_t element = 0; element < 12; ++element) {
    const auto at = [&](int x, int y) { return 1 + (element + x) % 3 + (element / 3 + y) % 4 * 3; };
    std::array q{at(0, 0), at(1, 0), at(0, 1), at(1, 1)};
    for (int turn = 0; turn < element; ++turn) q = {q[1], q[3], q[0], q[2]};
    file.words.insert(file.words.end(), {element + 1, q[0], q[1], q[2], q[3]});
  }
  return file;
}

TEST_CASE("a two-dimensional .co2 file has the counts of the closed formula") {
  const bool big_endian = GENERATE(false, true);
  const int order = GENERATE(1, 2, 7);
  const int64_t n = order;
  CHECK(count_points(Topology(read(sheet().bytes(big_endian))), order) ==
        Counts{12 * (n + 1) * (n + 1), 12 * n * n, 12 * (n + 3) * (n + 3)});
}

TEST_CASE("boxes have the counts of the closed formula") {
  const int order = GENERATE(1, 2, 3, 4, 7, 11, 12);
  CAPTURE(order);
  CHECK(tally("box:3x4x5", order) == box_counts({3, 4, 5}, true, order));
  CHECK(tally("open:1x2x5", order) == box_counts({1, 2, 5}, false, order));
  CHECK(tally("box:4", order, 3) == box_counts({4, 4, 4}, true, order));
}

TEST_CASE("meshes cut from tetrahedra have the counts of the closed formula") {
  const int64_t n = GENERATE(1, 2, 3);
  const int order = GENERATE(1, 2, 3, 5);
  CAPTURE(n, order);
  const auto cube = [](int64_t x) { return x * x * x; };
  const Counts tets = tally("tets:" + std::to_string(n), order);
  CHECK(tets.points == cube(n) * (order + 1) * (order + 2) * (order + 3));
  CHECK(tets.distinct == cube(n * order + 1));

  const int64_t vertices = cube(n + 1), edges = cube(2 * n + 1) - vertices;
  const int64_t cells = 6 * cube(n), faces = 2 * cells + 6 * n * n;
  const int64_t inner = order - 1;
  const Counts turned = tally("turned:" + std::to_string(n), order);
  CHECK(turned.points == 4 * cells * cube(order + 1));
  CHECK(turned.distinct == vertices + edges + faces + cells +
                               inner * (2 * edges + 3 * faces + 4 * cells) +
                               inner * inner * (3 * faces + 6 * cells) + cube(inner) * 4 * cells);
}

// Counts cannot show a face that is numbered the wrong way round.
TEST_CASE("two points have one number exactly if they lie in one place") {
  const Topology topology(GENERATE(periodic_box({3, 3, 4}), turned_hexahedra({2, 2, 2}),
                                   tetrahedra({2, 3, 2}), read(sheet().bytes())));
  const int order = GENERATE(1, 4, 5);
  std::map<Place, int32_t> number_at;
  std::set<int32_t> numbers;
  int misplaced = 0;
  for (int32_t element = 0; element < topology.mesh().elements(); ++element) {
    const Points points = number_points(topology, order, {&element, 1});
    const std::vector<Place> places = places_in(topology.mesh(), element, order);
    REQUIRE(places.size() == points.number.size());
    for (size_t i = 0; i < places.size(); ++i) {
      const int32_t number = points.number[i];
      const bool interior = std::ssize(places[i]) == topology.mesh().corners_per_element();
      misplaced += number_at.emplace(places[i], number).first->second != number;
      misplaced += interior != (number >= points.first_interior);
      numbers.insert(number);
    }
  }
  CHECK(misplaced == 0);
  CHECK(numbers.size() == number_at.size());
}

TEST_CASE("the turned mesh has uneven valence") {
  const Mesh mesh = turned_hexahedra({2, 2, 2});
  std::vector<int> valence(mesh.vertices);
  for (int32_t vertex : mesh.corners) ++valence[vertex];
  CHECK(std::ranges::max(valence) == 48);
  CHECK(std::ranges::min(valence) == 3);
}

TEST_CASE("modifiers change what they say and nothing else") {
  const Counts plain = tally("box:3", 3);
  CHECK(tally("box:3+scramble+shuffle", 3, 2) == plain);
  CHECK(tally("box:3+huge", 3, 2) ==
        Counts{plain.points + 27, plain.distinct + 1, plain.multiplicities + 27 * 27});

  const Points points = Workload("box:3", 0, 1).points(3);
  CHECK(Workload("box:3+shuffle", 0, 1).points(3).number != points.number);
  CHECK(std::ranges::max(Workload("box:3+scramble", 0, 1).ids(points)) > int64_t{1} << 60);
}

TEST_CASE("parts are even, keep the order, and hold every element once") {
  Mesh islands = open_box({3, 3, 3});
  for (int i = 0; i < 27 * 8; ++i) islands.corners.push_back(islands.corners[i] + islands.vertices);
  islands.vertices *= 2;
  const Mesh mesh = GENERATE_COPY(open_box({1, 1, 2}), turned_hexahedra({2, 2, 3}), islands);
  const int parts = GENERATE(1, 2, 3, 7, 8);

  std::vector<int> owners(mesh.elements());
  for (int part = 0; part < parts; ++part) {
    const std::vector<int32_t> elements = elements_of_part(mesh, part, parts);
    CHECK(std::ranges::is_sorted(elements));
    CHECK(std::abs(std::ssize(elements) * parts - mesh.elements()) <= parts);
    for (int32_t element : elements) ++owners[element];
  }
  CHECK(std::ranges::count(owners, 1) == mesh.elements());
}

TEST_CASE("parts are compact") {
  const Mesh mesh = open_box({16, 16, 16});
  for (int part = 0; part < 8; ++part) {
    std::set<int32_t> vertices;
    for (int32_t element : elements_of_part(mesh, part, 8)) {
      vertices.insert(mesh.corners_of(element).begin(), mesh.corners_of(element).end());
    }
    CHECK(vertices.size() < 3 * 17 * 17);  // a slab's; a cube has 729
  }
}

TEST_CASE("a bad mesh name or order is refused with its cause") {
  const auto [spec, order, cause] = GENERATE(table<std::string, int, std::string>({
      {"box:2", 1, "at least 3 cells"},
      {"open:0", 1, "at least 1 cells"},
      {"box:3x3", 1, "'3x3' is not a size"},
      {"box:", 1, "is not a size"},
      {"box:3+shufle", 1, "'3+shufle' is not a size"},
      {"box:99999999999", 1, "is not a size"},
      {"turned:2000000000", 1, "would have over"},
      {"ball:3", 1, "neither a file nor a kind of mesh"},
      {"no-such.co2", 1, "no-such.co2: No such file"},
      {".", 1, "directory"},
      {"box:3", 0, "the order is 0"},
      {"box:30", 63, "too many"},
  }));
  CHECK_THROWS_WITH(Workload(spec, 0, 1).points(order), ContainsSubstring(cause));
}

TEST_CASE("a .co2 file reads the same in every form that it is written in") {
  Co2 file;
  SECTION("as gencon writes it") {}
  SECTION("version 2") { file.header = "#v002 8 5 8"; }
  SECTION("a header padded with zeros") { file.header.resize(132, '\0'); }
  SECTION("records out of order") {
    std::swap_ranges(file.record(0), file.record(1), file.record(5));
  }
  SECTION("gaps in the vertex numbers") { file.record(7)[8] = INT32_MAX; }
  for (bool big_endian : {false, true}) {
    const Mesh mesh = read(file.bytes(big_endian));
    CHECK(mesh.vertices == 27);
    CHECK(mesh.corners == open_box({2, 2, 2}).corners);
  }
}

TEST_CASE("a damaged .co2 file is refused with its cause") {
  const auto [damage, cause] = GENERATE(table<void (*)(Co2&), std::string>({
      {[](Co2& f) { f.header = "$MeshFormat"; }, "not a .co2 file"},
      {[](Co2& f) { f.header = "#v003 8 3 8"; }, "version #v003"},
      {[](Co2& f) { f.header = "#v002 8 3 1000 hdr"; }, "is it an .re2"},
      {[](Co2& f) { f.header = "#v001 8 8"; }, "lacks the counts"},
      {[](Co2& f) { f.header = "#v001 8 8 4"; }, "goes on after"},
      {[](Co2& f) { f.header = "#v001 8 8 6"; }, "6 vertices per element"},
      {[](Co2& f) { f.header = "#v001 -8 8 8"; }, "gives -8 elements"},
      {[](Co2& f) { f.header = "#v001 999999999999 8 8"; }, "gives 999999999999 elements"},
      {[](Co2& f) { f.header = "#v001 70000000 8 8"; }, "ends after 8 of the header's 70000000"},
      {[](Co2& f) { f.header = "#v001 8 9 8"; }, "9 fluid elements"},
      {[](Co2& f) { f.words[0] = 0; }, "byte-order mark"},
      {[](Co2& f) { f.words.pop_back(); }, "ends after 7"},
      {[](Co2& f) { f.words.push_back(0); }, "goes on after"},
      {[](Co2& f) { f.record(2)[0] = 9; }, "record 3 is of element 9"},
      {[](Co2& f) { f.record(2)[0] = 1; }, "element 1 is listed twice"},
      {[](Co2& f) { f.record(2)[4] = 0; }, "element 3 has vertex 0"},
      {[](Co2& f) { f.record(0)[2] = 1; }, "element 1 has vertex 1 twice"},
  }));
  Co2 file;
  damage(file);
  CHECK_THROWS_WITH(read(file.bytes()), ContainsSubstring(cause));
}

TEST_CASE("a .co2 file that is cut short anywhere is refused") {
  const std::string bytes = GENERATE(Co2(), sheet()).bytes();
  for (size_t size = 0; size < bytes.size(); ++size) {
    CHECK_THROWS_AS(read(bytes.substr(0, size)), MeshError);
  }
}

TEST_CASE("a mutated .co2 file is refused, or gives a mesh that can be used") {
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string bytes = Co2().bytes(round % 2 == 1);
    for (int change = round % 3; change >= 0; --change) {
      const size_t place = random() % bytes.size();
      const auto byte = static_cast<char>(random() % 2 == 0 ? random() : '0' + random() % 10);
      if (random() % 8 == 0) {
        bytes.replace(place, random() % 4, random() % 4, byte);
      } else {
        bytes[place] = byte;
      }
    }
    try {
      const Topology topology(read(bytes));
      const Points points = number_points(topology, 3, elements_of_part(topology.mesh(), 1, 3));
      REQUIRE(std::ranges::min(points.number) >= 0);
      REQUIRE(std::ranges::max(points.number) < points.distinct);
      ++accepted;
    } catch (const MeshError& error) {
      REQUIRE(std::string_view(error.what()).size() > 10);
    }
  }
  CHECK(accepted > 500);
  CHECK(accepted < 4500);
}

TEST_CASE("the meshes of nekRS and parRSB give their known answers") {
  const char* folder = std::getenv("GSNCCL_MESHES");
  if (folder == nullptr) SKIP("GSNCCL_MESHES does not name the folder of the .co2 files");
  const auto [name, order, known] = GENERATE(table<std::string, int, Counts>({
      {"ethier", 1, {256, 53, 1368}},
      {"ethier", 3, {2048, 997, 5560}},
      {"ethier", 7, {16384, 11621, 28728}},
      {"turbPipe", 1, {51840, 7381, 385560}},
      {"turbPipe", 3, {414720, 182629, 1336056}},
      {"turbPipe", 7, {3317760, 2263717, 6307704}},
      {"tgv", 1, {64000, 8000, 512000}},
      {"tgv", 3, {512000, 216000, 1728000}},
      {"tgv", 7, {4096000, 2744000, 8000000}},
      {"pb146", 1, {497056, 72117, 3861794}},
      {"pb146", 3, {3976448, 1772553, 12972118}},
      {"pb146", 7, {31811584, 21837585, 60493502}},
      {"2d/eddy", 7, {16384, 12544, 25600}},
  }));
  CAPTURE(name, order);
  CHECK(tally(folder + ("/" + name + ".co2"), order, 2) == known);
}

}  // namespace
}  // namespace bench
