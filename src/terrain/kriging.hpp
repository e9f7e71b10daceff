// Estimates the height at one place from the ground points around it. Host and device.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "terrain/solver.hpp"

#ifdef __CUDACC__
#define PINPOLY_KEEP_LOOP
#else
#define PINPOLY_KEEP_LOOP _Pragma("GCC unroll 3")
#endif

namespace pinpoly::terrain {

/// The centroids around one cell, measured from its centre. It lists only their cells, which keeps
/// a GPU thread's stack small.
struct Neighbourhood {
  static constexpr size_t kMost = 152;

  struct Step {
    int8_t x;
    int8_t y;
  };

  PINPOLY_INLINE Neighbourhood(const Centroid* own_centre, int own_width) noexcept
      : centre(own_centre), width(own_width) {}

  PINPOLY_INLINE Centroid operator[](size_t i) const noexcept {
    const Step step = steps[i];
    const Centroid& own = centre[step.y * width + step.x];
    return {own.x + step.x, own.y + step.y, own.z, own.count};
  }

  const Centroid* centre;
  ptrdiff_t width;  ///< Of the plane that holds it.
  size_t size = 0;
  std::array<Step, kMost> steps;
};

struct Estimate {
  double height;
  bool is_planar;  ///< The centroids lie on one plane, and are too many to do so by chance.
};

namespace kriging {

constexpr size_t kFewestForPlane = 9;
constexpr size_t kMostKriged = 12;
/// A point's own noise, as a share of the variogram at a distance of one cell.
constexpr double kNugget = 0.1;
/// A centroid of more points gets no less noise, which keeps the system solvable in floats.
constexpr double kMostAveraged = 100;

PINPOLY_INLINE double distance_squared(const Centroid& p) noexcept { return p.x * p.x + p.y * p.y; }

/// A least-squares plane, in which near centroids weigh more.
class Trend {
 public:
  PINPOLY_INLINE explicit Trend(const Neighbourhood& all) noexcept {
    double weights = 0;
    double xx = 0;
    double xy = 0;
    double yy = 0;
    double xz = 0;
    double yz = 0;
    Centroid sum;
    const double first = all[0].z;
    for (size_t i = 0; i < all.size; ++i) {
      const Centroid p = all[i];
      const double weight = 1 / (distance_squared(p) + 1);
      const double z = p.z - first;
      weights += weight;
      sum = {sum.x + weight * p.x, sum.y + weight * p.y, sum.z + weight * z};
      xx += weight * p.x * p.x;
      xy += weight * p.x * p.y;
      yy += weight * p.y * p.y;
      xz += weight * p.x * z;
      yz += weight * p.y * z;
    }
    const Centroid mean{sum.x / weights, sum.y / weights, sum.z / weights};
    // The damping makes the plane level across centroids that lie on one line.
    const double damping = 1e-9 * (xx + yy + weights);
    xx += damping - sum.x * mean.x;
    yy += damping - sum.y * mean.y;
    xy -= sum.x * mean.y;
    xz -= sum.x * mean.z;
    yz -= sum.y * mean.z;
    const double determinant = xx * yy - xy * xy;
    across_ = (xz * yy - yz * xy) / determinant;
    along_ = (yz * xx - xz * xy) / determinant;
    height = first + mean.z - across_ * mean.x - along_ * mean.y;
  }

  PINPOLY_INLINE double residual(const Centroid& p) const noexcept {
    return p.z - (height + across_ * p.x + along_ * p.y);
  }

  double height;

