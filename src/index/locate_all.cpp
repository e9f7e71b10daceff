// A look-up spends its time on cache misses and mispredicted branches, so points go in blocks.
// One vector pass reads the root table for the whole block and answers most of it without a
// branch. The rest go down a level at a time, and their leaves are prefetched before the scan.
#include "index/locate_all.hpp"

#include <array>

#include "index/locate.hpp"

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "index/locate_all.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pinpoly::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using U32 = hn::CappedTag<uint32_t, 16>;
using I32 = hn::RebindToSigned<U32>;
using Units = hn::Vec<U32>;

/// Small enough that a block's sites, and the leaves prefetched for it, stay in L1 and L2.
constexpr size_t kBlock = 512;
/// How many leaves ahead to prefetch: enough to hide the latency of memory.
constexpr size_t kPrefetchDistance = 12;

#if HWY_TARGET != HWY_SCALAR
/// DoubleReader::site along one axis, for two vectors of coordinates. A coordinate off the lattice
/// becomes `size`.
template <class V>
HWY_INLINE Units to_units(V first, V second, double bias, uint64_t zero_bits, uint32_t size) {
  const hn::DFromV<V> f64;
  const hn::RebindToUnsigned<decltype(f64)> u64;
  const auto zero = hn::Set(u64, zero_bits);
  const auto limit = hn::Set(u64, size);
  const auto low = hn::Sub(hn::BitCast(u64, hn::Add(first, hn::Set(f64, bias))), zero);
  const auto high = hn::Sub(hn::BitCast(u64, hn::Add(second, hn::Set(f64, bias))), zero);
  return hn::OrderedTruncate2To(U32(), hn::Min(low, limit), hn::Min(high, limit));
}

HWY_INLINE void to_sites(const Lattice& lattice, DoubleReader /*reader*/, const Point* points,
                         Units& u, Units& v) {
  const hn::Repartition<double, U32> f64;
  hn::Vec<decltype(f64)> x0;
  hn::Vec<decltype(f64)> y0;
  hn::Vec<decltype(f64)> x1;
  hn::Vec<decltype(f64)> y1;
  hn::LoadInterleaved2(f64, &points[0].x, x0, y0);
  hn::LoadInterleaved2(f64, &points[hn::Lanes(f64)].x, x1, y1);
  u = to_units(x0, x1, lattice.bias.x, lattice.zero_bits, lattice.size.u);
  v = to_units(y0, y1, lattice.bias.y, lattice.zero_bits, lattice.size.v);
}

/// IntegerAxis::site for a vector.
HWY_INLINE Units to_units(hn::Vec<I32> value, const IntegerAxis& axis, uint32_t size) {
  const U32 u32;
  const I32 i32;
  const auto low = hn::Set(i32, axis.low);
  const auto outside = hn::Or(hn::Lt(value, low), hn::Gt(value, hn::Set(i32, axis.high)));
  const Units steps = hn::Sub(hn::BitCast(u32, value), hn::BitCast(u32, low));
  const Units site = hn::Add(hn::MulAdd(steps, hn::Set(u32, axis.whole), hn::Set(u32, axis.start)),
                             hn::MulHigh(steps, hn::Set(u32, axis.fraction)));
  return hn::IfThenElse(hn::RebindMask(u32, outside), hn::Set(u32, size), site);
}

HWY_INLINE void to_sites(const Lattice& lattice, const IntegerReader& reader,
                         const IntPoint* points, Units& u, Units& v) {
  hn::Vec<I32> x;
  hn::Vec<I32> y;
  hn::LoadInterleaved2(I32(), &points[0].x, x, y);
  u = to_units(x, reader.x, lattice.size.u);
  v = to_units(y, reader.y, lattice.size.v);
}

/// The points of a block that the root table did not answer.
struct Unanswered {
  std::array<uint32_t, kBlock> u;  // By position in the block.
  std::array<uint32_t, kBlock> v;
  std::array<uint32_t, kBlock + 16> positions;  // A vector store may write past the last.
  size_t count;

  Site site(uint32_t position) const { return {u[position], v[position]}; }
};

