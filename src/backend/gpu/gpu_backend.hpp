// The back end for device memory. It keeps each tag's steps in order across the caller's streams,
// and its memory alive for the caller's graphs.
#pragma once

#include "backend/backend.hpp"
#include "backend/gpu/gpu.hpp"

namespace gsnccl {

// Making and destroying one need a SetupScope.
std::unique_ptr<Backend> make_gpu_backend(const Schedule& schedule, const Peers& peers, Gpu& gpu);

}  // namespace gsnccl
