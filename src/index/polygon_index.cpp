// Builds the index by halving cells as a quadtree would, but stores only every few levels, as
// tables. Halving touches each edge once a level and splits freely among threads; the tables make
// the look-up short.
#include "index/polygon_index.hpp"

#include <oneapi/tbb/enumerable_thread_specific.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <exception>
#include <memory>

#include "index/budget.hpp"
#include "index/cell.hpp"
#include "index/leaf.hpp"
#include "support/threads.hpp"

namespace pinpoly {
namespace {

using detail::Budget;
using detail::Cell;
using detail::Square;

/// Below 2^6 units a side, a cell's padding outweighs the cell.
constexpr uint32_t kMinCellBits = 6;
/// Scanning a leaf this short costs no more than a look-up in a further table.
constexpr size_t kShortLeaf = 4;
/// From this many points on, the index no longer grows with the job, and so neither does memory.
constexpr double kLargeJob = 8e6;
/// Every point reads the root table, so it stays near the size of a cache unless the layer has
/// more edges than this.
constexpr double kRootCells = 2.2e6;
/// A finer root saves most points a second look-up, so it may be sparser than the tables below.
constexpr double kRootCellsPerEdge = 64;
constexpr double kCellsPerEdge = 4;

/// An arena is full. The build starts again with larger ones.
struct ArenaFull : std::exception {};

/// Allocates ranges of an array for many threads. Each thread takes a block at a time, to avoid
/// contention on the counter.
class Arena {
 public:
  static constexpr size_t kBlock = 2048;
  struct Block {
    size_t next = 0;
    size_t end = 0;
  };

  Arena(size_t start, size_t capacity, size_t alignment)
      : used_(aligned(start, alignment)), capacity_(capacity), alignment_(alignment) {}

  /// Returns the start of at least `count` free elements. Follow it with `take`.
  size_t reserve(Block& block, size_t count) {
    if (block.next + count > block.end) {
      const size_t size = aligned(std::max(count, kBlock), alignment_);
      block.next = used_.fetch_add(size);
      block.end = block.next + size;
      if (block.end > capacity_) throw ArenaFull();
    }
    return block.next;
  }
  void take(Block& block, size_t count) const { block.next += aligned(count, alignment_); }
  size_t used() const { return used_; }

 private:
  static size_t aligned(size_t n, size_t alignment) {
    return (n + alignment - 1) & ~(alignment - 1);
  }

  std::atomic<size_t> used_;
  size_t capacity_;
  size_t alignment_;
};

/// A table being filled.
struct Table {
  int32_t* entries;
  Site corner;
  uint32_t columns;
  uint32_t rows;
  uint32_t cell_bits;
  Budget budget;
  detail::Division division;
};

/// Scratch memory for one task: a cell and a splitter for each size of square.
struct Workspace {
  std::array<Cell, 33> cells;
  std::array<detail::Splitter, 33> splitters;
  Arena::Block* entry_block;
  Arena::Block* word_block;
};

class Builder {
 public:
  Builder(const IndexView& index, int32_t* entries, LeafWord* words, uint32_t* word_edges,
          Arena& entry_arena, Arena& word_arena)
      : index_(index),
        entries_(entries),
        words_(words),
        word_edges_(word_edges),
        entry_arena_(&entry_arena),
        word_arena_(&word_arena) {}

  /// A task never changes threads, so its workspace may point at that thread's arena blocks.
  std::unique_ptr<Workspace> workspace() {
    auto work = std::make_unique<Workspace>();
    work->entry_block = &entry_blocks_.local();
    work->word_block = &word_blocks_.local();
    return work;
  }

  /// Writes the entries of `table` that `cell` covers.
  void fill(const Table& table, const Cell& cell, Workspace& work) {
    const uint32_t bits = cell.square.size_bits;
    const uint32_t column = (cell.square.corner.u - table.corner.u) >> table.cell_bits;
    const uint32_t row = (cell.square.corner.v - table.corner.v) >> table.cell_bits;
    if (column >= table.columns || row >= table.rows) return;
    int32_t* first = table.entries + size_t{row} * table.columns + column;
    const uint32_t side = 1U << (bits - table.cell_bits);

    if (cell.edges.empty()) {
      const int32_t entry = cell.uniform() ? cell.answer() : leaf(cell, work);
      for (size_t r = 0; r < std::min(side, table.rows - row); ++r) {
        std::fill_n(first + r * table.columns, std::min(side, table.columns - column), entry);
      }
    } else if (side == 1) {
      const auto edges = static_cast<double>(cell.edges.size());
      *first = table_or_leaf(cell, table.division.share(table.budget, edges), work);
    } else {
      fill_quarters(table, cell, side, work);
    }
  }

