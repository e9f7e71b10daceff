#include "stats/series.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace pinpoly::stats {
namespace {

using Real = long double;

__uint128_t low_words(const uint64_t* words) noexcept {
  return (static_cast<__uint128_t>(words[1]) << 64) | words[0];
}

/// The sum of the mantissas' squared deviations from their mean. The large terms that cancel are
/// subtracted as integers: with sum = n * m + r, the result is squares - m * (sum + r) - r^2 / n.
Real squared_deviations(const Moments& moments) {
  auto sum = static_cast<__int128_t>(low_words(moments.sum));
  sum = sum < 0 ? -sum : sum;
  const auto mean = static_cast<uint64_t>(sum / moments.count);
  const auto rest = static_cast<uint64_t>(sum % moments.count);
  const auto factor = static_cast<__uint128_t>(sum + rest);
  const __uint128_t low = static_cast<__uint128_t>(static_cast<uint64_t>(factor)) * mean;
  const __uint128_t high = (factor >> 64) * mean + (low >> 64);
  const auto product_low = static_cast<uint64_t>(low);
  const uint64_t borrow = moments.squares[0] < product_low ? 1 : 0;
  const Real whole =
      std::ldexp(static_cast<Real>(low_words(moments.squares + 1) - high - borrow), 64) +
      static_cast<Real>(moments.squares[0] - product_low);
  return whole - static_cast<Real>(rest) * rest / moments.count;
}

}  // namespace

void Series::add(uint64_t bucket, const Moments& moments) {
  auto at = std::ranges::lower_bound(buckets, bucket, {}, [](const auto& b) { return b.first; });
  if (at == buckets.end() || at->first != bucket) at = buckets.insert(at, {bucket, {}});
  at->second.add<NonAtomic>(moments);
}

uint64_t Series::points() const noexcept {
  uint64_t count = 0;
  for (const auto& bucket : buckets) count += bucket.second.count;
  return count;
}

const Moments* Series::integers() const noexcept {
  return !buckets.empty() && buckets.front().first == Term::kInteger ? &buckets.front().second
                                                                     : nullptr;
}

Summary Series::summary() const {
  constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();
  Summary all{0, 0, kUndefined, kUndefined, kUndefined, 0, kUndefined};
  Real sum = 0;
  Real squares = 0;
  for (const auto& [bucket, moments] : buckets) {
    all.points += moments.count;
    if (bucket == Term::kMissing) continue;
    const int exponent = Term::exponent(bucket);
    const auto real = [&](auto mantissa) {
      return std::ldexp(static_cast<Real>(mantissa), exponent);
    };
    all.min = std::fmin(all.min, static_cast<double>(real(moments.min())));
    all.max = std::fmax(all.max, static_cast<double>(real(moments.max())));
    const Real own_sum = real(static_cast<__int128_t>(low_words(moments.sum)));
    squares += std::ldexp(squared_deviations(moments), 2 * exponent);
    if (all.values > 0) {
      const Real apart = own_sum / moments.count - sum / all.values;
      squares += apart * apart * all.values * moments.count / (all.values + moments.count);
    }
    sum += own_sum;
    all.values += moments.count;
  }
  all.sum = static_cast<double>(sum);
  if (all.values > 0) all.mean = static_cast<double>(sum / all.values);
  if (all.values > 1) all.deviation = static_cast<double>(std::sqrt(squares / (all.values - 1)));
  return all;
}

}  // namespace pinpoly::stats
