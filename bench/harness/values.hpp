// The types that a checked field can hold. Baselines take fewer, and need not parse these headers.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "harness/field.hpp"

namespace bench {

// As with_any_data, but for the narrow types too.
template <class Use>
void with_any_values(const gsnccl_field& field, const Use& use) {
  with_any_data(field, use);
  if (field.type == GSNCCL_F16) use(static_cast<__half*>(field.data));
  if (field.type == GSNCCL_BF16) use(static_cast<__nv_bfloat16*>(field.data));
  if (field.type == GSNCCL_U8) use(static_cast<uint8_t*>(field.data));
}

}  // namespace bench
