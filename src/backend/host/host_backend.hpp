#pragma once

#include "backend/backend.hpp"

namespace gsnccl {

// `device` is the communicator's, or null.
std::unique_ptr<Backend> make_host_backend(const Schedule& schedule, Messenger& messenger,
                                           const Device* device);

}  // namespace gsnccl
