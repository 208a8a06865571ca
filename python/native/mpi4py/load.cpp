#include "load.hpp"

#include <dlfcn.h>

#include <gsnccl.hpp>

#define DEFINE(name, ...) decltype(MPI_##name) MPI_##name;
GSNCCL_MPI_HANDLES(DEFINE)
GSNCCL_MPI_NUMBERS(DEFINE)
GSNCCL_MPI_FUNCTIONS(DEFINE)

// The adapter's own check is for a library that was built for one kind of MPI.
extern "C" int gsnccl_check_mpi_running() {
  int initialized = 0, finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  if (initialized != 0 && finalized == 0) return GSNCCL_SUCCESS;
  return gsnccl_report(GSNCCL_ERROR_STATE, "mpi4py has not started MPI, or has ended it");
}

namespace binding {
namespace {

namespace nb = nanobind;

void* found(void* symbol) {
  if (symbol != nullptr) return symbol;
  const char* why = dlerror();
  throw gsnccl::Error(GSNCCL_ERROR_MESSAGING,
                      std::string("cannot reach mpi4py's MPI: ") + (why != nullptr ? why : ""));
}

}  // namespace

MPI_Comm load_mpi(nb::handle comm) {
  const nb::object mpi = nb::module_::import_("mpi4py.MPI");
  const auto handle_of = [&](nb::handle of) {
    return nb::cast<uintptr_t>(mpi.attr("_handleof")(of));
  };

  static bool loaded = false;
  if (!loaded) {
    // A search in mpi4py's extension module goes on into the libraries that it links.
    const auto path =
        nb::cast<nb::bytes>(nb::module_::import_("os").attr("fsencode")(mpi.attr("__file__")));
    void* library = found(dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD));
#define LOAD_HANDLE(name) MPI_##name = handle_of(nb::object(mpi.attr(#name)));
#define LOAD_NUMBER(name) MPI_##name = nb::cast<int>(mpi.attr(#name));
#define LOAD_FUNCTION(name, ...) \
  MPI_##name = reinterpret_cast<decltype(MPI_##name)>(found(dlsym(library, "MPI_" #name)));
    GSNCCL_MPI_HANDLES(LOAD_HANDLE)
    GSNCCL_MPI_NUMBERS(LOAD_NUMBER)
    GSNCCL_MPI_FUNCTIONS(LOAD_FUNCTION)
    loaded = true;
  }
  return handle_of(comm);
}

}  // namespace binding
