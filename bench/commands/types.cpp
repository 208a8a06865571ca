#include <array>

#include "commands/cases.hpp"
#include "harness/cuda.hpp"
#include "harness/library.hpp"
#include "harness/report.hpp"

namespace bench {
namespace {

struct Kind {
  const char* name;
  gsnccl_type type;
  int op;
  const char* against;  // an add of the same size or, for narrow types, of as many entries
};

constexpr std::array kKinds{
    Kind{"f32 add", GSNCCL_F32, GSNCCL_ADD, "f32 add"},
    Kind{"f64 add", GSNCCL_F64, GSNCCL_ADD, "f64 add"},
    Kind{"f64x2 add", GSNCCL_F64, GSNCCL_ADD, "f64x2 add"},
    Kind{"f32 average", GSNCCL_F32, GSNCCL_AVERAGE, "f32 add"},
    Kind{"f64 average", GSNCCL_F64, GSNCCL_AVERAGE, "f64 add"},
    Kind{"f64 first", GSNCCL_F64, GSNCCL_FIRST, "f64 add"},
    Kind{"c32 add", GSNCCL_COMPLEX_F32, GSNCCL_ADD, "f64 add"},
    Kind{"c32 mul", GSNCCL_COMPLEX_F32, GSNCCL_MUL, "f64 add"},
    Kind{"c64 add", GSNCCL_COMPLEX_F64, GSNCCL_ADD, "f64x2 add"},
    Kind{"c64 mul", GSNCCL_COMPLEX_F64, GSNCCL_MUL, "f64x2 add"},
    Kind{"u32 max", GSNCCL_U32, GSNCCL_MAX, "f32 add"},
    Kind{"u64 xor", GSNCCL_U64, GSNCCL_XOR, "f64 add"},
    Kind{"f16 add", GSNCCL_F16, GSNCCL_ADD, "f32 add"},
    Kind{"bf16 add", GSNCCL_BF16, GSNCCL_ADD, "f32 add"},
    Kind{"u8 or", GSNCCL_U8, GSNCCL_OR, "f32 add"},
};

}  // namespace

int run_types(const Options& options) {
  require_one_rank("types");
  const Gpu gpu = require_gpu();
  const Cases cases(options);
  Report report("types", options.json, gpu,
                {kTimingLegend, "c32 and c64 are complex; ratio is the time over that of `against`",
                 "results are not checked here, but by the tests"});
  Communicator comm;

  cases.for_each([&](const Case& c) {
    const Plan plan = comm->plan_ids(c.ids());
    const Reference reference = sum_of_copies(c.points);
    const auto untouched = device_field(reference);
    const int64_t count = plan->info().count;
    Race race(*untouched, options.race);
    std::vector<DeviceArray<char>> arrays;
    for (const Kind& kind : kKinds) {
      // Room for the widest type. These bytes are an ordinary number of each.
      const auto& array = arrays.emplace_back(std::vector<char>(16 * count, 0x3c));
      const gsnccl_field field{.data = array.data(),
                               .count = count,
                               .type = kind.type,
                               .components = std::string(kind.name).starts_with("f64x2") ? 2 : 1};
      race.enter(kind.name, plan.apply(kind.op, {field}), Outcome::kInput);
    }
    race.run();
    for (const Kind& kind : kKinds) {
      report.add(c.row()
                     .add("case", kind.name)
                     .add("gsnccl", *race.timing(kind.name))
                     .add("against", kind.against)
                     .add_ratio("ratio", race.best({kind.name}), race.best({kind.against})));
    }
  });
  return report.finish();
}

}  // namespace bench
