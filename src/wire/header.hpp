// The first word of every message, on every transport, and what kernels tell the host. Users'
// kernels share these, so a public header has them.
#pragma once

#include "gsnccl.h"
#include "gsnccl_protocol.cuh"

namespace gsnccl {

using namespace protocol;

static_assert(kOpLater == GSNCCL_OP_LATER && kErrorArgument == GSNCCL_ERROR_ARGUMENT &&
              kErrorState == GSNCCL_ERROR_STATE && kErrorMismatch == GSNCCL_ERROR_MISMATCH);

}  // namespace gsnccl
