// nanobind's own library, which comes as source.
#include <nb_combined.cpp>  // NOLINT(bugprone-suspicious-include)
