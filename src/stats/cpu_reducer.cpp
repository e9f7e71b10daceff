#include "stats/cpu_reducer.hpp"

#include <oneapi/tbb/enumerable_thread_specific.h>

#include <algorithm>

#include "support/threads.hpp"

namespace pinpoly::stats {
namespace {

template <class Entry>
class ThreadTable {
 public:
  /// Returns the key's entry, which is all zeros if it is new.
  Entry& find(Key key, Accumulator& accumulator) {
    if (used_ > kSize / 2) drain(accumulator);
    if (entries_.empty()) entries_.resize(kSize);
    Entry* entry = TableView<Entry>{entries_.data(), kSize}.template find<NonAtomic>(key);
    if (entry != nullptr) return *entry;
    drain(accumulator);
    return find(key, accumulator);
  }
  void count_new(bool fresh) noexcept { used_ += fresh ? 1 : 0; }

  void drain(Accumulator& accumulator) {
    accumulator.add(entries_);
    std::ranges::fill(entries_, Entry{});
    used_ = 0;
  }

 private:
  static constexpr uint32_t kSize = 1U << 16;

  std::vector<Entry> entries_;
  size_t used_ = 0;
};

struct Totals {
  Accumulator* accumulator;
  ThreadTable<Cell> cells;
  ThreadTable<Bin> bins;

  void add(const Cell& cell) {
    Moments& moments = cells.find(cell.key, *accumulator).moments;
    cells.count_new(moments.count == 0);
    moments.add<NonAtomic>(cell.moments);
  }
  void add(const Bin& bin) {
    bins.count_new(NonAtomic::add(bins.find(bin.key, *accumulator).count, 1) == 0);
  }
};

}  // namespace

struct CpuReducer::Threads {
  tbb::enumerable_thread_specific<Totals> totals;
};

CpuReducer::CpuReducer(Accumulator& accumulator)
    : threads_(new Threads{tbb::enumerable_thread_specific<Totals>(Totals{&accumulator})}) {}

CpuReducer::~CpuReducer() = default;

size_t CpuReducer::add(const IndexView& index, const LocatedPoints& points, size_t count) {
  return reduce(index, points, 0, count, threads_->totals.local());
}

void CpuReducer::drain() {
  parallel_for_each(threads_->totals, [](Totals& own) {
    own.cells.drain(*own.accumulator);
    own.bins.drain(*own.accumulator);
  });
}

}  // namespace pinpoly::stats