template <class Reader>
HWY_INLINE void read_root(const IndexView& index, const Reader& reader,
                          const typename Reader::Input* points, int32_t* ids, Unanswered& rest) {
  const U32 u32;
  const I32 i32;
  const int bits = static_cast<int>(index.root_cell_bits);
  std::array<int32_t, kBlock> cells;
  for (size_t i = 0; i < kBlock; i += hn::Lanes(u32)) {
    Units u;
    Units v;
    to_sites(index.lattice, reader, points + i, u, v);
    hn::StoreU(u, u32, &rest.u[i]);
    hn::StoreU(v, u32, &rest.v[i]);
    const auto on_lattice = hn::And(hn::Lt(u, hn::Set(u32, index.lattice.size.u)),
                                    hn::Lt(v, hn::Set(u32, index.lattice.size.v)));
    const Units cell = hn::MulAdd(hn::ShiftRightSame(v, bits), hn::Set(u32, index.root_columns),
                                  hn::ShiftRightSame(u, bits));
    hn::StoreU(
        hn::IfThenElse(hn::RebindMask(i32, on_lattice), hn::BitCast(i32, cell), hn::Set(i32, -1)),
        i32, &cells[i]);
  }
  // A loop of nothing but gathers keeps the most cache misses in flight.
  const auto none = hn::Set(i32, kNoPolygon);
  for (size_t i = 0; i < kBlock; i += hn::Lanes(u32)) {
    const auto cell = hn::LoadU(i32, &cells[i]);
    // Not ZeroIfNegative: on AVX2, Highway 1.4 applies that to each byte of an integer.
    const auto entries = hn::GatherIndex(i32, index.entries, hn::Max(cell, hn::Zero(i32)));
    hn::StoreU(hn::IfNegativeThenElse(cell, none, entries), i32, ids + i);
  }
  size_t count = 0;
  for (size_t i = 0; i < kBlock; i += hn::Lanes(u32)) {
    const auto open = hn::RebindMask(u32, hn::Lt(hn::LoadU(i32, ids + i), none));
    count += hn::CompressStore(hn::Iota(u32, i), open, u32, &rest.positions[count]);
  }
  rest.count = count;
}

template <class Reader>
HWY_INLINE void locate_block(const IndexView& index, const Reader& reader,
                             const typename Reader::Input* points, int32_t* ids) {
  Unanswered rest;
  read_root(index, reader, points, ids, rest);

  std::array<uint8_t, kBlock> size_bits;
  size_bits.fill(static_cast<uint8_t>(index.root_cell_bits));
  const auto cursor = [&](uint32_t i) { return Cursor{ids[i], size_bits[i]}; };
  std::array<uint32_t, kBlock + 1> leaves;
  size_t leaf_count = 0;
  while (rest.count > 0) {
    size_t tables = 0;
    for (size_t k = 0; k < rest.count; ++k) {
      const uint32_t i = rest.positions[k];
      rest.positions[tables] = leaves[leaf_count] = i;
      tables += entry::is_table(ids[i]) ? 1 : 0;
      leaf_count += entry::is_leaf(ids[i]) ? 1 : 0;
    }
    rest.count = tables;
    for (size_t k = 0; k < tables; ++k) {
      const uint32_t i = rest.positions[k];
      const Cursor child = child_cell(index, cursor(i), rest.site(i));
      ids[i] = child.entry;
      size_bits[i] = static_cast<uint8_t>(child.size_bits);
    }
  }

  for (size_t k = 0; k < leaf_count + kPrefetchDistance; ++k) {
    if (k < leaf_count) {
      const LeafWord* words = index.words + first_word(index, cursor(leaves[k]));
      __builtin_prefetch(words);
      __builtin_prefetch(words + 7);
    }
    if (k >= kPrefetchDistance) {
      const uint32_t i = leaves[k - kPrefetchDistance];
      ids[i] = scan_leaf(index, reader, cursor(i), rest.site(i), points[i]);
    }
  }
}
#endif

template <class Reader>
HWY_INLINE void locate_run(const IndexView& index, const Reader& reader,
                           [[maybe_unused]] bool in_blocks,
                           std::span<const typename Reader::Input> points, int32_t* ids) {
  size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  for (; in_blocks && i + kBlock <= points.size(); i += kBlock) {
    locate_block(index, reader, &points[i], ids + i);
  }
#endif
  for (; i < points.size(); ++i) ids[i] = locate(index, reader, points[i]);
}

// The index is passed by value, so that the compiler knows that writing ids cannot change it.
void locate_doubles(IndexView index, std::span<const Point> points, int32_t* ids) {
  locate_run(index, DoubleReader{}, true, points, ids);
}

void locate_integers(IndexView index, IntegerReader reader, std::span<const IntPoint> points,
                     int32_t* ids) {
  locate_run(index, reader, reader.fixed_point, points, ids);
}

}  // namespace
}  // namespace pinpoly::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pinpoly {

HWY_EXPORT(locate_doubles);
HWY_EXPORT(locate_integers);

void locate_all(const IndexView& index, std::span<const Point> points, int32_t* ids) {
  HWY_DYNAMIC_DISPATCH(locate_doubles)(index, points, ids);
}

void locate_all(const PolygonIndex& index, const PointCoding& coding, const void* points,
                size_t count, int32_t* ids) {
  if (!coding) return locate_all(index.view(), {static_cast<const Point*>(points), count}, ids);
  const std::span integers(static_cast<const IntPoint*>(points), count);
  HWY_DYNAMIC_DISPATCH(locate_integers)(index.view(), index.integer_reader(*coding), integers, ids);
}

}  // namespace pinpoly
#endif