 private:
  void fill_quarters(const Table& table, const Cell& cell, uint32_t side, Workspace& work) {
    const uint32_t bits = cell.square.size_bits;
    detail::Splitter& splitter = work.splitters[bits];
    splitter.split(index_, cell);
    const auto fill_quarter = [&](uint32_t q, Workspace& own) {
      splitter.quarter(q, own.cells[bits - 1]);
      fill(table, own.cells[bits - 1], own);
    };
    // A task costs as much as a few hundred edges.
    if (cell.edges.size() > 1024 || side >= 128) {
      parallel_for(4, [&](uint32_t q) { fill_quarter(q, *workspace()); });
    } else {
      for (uint32_t q = 0; q < 4; ++q) fill_quarter(q, work);
    }
  }

  int32_t table_or_leaf(const Cell& cell, Budget budget, Workspace& work) {
    const Square square = cell.square;
    const detail::TableRule rule{std::min(entry::kMaxTableDepth, square.size_bits - kMinCellBits),
                                 Box::kFar, kCellsPerEdge};
    // Measuring the edges is costly, so first test with a guess of their length.
    detail::EdgeLoad load{.edges = static_cast<double>(cell.edges.size()), .length = 1};
    if (index_.keep_overlaps) {
      const auto covers = std::ranges::count(cell.runs, true, &detail::Run::holds_anchor);
      load.hidden = std::max(static_cast<double>(covers) - 1, 0.0);
    }
    if (cell.edges.size() <= kShortLeaf || table_depth(load, budget, rule) == 0) {
      return leaf(cell, work);
    }
    load.length = detail::length_within(index_, cell);
    const uint32_t depth = table_depth(load, budget, rule);
    if (depth == 0) return leaf(cell, work);

    const uint32_t side = 1U << depth;
    const size_t start = entry_arena_->reserve(*work.entry_block, size_t{side} * side);
    entry_arena_->take(*work.entry_block, size_t{side} * side);
    fill({entries_ + start, square.corner, side, side, square.size_bits - depth, budget,
          load.divided(depth)},
         cell, work);
    return entry::table(static_cast<uint32_t>(start), depth);
  }

  int32_t leaf(const Cell& cell, Workspace& work) {
    const size_t start = word_arena_->reserve(*work.word_block, detail::most_leaf_words(cell));
    word_arena_->take(*work.word_block,
                      detail::write_leaf(index_, cell, words_ + start, word_edges_ + start));
    return entry::leaf(static_cast<uint32_t>(start >> index_.leaf_align_bits));
  }

