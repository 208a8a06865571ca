#include "exchange.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>

namespace test {
namespace {

constexpr std::byte kGuard{0xA7};
constexpr size_t kGuardBytes = 32;
constexpr int kSpareEntries = 3;

int element_size_of(const Shape& shape) {
  return shape.type == GSNCCL_BYTES ? shape.raw_bytes : size_of(shape.type);
}

gsnccl_field describe(const Shape& shape, int count, bool device) {
  gsnccl_field field{};
  field.type = shape.type | (shape.with_signs ? GSNCCL_WITH_SIGNS : 0);
  field.count = shape.layout == Layout::kExact ? count : count + kSpareEntries;
  field.components = shape.components == 1 ? 0 : shape.components;
  field.element_size = shape.raw_bytes;
  if (shape.layout == Layout::kPadded) {
    field.components = shape.components;
    field.component_stride = field.count + 5;
    field.entry_stride = 1;
    field.memory = device ? GSNCCL_MEMORY_DEVICE : GSNCCL_MEMORY_HOST;
    field.element_size = element_size_of(shape);
  } else if (shape.layout == Layout::kInterleaved) {
    field.component_stride = 1;
    field.entry_stride = shape.components;
  } else if (shape.layout == Layout::kStrided) {
    field.component_stride = 2;
    field.entry_stride = 2 * shape.components + 1;
  }
  return field;
}

Word word_at(const std::byte* element, size_t bytes) {
  Word word = 0;
  std::memcpy(&word, element, std::min(bytes, sizeof word));
  return word;
}

std::string hex(const std::byte* element, size_t bytes) {
  std::array<char, 24> text{};
  std::snprintf(text.data(), text.size(), "0x%llx",
                static_cast<unsigned long long>(word_at(element, bytes)));
  return text.data();
}

bool is_negative(int rank, int entry) { return hash(rank, entry) % 2 == 0; }

// Flips the sign bit of each part of a floating value, if its entry is negative.
void apply_sign(std::byte* element, int type, int rank, int entry) {
  if (!is_negative(rank, entry)) return;
  for (int end = part_size_of(type); end <= size_of(type); end += part_size_of(type))
    element[end - 1] ^= std::byte{0x80};
}

}  // namespace

void give_signs(const Plan& plan) {
  std::vector<int8_t> signs;
  for (int entry = 0; entry < plan.count(); ++entry)
    signs.push_back(is_negative(plan.rank().index, entry) ? -1 : 1);
  ok(gsnccl_set_signs(plan.get(), plan.count(), signs.data()));
  std::ranges::fill(signs, 0);
}

Exchange::Exchange(const Plan& plan, Call call)
    : plan_(&plan), rank_(&plan.rank()), call_(std::move(call)), seed_(rank_->random.next()) {
  lay_out();
  refill();
}

void Exchange::lay_out() {
  Random random(hash(seed_, rank_->index));
  std::vector<size_t> starts;
  size_t end = 0;
  for (const Shape& shape : call_.shapes) {
    const gsnccl_field& field = fields_.emplace_back(describe(shape, plan_->count(), call_.device));
    const size_t size = element_size_of(shape);
    const size_t alignment = shape.type == GSNCCL_BYTES ? 1 : part_size_of(shape.type);
    const size_t start =
        (end + kGuardBytes + 15) / 16 * 16 + (random.one_in(2) ? 0 : alignment * random.below(8));
    const size_t apart =
        size * (field.component_stride == 0 ? field.count : field.component_stride);
    const size_t step = size * std::max<int64_t>(field.entry_stride, 1);
    for (int c = 0; c < shape.components; ++c) {
      columns_.push_back({shape.type, size, start + apart * c, step, shape.with_signs});
    }
    starts.push_back(start);
    end = columns_.back().first + step * field.count;
  }
  buffer_.emplace(end + kGuardBytes, call_.device);
  image_.assign(buffer_->size(), kGuard);
  for (size_t f = 0; f < fields_.size(); ++f) {
    if (fields_[f].count > 0) fields_[f].data = buffer_->data() + starts[f];
  }
}

void Exchange::input(std::byte* element, size_t column, int rank, int entry, bool rewritten) const {
  const uint64_t key = hash(hash(hash(seed_ + (rewritten ? 1 : 0), column), rank), entry);
  generate({element, columns_[column].element_size}, columns_[column].type, operation_of(call_.op),
           call_.values, key);
}

void Exchange::refill() {
  seed_ = hash(seed_, 0);
  rewritten_ = false;
  for (size_t c = 0; c < columns_.size(); ++c) {
    for (int entry = 0; entry < plan_->count(); ++entry) {
      input(&image_[columns_[c].at(entry)], c, rank_->index, entry, false);
    }
  }
  copy(buffer_->data(), image_.data(), image_.size(), rank_->stream);
  synchronize(rank_->stream);
}

// The other entries are written too, with the values that they have.
void Exchange::rewrite(cudaStream_t stream) {
  rewritten_ = true;
  const std::vector<uint8_t>& writable = plan_->reference(call_.op).writable;
  for (size_t c = 0; c < columns_.size(); ++c) {
    for (int entry = 0; entry < plan_->count(); ++entry) {
      if (writable[entry] != 0) input(&image_[columns_[c].at(entry)], c, rank_->index, entry, true);
    }
  }
  copy(buffer_->data(), image_.data(), image_.size(), stream);
}

int Exchange::apply(MaybeStream stream) const {
  return gsnccl_apply(plan_->get(), fields_.data(), static_cast<int>(fields_.size()), call_.op,
                      stream.value_or(rank_->stream));
}

int Exchange::send_as(int op, int tag, cudaStream_t stream, cudaEvent_t deps) const {
  return gsnccl_nbsend(plan_->get(), fields_.data(), static_cast<int>(fields_.size()), op, tag,
                       deps, stream);
}

int Exchange::send(int tag, MaybeStream stream, cudaEvent_t deps) const {
  return send_as(call_.op, tag, stream.value_or(rank_->stream), deps);
}

int Exchange::send_for_later(int tag) const {
  return send_as(GSNCCL_OP_LATER | direction_of(call_.op), tag, rank_->stream, nullptr);
}

int Exchange::wait(int tag, MaybeStream stream) const {
  return gsnccl_nbwait(plan_->get(), call_.op, tag, stream.value_or(rank_->stream));
}

void Exchange::expected(std::byte* element, size_t column, const Fold& fold) const {
  const std::vector<uint8_t>& writable = plan_->reference(call_.op).writable;
  const size_t size = columns_[column].element_size;
  std::vector<Word> words;
  for (const Source& source : fold.sources) {
    const bool late = rewritten_ && source.read_at_wait && writable[source.index] != 0;
    input(element, column, source.rank, source.index, late);
    if (columns_[column].with_signs)
      apply_sign(element, columns_[column].type, source.rank, source.index);
    if (replaces(call_.op)) return;
    words.push_back(word_at(element, size));
  }
  const Word result =
      test::fold(columns_[column].type, operation_of(call_.op), fold.sources, words);
  std::memcpy(element, &result, size);
}

const std::byte* Exchange::download() {
  if (!buffer_->is_device()) return buffer_->data();
  // A pageable copy behind a waiting kernel would wait inside the driver, holding other threads up.
  synchronize(rank_->stream);
  downloaded_.resize(buffer_->size());
  copy(downloaded_.data(), buffer_->data(), buffer_->size(), rank_->stream);
  synchronize(rank_->stream);
  return downloaded_.data();
}

void Exchange::compare(const std::byte* actual, Where where) const {
  if (std::memcmp(actual, image_.data(), image_.size()) == 0) {
    expect(true, "", where);
    return;
  }
  std::string first = "a guard byte has changed";
  int64_t wrong = 0;
  for (size_t c = 0; c < columns_.size(); ++c) {
    const size_t size = columns_[c].element_size;
    for (int entry = 0; entry < plan_->count(); ++entry) {
      const size_t at = columns_[c].at(entry);
      if (std::memcmp(&actual[at], &image_[at], size) == 0 || wrong++ > 0) continue;
      first = "entry " + std::to_string(entry) + " of component " + std::to_string(c) + " (type " +
              std::to_string(columns_[c].type) + ") is " + hex(&actual[at], size) + ", not " +
              hex(&image_[at], size);
    }
  }
  expect(false,
         first + "; " + std::to_string(wrong) + " wrong in " + std::to_string(plan_->count()) +
             " entries of " + std::to_string(columns_.size()) + " components, with op " +
             std::to_string(operation_of(call_.op)) + " and direction " +
             std::to_string(direction_of(call_.op)),
         where);
}

void Exchange::check(Where where) {
  const std::byte* actual = download();
  // A copy keeps even a NaN's payload.
  const bool any_nan_will_do = !replaces(call_.op);
  for (size_t c = 0; c < columns_.size(); ++c) {
    const Column& column = columns_[c];
    std::vector<std::byte> result(column.element_size);
    for (const Fold& fold : plan_->reference(call_.op).folds) {
      expected(result.data(), c, fold);
      for (const int entry : fold.destinations) {
        const std::byte* found = &actual[column.at(entry)];
        std::byte* wanted = &image_[column.at(entry)];
        std::ranges::copy(result, wanted);
        if (column.with_signs) apply_sign(wanted, column.type, rank_->index, entry);
        const bool alike = any_nan_will_do && are_alike(column.type, word_at(wanted, result.size()),
                                                        word_at(found, result.size()));
        if (alike) std::memcpy(wanted, found, result.size());
      }
    }
  }
  compare(actual, where);
}

void Exchange::check_unchanged(Where where) { compare(download(), where); }

void Exchange::check_failed(bool reported, Where where) {
  const std::byte* actual = download();
  for (size_t c = 0; c < columns_.size(); ++c) {
    const Column& column = columns_[c];
    const size_t size = column.element_size;
    const bool floating = is_floating(column.type);
    std::vector<std::byte> result(size);
    for (const Fold& fold : plan_->reference(call_.op).folds) {
      expected(result.data(), c, fold);
      const bool local = std::ranges::all_of(
          fold.sources, [&](const Source& source) { return source.rank == rank_->index; });
      for (const int entry : fold.destinations) {
        const std::byte* found = &actual[column.at(entry)];
        if (is_nan(column.type, word_at(found, size)) ||
            (local && std::memcmp(found, result.data(), size) == 0)) {
          std::memcpy(&image_[column.at(entry)], found, size);
        } else if (floating && !local && !reported) {
          std::memset(&image_[column.at(entry)], 0xFF, size);  // a NaN, for the report
        }
      }
    }
  }
  compare(actual, where);
}

void Exchange::apply_and_check(Where where) {
  ok(apply(), where);
  check(where);
}

void Exchange::split_and_check(int tag, Where where) {
  ok(send(tag), where);
  ok(wait(tag), where);
  check(where);
}

LateInput::LateInput(const Exchange& exchange)
    : fields_(&exchange.buffer()), kept_(fields_->size()) {}

void LateInput::take(cudaStream_t stream) const {
  copy(kept_.data(), fields_->data(), kept_.size(), stream);
  cuda_ok(cudaMemsetAsync(fields_->data(), 0x11, kept_.size(), stream));
  synchronize(stream);
}

void LateInput::give_back(cudaStream_t stream) const {
  delay(stream, 2000);
  copy(fields_->data(), kept_.data(), kept_.size(), stream);
}

void exercise(Rank& rank, Pattern pattern, Where where) {
  const Plan plan(rank, std::move(pattern), where);
  for (const int direction : plan.pattern().directions()) {
    Exchange(plan, {GSNCCL_ADD | direction, {{GSNCCL_F64, 1, Layout::kExact}}})
        .apply_and_check(where);
    const int operation = kOperations[rank.random.below(4)];
    Exchange(plan, {operation | direction, {{GSNCCL_F32, 2, Layout::kInterleaved}, {GSNCCL_I64}}})
        .split_and_check(0, where);
    Exchange copying(plan, {GSNCCL_COPY | direction});
    if (allows_copy(plan.pattern(), direction)) {
      copying.apply_and_check(where);
    } else {
      expect_error(copying.apply(), GSNCCL_ERROR_ARGUMENT, {"COPY"}, where);
      copying.check_unchanged(where);
    }
  }
}

void apply_to(const Plan& plan, int op, int type, std::span<std::byte> values) {
  cudaStream_t stream = plan.rank().stream;
  const Buffer buffer(values.size());
  gsnccl_field field{};
  field.data = buffer.data();
  field.count = std::ssize(values) / size_of(type);
  field.type = type;
  copy(buffer.data(), values.data(), buffer.size(), stream);
  ok(gsnccl_apply(plan.get(), &field, 1, op, stream));
  synchronize(stream);
  copy(values.data(), buffer.data(), buffer.size(), stream);
  synchronize(stream);
}

std::vector<double> applied(const Plan& plan, int op, std::vector<double> values) {
  apply_to(plan, op, GSNCCL_F64, std::as_writable_bytes(std::span(values)));
  return values;
}

}  // namespace test
