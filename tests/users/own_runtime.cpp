// A C++ program with a C++ library of its own, which the one inside gsnccl must not disturb.
#include <gsnccl.h>

#include <array>
#include <iostream>
#include <stdexcept>
#include <string>

namespace {

void check(int status) {
  if (status != GSNCCL_SUCCESS) throw std::runtime_error(gsnccl_last_error());
}

bool adds_and_refuses() {
  const std::array<int64_t, 2> ids{7, 7};
  std::array<double, 2> u{1, 10};
  gsnccl_field field{};
  field.data = u.data();
  field.count = u.size();
  field.type = GSNCCL_F64;

  gsnccl_comm* comm = nullptr;
  gsnccl_plan* plan = nullptr;
  check(gsnccl_comm_create_self(nullptr, &comm));
  check(gsnccl_init_ids(comm, ids.size(), ids.data(), nullptr, &plan));
  check(gsnccl_apply(plan, &field, 1, GSNCCL_ADD, nullptr));
  // Each of the two C++ libraries throws, and formats a number.
  std::string refusal;
  try {
    check(gsnccl_apply(plan, &field, 12345, GSNCCL_ADD, nullptr));
  } catch (const std::runtime_error& error) {
    refusal = error.what();
  }
  check(gsnccl_free(plan));
  check(gsnccl_comm_free(comm));
  std::cout << u[0] << ' ' << u[1] << ", and: " << refusal << '\n';
  return u[0] == 11 && u[1] == 11 && refusal.find("12345") != std::string::npos;
}

}  // namespace

int main() try { return adds_and_refuses() ? 0 : 1; } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