 private:
  double across_;
  double along_;
};

/// A number for each centroid. Floats are exact enough for residuals, and with a fixed length the
/// compiler turns each loop into three vector instructions. PINPOLY_KEEP_LOOP keeps GCC from first
/// unrolling a loop wholly, after which it finds only some of the vectors.
using Row = std::array<float, kMostKriged>;

/// The variogram is the distance to the power of 1.5, which suits land.
PINPOLY_INLINE float variogram(float squared) noexcept {
  const float distance = std::sqrt(squared);
  return distance * std::sqrt(distance);
}

/// Predicts the residual at the origin. The unknowns are the weights of each centroid's difference
/// from the first, which makes the system positive definite.
PINPOLY_INLINE double krige(const Neighbourhood& all, const Trend& trend) noexcept {
  const size_t size = all.size;
  Row x{};
  Row y{};
  // A centroid stands for points that are spread over its cell. This is their expected variance.
  Row spread{};
  Row noise{};
  Row known{};
  const double first_residual = trend.residual(all[0]);
  for (size_t i = 0; i < size; ++i) {
    const Centroid p = all[i];
    x[i] = static_cast<float>(p.x);
    y[i] = static_cast<float>(p.y);
    spread[i] = static_cast<float>((1 - 1 / p.count) / 6);
    noise[i] = static_cast<float>(kNugget / std::min(p.count, double{kMostAveraged}));
    known[i] = static_cast<float>(trend.residual(p) - first_residual);
  }
  const auto variograms_from = [&](float own_x, float own_y, float own_spread) {
    Row row;
    PINPOLY_KEEP_LOOP
    for (size_t j = 0; j < kMostKriged; ++j)
      row[j] = variogram((x[j] - own_x) * (x[j] - own_x) + (y[j] - own_y) * (y[j] - own_y) +
                         spread[j] + own_spread);
    return row;
  };
  Row to_first = variograms_from(x[0], y[0], spread[0]);
  to_first[0] -= noise[0];
  const Row to_origin = variograms_from(0, 0, 0);
  Row target;
  for (size_t j = 0; j < kMostKriged; ++j)
    target[j] = to_first[j] - to_origin[j] - (to_first[0] - to_origin[0]);
  std::array<Row, kMostKriged> matrix;
  for (size_t i = 1; i < size; ++i) {
    const Row own = variograms_from(x[i], y[i], spread[i]);
    for (size_t j = 0; j < kMostKriged; ++j)
      matrix[i][j] = to_first[i] - to_first[0] + to_first[j] - own[j];
    matrix[i][i] += noise[i];
  }
  // The result is target * inverse(matrix) * known, so elimination needs no back substitution.
  double residual = first_residual;
  for (size_t i = 1; i < size; ++i) {
    const Row pivot = matrix[i];
    const float inverse = 1 / pivot[i];
    residual += target[i] * inverse * known[i];
    const auto eliminate = [&](Row& row) {
      const float factor = row[i] * inverse;
      PINPOLY_KEEP_LOOP
      for (size_t k = 0; k < kMostKriged; ++k) row[k] -= factor * pivot[k];
    };
    eliminate(target);
    eliminate(known);
    for (size_t j = i + 1; j < size; ++j) eliminate(matrix[j]);
  }
  return residual;
}

/// Keeps the kMostKriged nearest centroids. Each centroid's rank is counted by vector instructions,
/// which is faster than a selection whose branches cannot be predicted.
PINPOLY_INLINE void keep_nearest(Neighbourhood& all) noexcept {
  constexpr size_t kVector = 8;
  // Positive floats have the order of their bits. The lowest byte gives way to the centroid's
  // number, so that no two keys are equal.
  static_assert(Neighbourhood::kMost <= 256);
  std::array<int32_t, Neighbourhood::kMost + kVector> keys;
  for (size_t i = 0; i < all.size; ++i) {
    const auto bits = std::bit_cast<uint32_t>(static_cast<float>(distance_squared(all[i])));
    keys[i] = static_cast<int32_t>((bits & ~255U) | i);
  }
  for (size_t i = 0; i < kVector; ++i) keys[all.size + i] = INT32_MAX;
  const size_t padded = (all.size + kVector - 1) / kVector * kVector;
  size_t kept = 0;
  for (size_t i = 0; i < all.size; ++i) {
    uint32_t nearer = 0;
    for (size_t j = 0; j < padded; ++j) nearer += keys[j] < keys[i] ? 1 : 0;
    all.steps[kept] = all.steps[i];
    kept += nearer < kMostKriged ? 1 : 0;
  }
  all.size = kept;
}

}  // namespace kriging

/// Fits a plane to the centroids, and adds what ordinary kriging predicts of their residuals. The
/// result is within the centroids' range of heights, unless they lie on one plane, so a wall causes
/// no overshoot. There must be at least one centroid. The farthest may be removed.
PINPOLY_INLINE Estimate estimate_height(Neighbourhood& all) noexcept {
  const kriging::Trend trend(all);
  double lowest = all[0].z;
  double highest = lowest;
  double roughness = 0;
  for (size_t i = 0; i < all.size; ++i) {
    const Centroid p = all[i];
    lowest = std::min(lowest, p.z);
    highest = std::max(highest, p.z);
    roughness = std::max(roughness, std::abs(trend.residual(p)));
  }
  const bool is_planar =
      all.size >= kriging::kFewestForPlane && roughness <= 0.02 * (highest - lowest);
  if (all.size > kriging::kMostKriged) kriging::keep_nearest(all);
  const double height = trend.height + kriging::krige(all, trend);
  return {is_planar ? height : std::min(std::max(height, lowest), highest), is_planar};
}

}  // namespace pinpoly::terrain
