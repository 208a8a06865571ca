// Fields with known contents, the calls that exchange them, and the check of the result.
#pragma once

#include <array>
#include <optional>

#include "gpu.hpp"
#include "plan.hpp"
#include "values.hpp"

namespace test {

constexpr std::array<int, 4> kNumberTypes{GSNCCL_F32, GSNCCL_F64, GSNCCL_I32, GSNCCL_I64};
constexpr std::array<int, 5> kOperations{GSNCCL_ADD, GSNCCL_MUL, GSNCCL_MIN, GSNCCL_MAX,
                                         GSNCCL_COPY};
constexpr std::array kAllTypes{GSNCCL_F32,   GSNCCL_F64,         GSNCCL_I32,         GSNCCL_I64,
                               GSNCCL_BYTES, GSNCCL_COMPLEX_F32, GSNCCL_COMPLEX_F64, GSNCCL_F16,
                               GSNCCL_BF16,  GSNCCL_U8,          GSNCCL_U32,         GSNCCL_U64};
constexpr std::array kAllOperations{GSNCCL_ADD,   GSNCCL_MUL,    GSNCCL_MIN, GSNCCL_MAX,
                                    GSNCCL_COPY,  GSNCCL_AND,    GSNCCL_OR,  GSNCCL_XOR,
                                    GSNCCL_FIRST, GSNCCL_AVERAGE};

enum class Layout : uint8_t {
  kOuter,        // default strides, and more entries than the plan has
  kExact,        // default strides, and the plan's count; null data if that is 0
  kPadded,       // components outer with gaps, and every optional member given
  kInterleaved,  // components adjacent
  kStrided,      // components interleaved, with gaps between them and between entries
};
constexpr int kLayouts = 5;

struct Shape {
  int type = GSNCCL_F64;
  int components = 1;
  Layout layout = Layout::kOuter;
  int raw_bytes = 0;        // the element size of GSNCCL_BYTES
  bool with_signs = false;  // for a plan that has got `give_signs`
};

// Gives each entry a sign, which `Exchange` knows on all ranks.
void give_signs(const Plan& plan);

struct Call {
  int op = GSNCCL_ADD;
  std::vector<Shape> shapes{Shape{}};
  Values values = Values::kOrdinary;
  bool device = on_device();
};

// All fields lie in one buffer, at changing alignments and with guard bytes around them, and the
// checks compare all of it. All ranks must make their exchanges in the same order.
class Exchange {
 public:
  explicit Exchange(const Plan& plan, Call call = {});

  // New input, which is in place when this returns.
  void refill();
  // New values in every entry that the caller may write between send and wait, in stream order.
  void rewrite(cudaStream_t stream);

  // These return the library's status. The default stream is the rank's.
  using MaybeStream = std::optional<cudaStream_t>;
  [[nodiscard]] int apply(MaybeStream stream = {}) const;
  [[nodiscard]] int send(int tag, MaybeStream stream = {}, cudaEvent_t deps = nullptr) const;
  [[nodiscard]] int send_for_later(int tag) const;
  [[nodiscard]] int wait(int tag, MaybeStream stream = {}) const;

  // These read the fields on the rank's stream.
  void check(Where where = Where::current());
  void check_unchanged(Where where = Where::current());
  // After a failure. What needed a peer is NaN or, for integers, as before; what did not may also
  // be right. If a call `reported` the failure instead of queueing work, floats too may be as
  // before.
  void check_failed(bool reported, Where where = Where::current());

  void apply_and_check(Where where = Where::current());
  void split_and_check(int tag, Where where = Where::current());

  [[nodiscard]] const std::vector<gsnccl_field>& fields() const { return fields_; }
  [[nodiscard]] const Buffer& buffer() const { return *buffer_; }

 private:
  // One component of one field, as byte offsets into the buffer.
  struct Column {
    int type;
    size_t element_size;
    size_t first;
    size_t step;
    bool with_signs;
    [[nodiscard]] size_t at(int entry) const { return first + step * entry; }
  };

  void lay_out();
  void input(std::byte* element, size_t column, int rank, int entry, bool rewritten) const;
  void expected(std::byte* element, size_t column, const Fold& fold) const;
  const std::byte* download();
  void compare(const std::byte* actual, Where where) const;
  [[nodiscard]] int send_as(int op, int tag, cudaStream_t stream, cudaEvent_t deps) const;

  const Plan* plan_;
  Rank* rank_;
  Call call_;
  uint64_t seed_;
  bool rewritten_ = false;
  std::vector<gsnccl_field> fields_;
  std::vector<Column> columns_;
  std::optional<Buffer> buffer_;
  std::vector<std::byte> image_;  // what the buffer should hold
  std::vector<std::byte> downloaded_;
};

// Takes an exchange's input away, to be put back by work that the exchange has to wait for.
class LateInput {
 public:
  explicit LateInput(const Exchange& exchange);
  void take(cudaStream_t stream) const;  // done when this returns
  void give_back(cudaStream_t stream) const;

 private:
  const Buffer* fields_;
  Buffer kept_;
};

// The usual round for a pattern: each direction, whole and split, with copy done or refused.
void exercise(Rank& rank, Pattern pattern, Where where = Where::current());

// One exchange of literal values.
void apply_to(const Plan& plan, int op, int type, std::span<std::byte> values);
std::vector<double> applied(const Plan& plan, int op, std::vector<double> values);

}  // namespace test
