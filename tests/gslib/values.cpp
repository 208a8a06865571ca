// Every form of exchange against a serial model of gslib's pairwise method. It uses nothing that
// gslib lacks, so it can be linked with gslib itself to check the model.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <map>
#include <random>
#include <vector>

#include "../users/expect.h"
#include "gslib.hpp"

namespace {

using Ids = std::vector<long long>;
template <class T>
using ByRank = std::vector<std::vector<T>>;

comm world;
std::minstd_rand random_numbers;  // the same on all ranks, so that each knows the others' input

unsigned below(unsigned end) { return random_numbers() % end; }

// ---- The model ----

template <class T>
T identity(int op) {
  using Limits = std::numeric_limits<T>;
  return op == gs_mul ? 1 : op == gs_min ? Limits::max() : op == gs_max ? Limits::lowest() : 0;
}

template <class T>
T combine(int op, T a, T b) {
  if (op == gs_add) return a + b;
  if (op == gs_mul) return a * b;
  if (op == gs_min) return b < a ? b : a;
  if (op == gs_max) return b > a ? b : a;
  if (a == 0 || b == 0) return a + b;
  // In a binary tree that is numbered from its root, their nearest common ancestor.
  auto x = static_cast<unsigned>(a), y = static_cast<unsigned>(b);
  while (x != y) (x > y ? x : y) /= 2;
  return static_cast<T>(x);
}

bool has(const Ids& ids, long long id) { return std::ranges::count(ids, id) > 0; }

// The entries of `id`, which is positive: the unflagged ones and then, if asked for, the flagged.
std::vector<size_t> entries_of(const Ids& ids, long long id, bool with_flagged) {
  std::vector<size_t> entries;
  for (const long long wanted : {id, -id}) {
    for (size_t i = 0; i < ids.size(); ++i) {
      if (ids[i] == wanted && (wanted > 0 || with_flagged)) entries.push_back(i);
    }
  }
  return entries;
}

template <class T>
std::vector<T> expected(const ByRank<long long>& ids, const ByRank<T>& values, int op,
                        bool transposed) {
  const Ids& own = ids[world.id];
  std::vector<T> result = values[world.id];
  for (size_t i = 0; i < own.size(); ++i) {
    if (own[i] == 0) continue;
    const long long id = std::abs(own[i]);
    const auto partial = [&](unsigned rank) {
      const std::vector<size_t> entries = entries_of(ids[rank], id, transposed);
      T fold = entries.empty() ? identity<T>(op) : values[rank][entries[0]];
      for (size_t k = 1; k < entries.size(); ++k)
        fold = combine(op, fold, values[rank][entries[k]]);
      return fold;
    };
    if (transposed && own[i] < 0) {
      if (i == entries_of(own, id, true)[0]) result[i] = partial(world.id);
      continue;
    }
    result[i] = partial(world.id);
    for (unsigned rank = 0; rank < world.np; ++rank) {
      if (rank != world.id && !entries_of(ids[rank], id, transposed).empty())
        result[i] = combine(op, result[i], partial(rank));
    }
  }
  return result;
}

ByRank<long long> made_unique(const ByRank<long long>& ids) {
  ByRank<long long> result = ids;
  std::map<long long, std::vector<long long*>> firsts;
  for (unsigned rank = 0; rank < world.np; ++rank) {
    for (size_t i = 0; i < ids[rank].size(); ++i) {
      const long long id = ids[rank][i];
      if (id > 0 && i == entries_of(ids[rank], id, false)[0])
        firsts[id].push_back(&result[rank][i]);
      result[rank][i] = -std::abs(id);
    }
  }
  for (const auto& [id, places] : firsts) *places[id % std::ssize(places)] = id;
  return result;
}

// ---- Input ----

// Some ranks have nothing, and some have long stretches without ids.
ByRank<long long> draw_ids(unsigned flagged_in_four) {
  const long long base = below(2) == 0 ? 0 : 1LL << 40;
  ByRank<long long> ids(world.np);
  for (Ids& own : ids) {
    for (unsigned n = below(6) == 0 ? 0 : below(30); n > 0; --n) {
      if (below(8) == 0) own.resize(own.size() + (below(4) == 0 ? 40 : 1));
      own.push_back((base + 1 + below(14)) * (below(4) < flagged_in_four ? -1 : 1));
    }
    own.resize(own.size() + below(2));
  }
  return ids;
}

// Sums and products of these are exact, in any order.
template <class T>
ByRank<T> draw_values(const ByRank<long long>& ids, int op) {
  using Limits = std::numeric_limits<T>;
  ByRank<T> values;
  for (const Ids& own : ids) {
    const bool is_odd = Limits::has_infinity && (op == gs_min || op == gs_max) && below(3) > 0;
    for (T& value : values.emplace_back(own.size())) {
      value = op == gs_bpr
                  ? static_cast<T>((0x5a5a00 + below(256)) >> (below(9) == 0 ? 31 : below(9)))
              : op == gs_mul ? static_cast<T>(below(4) == 0 ? -2 : 1)
                             : static_cast<T>(below(200)) - 100;
      if (is_odd && below(4) == 0) value = Limits::quiet_NaN();
      if (is_odd && below(6) == 0) value = below(2) == 0 ? Limits::infinity() : -Limits::infinity();
    }
  }
  return values;
}

// ---- Comparisons ----

enum Form { kSingle, kVector, kMany };

template <class T>
void compare(gs_data* handle, const ByRank<long long>& ids, int dom, int op, unsigned transpose) {
  const unsigned form = below(3);
  const bool blocks = below(2) == 0;
  const unsigned vn = form == kSingle ? 1 : 1 + below(4);
  const size_t n = ids[world.id].size();
  const auto at = [&](size_t i, unsigned k) { return form == kMany ? k * n + i : i * vn + k; };
  std::vector<T> u(n * vn), right(n * vn);
  std::vector<void*> arrays;
  for (unsigned k = 0; k < vn; ++k) {
    const ByRank<T> values = draw_values<T>(ids, op);
    const std::vector<T> result = expected(ids, values, op, transpose != 0);
    for (size_t i = 0; i < n; ++i) u[at(i, k)] = values[world.id][i], right[at(i, k)] = result[i];
    arrays.push_back(u.data() + k * n);
  }
  if (blocks) {
    if (form == kSingle) gslib_gs(u.data(), dom, op, transpose, handle, nullptr);
    if (form == kVector) gslib_gs_vec(u.data(), vn, dom, op, transpose, handle, nullptr);
    if (form == kMany) gslib_gs_many(arrays.data(), vn, dom, op, transpose, handle, nullptr);
  } else {
    int wait = -1;
    if (form == kSingle) gslib_igs(u.data(), dom, op, transpose, handle, nullptr, &wait);
    if (form == kVector) gslib_igs_vec(u.data(), vn, dom, op, transpose, handle, nullptr, &wait);
    if (form == kMany)
      gslib_igs_many(arrays.data(), vn, dom, op, transpose, handle, nullptr, &wait);
    gslib_gs_wait(wait);
  }
  for (size_t i = 0; i < u.size(); ++i) {
    if (u[i] == right[i] || (std::isnan(u[i]) && std::isnan(right[i]))) continue;
    (void)std::fprintf(stderr,
                       "rank %u, dom %d, op %d, transpose %u, form %u: u[%zu] is %g, not %g\n",
                       world.id, dom, op, transpose, form, i, 1.0 * u[i], 1.0 * right[i]);
    std::exit(EXIT_FAILURE);
  }
}

void compare_messages(gs_data* handle, const ByRank<long long>& ids) {
  const Ids& own = ids[world.id];
  std::vector<int> right;
  for (unsigned rank = 0; rank < world.np; ++rank) {
    int size = 0;
    for (size_t i = 0; rank != world.id && i < ids[rank].size(); ++i) {
      const long long id = ids[rank][i];
      if (id > 0 && i == entries_of(ids[rank], id, false)[0] && (has(own, id) || has(own, -id)))
        ++size;
    }
    if (size > 0) right.push_back(size);
  }
  int messages = -1;
  gslib_pw_data_nmsg(handle, &messages);
  EXPECT(messages == std::ssize(right));
  std::vector<int> sizes(messages);
  gslib_pw_data_size(handle, sizes.data());
  EXPECT(sizes == right);
}

void try_ids(unsigned flagged_in_four, bool unique) {
  ByRank<long long> ids = draw_ids(flagged_in_four);
  Ids own = ids[world.id];
  gs_data* handle = gslib_gs_setup(own.data(), own.size(), &world, unique ? 1 : 0, gs_pairwise, 0);
  EXPECT(own == ids[world.id]);
  gslib_gs_unique(own.data(), own.size(), &world);
  EXPECT(own == made_unique(ids)[world.id]);
  if (unique) ids = made_unique(ids);
  compare_messages(handle, ids);
  for (int op = gs_add; op <= gs_bpr; ++op) {
    for (const unsigned transpose : {0, 1}) {
      compare<double>(handle, ids, gs_double, op, transpose);
      compare<float>(handle, ids, gs_float, op, transpose);
      compare<int>(handle, ids, gs_int, op, transpose);
      compare<long>(handle, ids, below(2) == 0 ? gs_long : gs_long_long, op, transpose);
    }
  }
  gslib_gs_free(handle);
}

}  // namespace

// values [ROUNDS]
int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  world = comm_of(MPI_COMM_WORLD);
  for (long round = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 10; round > 0; --round) {
    for (const unsigned flagged_in_four : {0, 1, 3}) try_ids(flagged_in_four, false);
    try_ids(0, true);
  }
  MPI_Finalize();
}
