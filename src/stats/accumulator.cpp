#include "stats/accumulator.hpp"

#include <bit>

#include "support/threads.hpp"

namespace pinpoly::stats {

template <class Change>
void Accumulator::change(uint64_t series, Change change) {
  Shard& shard = shards_[(polygon_of(series) + category_of(series)) % shards_.size()];
  const std::scoped_lock lock(shard.mutex);
  change(shard.series[series]);
}

void Accumulator::add(std::span<const Cell> cells) {
  for (const Cell& cell : cells) {
    if (cell.moments.count == 0) continue;
    change(cell.key.series, [&](Series& series) { series.add(cell.key.part, cell.moments); });
  }
}

void Accumulator::add(std::span<const Bin> bins) {
  for (const Bin& bin : bins) {
    if (bin.count == 0) continue;
    change(bin.key.series, [&](Series& series) {
      series.histogram.add(std::bit_cast<double>(~bin.key.part), bin.count, most_bins_);
    });
  }
}

void Accumulator::widen(uint64_t series, double width) {
  change(series, [&](Series& own) { own.histogram.widen(width); });
}

std::vector<std::pair<uint64_t, Series>> Accumulator::close() {
  parallel_for_each(shards_, [&](Shard& shard) {
    for (auto& entry : shard.series) entry.second.histogram.settle(most_bins_);
  });
  std::vector<std::pair<uint64_t, Series>> all;
  for (Shard& shard : shards_) {
    for (auto& [key, series] : shard.series) all.emplace_back(key, std::move(series));
    shard.series = {};
  }
  return all;
}

}  // namespace pinpoly::stats
