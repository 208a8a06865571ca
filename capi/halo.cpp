#include "exchange/halo.hpp"

#include "boundary.hpp"

using namespace gsnccl;

struct gsnccl_halo : KernelHalo {
  using KernelHalo::KernelHalo;
};

int gsnccl_halo_create(const gsnccl_plan* plan, const gsnccl_field* fields, int nfields,
                       int version, gsnccl_halo** halo) {
  return guard([&] {
    if (halo != nullptr) *halo = nullptr;
    Setup setup = setup_on(given(plan, "plan"), Purpose::kHalo);
    const SetupScope scope(plan->comm().context());
    std::unique_ptr<gsnccl_halo> made;
    setup.attempt([&] {
      given(halo, "halo");
      made = std::make_unique<gsnccl_halo>(plan->comm());
    });
    setup.agree();
    made->open(setup, *plan, {fields, nfields}, version);
    *halo = made.release();
  });
}

int gsnccl_halo_free(gsnccl_halo* halo) {
  return guard([&] {
    const SetupScope scope(given(halo, "halo").comm().context());
    halo->check_unused();
    delete halo;
  });
}

int gsnccl_halo_give(gsnccl_halo* halo, const gsnccl_field* fields, int nfields, void* stream) {
  return guard([&] { given(halo, "halo").give({fields, nfields}, stream); });
}

int gsnccl_halo_step(gsnccl_halo* halo, gsnccl_view* view, size_t size, void* stream) {
  return guard([&] {
    given(view, "view");
    require(size == sizeof *view, "size is ", size, ", but a view has ", sizeof *view, " bytes");
    *view = given(halo, "halo").step(stream);
  });
}

int gsnccl_halo_take(gsnccl_halo* halo, const gsnccl_field* fields, int nfields, void* stream) {
  return guard([&] { given(halo, "halo").take({fields, nfields}, stream); });
}
