#pragma once

#include <cstdint>
#include <span>

#include "geometry/polygon_set.hpp"
#include "index/layout.hpp"
#include "support/pages.hpp"
#include "support/upload.hpp"

namespace pinpoly {

struct IndexOptions {
  Boundary boundary = Boundary::inside;
  /// Keep polygons that are hidden under others, for `for_each_polygon`.
  bool keep_overlaps = false;
  /// About how many points will be located. Fewer points get a coarser index that is built
  /// sooner. No answer depends on it.
  double points = 1e12;
  /// Roughly the most that tables and leaves may take. By default it follows the edge count.
  double bytes = 0;
  /// Leaves start at multiples of at least 2^this words. The alignment grows by itself for a layer
  /// that is too large for 30-bit offsets.
  uint32_t leaf_align_bits = 0;
};

/// Finds the polygon that contains a point, exactly, mostly by one table look-up.
///
/// Building takes all cores and time close to linear in the edges. It needs no tuning: tables go
/// deeper where edges are dense, as far as the job's size and a memory budget allow.
///
///     const PolygonIndex index(polygons, precedence(polygons, fids, Overlap::first), {});
///     int32_t polygon = locate(index.view(), DoubleReader{}, Point{4.36, 52.01});
///
/// It never changes once built, so any number of threads may use it.
class PolygonIndex {
 public:
  /// `polygons` must outlive the index. `order` lists each polygon once, by precedence.
  PolygonIndex(const PolygonSet& polygons, std::span<const int32_t> order,
               const IndexOptions& options);

  const IndexView& view() const noexcept { return view_; }
  IndexView uploaded(const Upload& upload) const {
    IndexView copy = view_;
    upload(copy.entries, entry_count_);
    upload(copy.words, word_count_);
    upload(copy.word_edges, word_count_);
    upload(copy.vertices, vertex_count_);
    return copy;
  }
  const Box& bounds() const noexcept { return bounds_; }
  IntegerReader integer_reader(const Scaling& scaling) const noexcept {
    return IntegerReader::make(view_.lattice, bounds_, scaling);
  }

  /// False only if no polygon contains or touches any point of the box.
  bool may_touch(const Box& box) const noexcept;

  size_t entry_count() const noexcept { return entry_count_; }
  size_t word_count() const noexcept { return word_count_; }
  size_t vertex_count() const noexcept { return vertex_count_; }
  /// Everything that `view` points to, the vertices included.
  size_t bytes() const noexcept {
    return entry_count_ * sizeof(int32_t) + word_count_ * (sizeof(LeafWord) + sizeof(uint32_t)) +
           vertex_count_ * sizeof(Point);
  }

 private:
  Box bounds_;
  IndexView view_{};
  Pages entries_;
  Pages words_;
  Pages word_edges_;
  size_t entry_count_ = 0;
  size_t word_count_ = 0;
  size_t vertex_count_;
};

}  // namespace pinpoly
