// The kernel that combines an exchange's tiles and takes a dot product of the result in one pass.
#include "backend/gpu/early_launch.hpp"
#include "backend/gpu/products.cuh"
#include "backend/gpu/reduction.hpp"
#include "backend/gpu/tile.cuh"

namespace gsnccl {
namespace {

struct Arguments {
  Launch launch;
  TileDot dot;
};

// One thread's sum for one lane. The other entries lie among the members that count, so the block
// fetches their sectors once.
template <class Access>
__device__ __forceinline__ double combine_and_add(const Arguments& arguments, const Access& x,
                                                  const Access& y) {
  using Word = typename Access::Word;
  const Launch& launch = arguments.launch;
  const TileDot& dot = arguments.dot;
  extern __shared__ uint64_t shared[];  // NOLINT(modernize-avoid-c-arrays)
  const SharedWords<Word> values{uniform(static_cast<uint32_t>(__cvta_generic_to_shared(shared)))};
  const bool has_tile = blockIdx.x < dot.tiles.count;
  uint32_t chunk = __ldg(dot.starts + blockIdx.x) + threadIdx.x / kWarpThreads;
  const uint32_t end = __ldg(dot.starts + blockIdx.x + 1);
  const uint32_t counted =
      has_tile ? __ldg(dot.members + blockIdx.x * kBlockThreads + threadIdx.x) : 0;
  uint32_t word = mask_word(dot.others, chunk, end);
  TileThread self = has_tile ? read_tile(launch, blockIdx.x) : TileThread{};
  await_earlier_kernels();
  admit_next_kernel();

  fetch_members(launch, self, x, values);
  // While those travel, and before y's members take up registers.
  double sum = 0;
  for (; chunk < end; chunk += kBlockWarps) {
    const uint32_t next_word = mask_word(dot.others, chunk + kBlockWarps, end);
    each_product(x, y, chunk, word, [&](double term) { sum += term; });
    word = next_word;
  }
  self.forget_derived();
  cuda::std::array<Word, kThreadMembers> ys{};
  each_member([&](uint32_t i) {
    if ((counted >> i & 1) != 0) ys[i] = y.load(self.entries[i]);
  });
  await_fetches();
  __syncthreads();
  x.with(launch.op, [&](auto combine) { fold_tile(self, values, combine, Unfinished{}); });
  __syncthreads();
  self.forget_derived();
  each_member([&](uint32_t i) {
    const Word result = values.load(self.place(i));
    if ((self.written >> i & 1) != 0) x.store(self.entries[i], result);
    if ((counted >> i & 1) != 0) sum += product_of(result, ys[i]);
  });
  return sum;
}

template <class Word>
__global__ __launch_bounds__(kBlockThreads, sizeof(Word) == 4 ? 5 : 4) void tile_dot_kernel(
    const __grid_constant__ Arguments arguments) {
  const auto access = [](const Field& field) {
    return WordAccess<Word, false>{
        lane_of<LaneKinds::kNumbers>(&field, 1, blockIdx.y, GSNCCL_ADD, nullptr)};
  };
  const Factors& factors = arguments.dot.factors;
  const double sum = block_sum(combine_and_add(arguments, access(factors.x), access(factors.y)));
  if (threadIdx.x == 0) arguments.dot.partials[blockIdx.y * gridDim.x + blockIdx.x] = sum;
}

struct SurveyArguments {
  Launch launch;
  TileSurvey survey;
};

// A thread looks its members up.
__global__ void survey_kernel(const __grid_constant__ SurveyArguments arguments) {
  const TileSurvey& survey = arguments.survey;
  const TileThread self = read_tile(arguments.launch, blockIdx.x);
  await_earlier_kernels();
  uint32_t counted = 0;
  uint32_t end = 0;
  each_member([&](uint32_t i) {
    if ((self.present >> i & 1) == 0) return;
    const uint32_t entry = self.entries[i];
    const uint32_t bit = 1U << entry % kMaskBits;
    if ((atomicAnd(&survey.mask[entry / kMaskBits], ~bit) & bit) != 0) counted |= 1U << i;
    end = max(end, entry / kMaskChunk + 1);
  });
  survey.members[blockIdx.x * kBlockThreads + threadIdx.x] = counted;
  end = __reduce_max_sync(kAllThreads, end);
  if (threadIdx.x % kWarpThreads == 0) atomicMax(&survey.ends[blockIdx.x], end);
}

enum : uint8_t { kSurvey, kOfFloats, kOfDoubles };

}  // namespace

void load_tile_dot_kernels(KernelSetup& setup) {
  setup.tile_dot_builds = {load_kernel(survey_kernel), load_kernel(tile_dot_kernel<uint32_t>),
                           load_kernel(tile_dot_kernel<uint64_t>)};
}

void launch_tile_survey(const KernelSetup& setup, const DeviceTiles& tiles,
                        const TileSurvey& survey, cudaStream_t stream) {
  SurveyArguments arguments{{}, survey};
  arguments.launch.tiles = tiles;
  launch_early(setup, setup.tile_dot_builds[kSurvey], tiles.count, 0, &arguments, stream);
}

void launch_tile_dot(const KernelSetup& setup, const TileDot& dot, cudaStream_t stream) {
  Arguments arguments{{}, dot};
  arguments.launch.tiles = dot.tiles;
  arguments.launch.op = dot.op;
  arguments.launch.direction = dot.direction;
  const uint32_t word_bytes = dot.factors.x.type.word_bytes;
  launch_early(setup, setup.tile_dot_builds[word_bytes == 4 ? kOfFloats : kOfDoubles],
               dim3(dot.blocks, dot.factors.lanes), kLaneWords * word_bytes, &arguments, stream);
}

}  // namespace gsnccl
