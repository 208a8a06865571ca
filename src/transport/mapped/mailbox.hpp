// Hands open files to other processes of this host and user, which is how CUDA shares memory. It is
// a Unix socket whose name is in no file system.
#pragma once

#include <map>

#include "core/system.hpp"

namespace gsnccl {

class Mailbox {
 public:
  Mailbox();

  uint64_t address() const { return address_; }

  // Neither call waits.
  static void send(uint64_t address, int sender, const File& file);
  // The files that have arrived, by sender.
  std::map<int, File> collect() const;

 private:
  uint64_t address_ = random_word();
  File socket_;
};

}  // namespace gsnccl