  IndexView index_;
  int32_t* entries_;
  LeafWord* words_;
  uint32_t* word_edges_;
  Arena* entry_arena_;
  Arena* word_arena_;
  tbb::enumerable_thread_specific<Arena::Block> entry_blocks_;
  tbb::enumerable_thread_specific<Arena::Block> word_blocks_;
};

/// A small layer's index fits a GPU's L2 cache, a medium one gets enough for short leaves, and a
/// huge one gets enough to list each edge about twice.
double default_bytes(double edges) {
  return std::max(std::clamp(200 * edges, 32e6, 140e6), 36 * edges);
}

/// The mean number of polygons over a point of the lattice, minus one.
double hidden_depth(const PolygonSet& polygons, const Lattice& lattice) {
  double area = 0;
  for (size_t p = 0; p < polygons.size(); ++p) area += polygons.area(p);
  const double depth = area * lattice.per_unit / lattice.size.u * lattice.per_unit / lattice.size.v;
  return std::clamp(depth - 1, 0.0, static_cast<double>(polygons.size()));
}

/// The root table covers only the part of the lattice that is in use.
Table root_table(const IndexView& index, const Cell& layer, double hidden,
                 const IndexOptions& options) {
  const auto edges = static_cast<double>(layer.edges.size());
  const Site size = index.lattice.size;
  const detail::EdgeLoad load{edges, detail::length_within(index, layer), size.u * 0x1p-32,
                              size.v * 0x1p-32, hidden};
  const Budget budget{options.bytes > 0 ? options.bytes : default_bytes(edges),
                      options.points < kLargeJob ? options.points : IndexOptions().points};
  const double max_cells = std::clamp(edges, kRootCells, entry::kMaxTablePlace * 2.0);
  const uint32_t depth =
      std::max(1U, table_depth(load, budget, {20, max_cells, kRootCellsPerEdge}));
  const uint32_t bits = 32 - depth;
  return {.columns = ((size.u - 1) >> bits) + 1,
          .rows = ((size.v - 1) >> bits) + 1,
          .cell_bits = bits,
          .budget = budget,
          .division = load.divided(depth)};
}

/// Whether no polygon reaches any cell of the table in the rectangle from `low` to `high`.
bool all_outside(const IndexView& index, const int32_t* table, uint32_t columns, uint32_t bits,
                 Site low, Site high) {
  const uint32_t last = (1U << bits) - 1;
  for (uint32_t row = low.v >> bits; row <= high.v >> bits; ++row) {
    for (uint32_t column = low.u >> bits; column <= high.u >> bits; ++column) {
      const int32_t cell = table[size_t{row} * columns + column];
      if (cell == kNoPolygon) continue;
      if (!entry::is_table(cell)) return false;
      const Site corner{column << bits, row << bits};
      const uint32_t depth = entry::table_depth(cell);
      if (!all_outside(index, index.entries + entry::table_start(cell), 1U << depth, bits - depth,
                       {std::max(low.u, corner.u) - corner.u, std::max(low.v, corner.v) - corner.v},
                       {std::min(high.u - corner.u, last), std::min(high.v - corner.v, last)})) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

PolygonIndex::PolygonIndex(const PolygonSet& polygons, std::span<const int32_t> order,
                           const IndexOptions& options)
    : bounds_(polygons.vertices.empty() ? Box{{0, 0}, {0, 0}} : polygons.bounds()),
      vertex_count_(polygons.vertices.size()) {
  view_.lattice = Lattice::covering(bounds_);
  view_.vertices = polygons.vertices.data();
  view_.boundary = options.boundary;
  view_.keep_overlaps = options.keep_overlaps;
  const Cell layer = detail::whole_layer(polygons, order, view_.lattice);
  const double hidden = options.keep_overlaps ? hidden_depth(polygons, view_.lattice) : 0;
  Table root = root_table(view_, layer, hidden, options);
  view_.root_columns = root.columns;
  view_.root_cell_bits = root.cell_bits;
  const size_t root_size = size_t{root.columns} * root.rows;

  // The budget is an estimate. Untouched pages cost nothing, so reserve well above it.
  const size_t blocks = Arena::kBlock * thread_count();
  constexpr size_t kMostEntries = size_t{entry::kMaxTablePlace} * 4;
  for (size_t capacity = static_cast<size_t>(root.budget.bytes / 4) + blocks;; capacity *= 4) {
    view_.leaf_align_bits = options.leaf_align_bits;
    while ((capacity >> view_.leaf_align_bits) > entry::kMaxLeafPlace) ++view_.leaf_align_bits;
    const size_t entry_capacity = std::min(root_size + capacity, kMostEntries);
    entries_ = Pages(entry_capacity * sizeof(int32_t));
    words_ = Pages(capacity * sizeof(LeafWord));
    word_edges_ = Pages(capacity * sizeof(uint32_t));
    Arena entry_arena(root_size, entry_capacity, 4);
    Arena word_arena(0, capacity, size_t{1} << view_.leaf_align_bits);
    root.entries = entries_.as<int32_t>();
    try {
      Builder builder(view_, root.entries, words_.as<LeafWord>(), word_edges_.as<uint32_t>(),
                      entry_arena, word_arena);
      builder.fill(root, layer, *builder.workspace());
    } catch (const ArenaFull&) {
      if (entry_arena.used() > kMostEntries) root.budget.bytes /= 2;
      continue;
    }
    entry_count_ = entry_arena.used();
    word_count_ = word_arena.used();
    break;
  }
  view_.entries = entries_.as<int32_t>();
  view_.words = words_.as<LeafWord>();
  view_.word_edges = word_edges_.as<uint32_t>();
}

bool PolygonIndex::may_touch(const Box& box) const noexcept {
  if (!box.meets(bounds_)) return false;
  // Rounding to sites keeps the order of coordinates, so the corners' sites bound all others.
  Site low{};
  Site high{};
  DoubleReader::site(view_.lattice,
                     {std::max(box.min.x, bounds_.min.x), std::max(box.min.y, bounds_.min.y)}, low);
  DoubleReader::site(view_.lattice,
                     {std::min(box.max.x, bounds_.max.x), std::min(box.max.y, bounds_.max.y)},
                     high);
  return !all_outside(view_, view_.entries, view_.root_columns, view_.root_cell_bits, low, high);
}

}  // namespace pinpoly
