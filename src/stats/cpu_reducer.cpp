#include "stats/cpu_reducer.hpp"

#include <oneapi/tbb/enumerable_thread_specific.h>
#include <oneapi/tbb/parallel_for_each.h>

#include <algorithm>

namespace pinpoly::stats {
namespace {

template <class Entry>
class Scratch {
 public:
  /// Returns the key's entry, which is all zeros if it is new.
  Entry& find(Key key, Ledger& ledger) {
    if (used_ > kSize / 2) drain(ledger);
    if (entries_.empty()) entries_.resize(kSize);
    Entry* entry = TableView<Entry>{entries_.data(), kSize}.template find<Exclusive>(key);
    if (entry != nullptr) return *entry;
    drain(ledger);
    return find(key, ledger);
  }
  void count_new(bool fresh) noexcept { used_ += fresh ? 1 : 0; }

  void drain(Ledger& ledger) {
    ledger.add(entries_);
    std::ranges::fill(entries_, Entry{});
    used_ = 0;
  }

 private:
  static constexpr uint32_t kSize = 1U << 16;

  std::vector<Entry> entries_;
  size_t used_ = 0;
};

struct Totals {
  Ledger* ledger;
  Scratch<Cell> cells;
  Scratch<Bin> bins;

  void add(const Cell& cell) {
    Moments& moments = cells.find(cell.key, *ledger).moments;
    cells.count_new(moments.count == 0);
    moments.add<Exclusive>(cell.moments);
  }
  void add(const Bin& bin) {
    bins.count_new(Exclusive::add(bins.find(bin.key, *ledger).count, 1) == 0);
  }
};

}  // namespace

struct CpuReducer::Threads {
  tbb::enumerable_thread_specific<Totals> totals;
};

CpuReducer::CpuReducer(Ledger& ledger)
    : threads_(new Threads{tbb::enumerable_thread_specific<Totals>(Totals{&ledger})}) {}

CpuReducer::~CpuReducer() = default;

size_t CpuReducer::add(const IndexView& index, const Located& points, size_t count) {
  return reduce(index, points, 0, count, threads_->totals.local());
}

void CpuReducer::drain() {
  tbb::parallel_for_each(threads_->totals, [](Totals& own) {
    own.cells.drain(*own.ledger);
    own.bins.drain(*own.ledger);
  });
}

}  // namespace pinpoly::stats
