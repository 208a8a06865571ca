// From a mesh's name on the command line to the ids that one rank gives the library.
#pragma once

#include <string>

#include "mesh/numbering.hpp"

namespace bench {

inline constexpr const char* kMeshHelp =
    "A mesh is a 2D or 3D .co2 file, or KIND:N or KIND:NxNxN with N cells each way:\n"
    "- box: a periodic box of hexahedra\n"
    "- open: an open box of hexahedra\n"
    "- turned: 24 turned hexahedra per cell, with uneven valence\n"
    "- tets: 6 tetrahedra per cell\n"
    "Any of these may follow, as in box:20+shuffle+huge:\n"
    "- +shuffle: a rank's entries are in random order\n"
    "- +scramble: ids are spread over 63 bits\n"
    "- +huge: one more entry per element, all of them in one group";

class Workload {
 public:
  // `spec` is as kMeshHelp describes.
  Workload(const std::string& spec, int rank, int ranks);

  // The spec without a file's folder and extension.
  const std::string& name() const { return name_; }
  // Over all ranks.
  Counts counts(int order) const;
  // This rank's.
  Points points(int order) const;
  std::vector<int64_t> ids(const Points& points) const;

 private:
  struct Spec {
    std::string mesh;
    bool shuffle = false;
    bool scramble = false;
    bool huge = false;
  };
  static Spec parse(const std::string& text);

  Spec spec_;
  std::string name_;
  int rank_;
  Topology topology_;
  std::vector<int32_t> elements_;
};

}  // namespace bench
