#include "commands/split/spool.hpp"

#include <algorithm>

#include "support/threads.hpp"

namespace pinpoly {

Spool::Spool(RowStore& store, size_t budget,
             std::function<std::unique_ptr<OutputFile>()> make_scratch)
    : store_(&store),
      budget_(std::min(budget, size_t{1} << 30)),
      make_scratch_(std::move(make_scratch)) {}

uint32_t Spool::hold(std::any picked, size_t count) {
  held_bytes_ += store_->hold(std::move(picked));
  return std::exchange(held_rows_, held_rows_ + count);
}

void Spool::gather(std::span<const uint32_t>& rows, Bytes& piece) const {
  const size_t count = std::min<size_t>(rows.size(), store_->piece_rows());
  store_->gather(rows.first(count), piece);
  rows = rows.subspan(count);
}

void Spool::spill(bool keeps_rows) {
  seal();
  if (!scratch_) scratch_ = make_scratch_();
  std::mutex mutex;
  const size_t piece_rows = store_->piece_rows();
  isolated_for(outputs_.size(), [&](size_t output) {
    Rows& own = outputs_[output];
    const std::vector<uint32_t> rows = std::exchange(own.held, {});
    own.spilled += rows.size();
    // One output may have nearly all rows, so its pieces are gathered in parallel too.
    std::vector<std::pair<uint64_t, uint64_t>> places((rows.size() + piece_rows - 1) / piece_rows);
    isolated_for(places.size(), [&](size_t i) {
      Bytes piece;
      std::span rest = std::span(rows).subspan(i * piece_rows);
      gather(rest, piece);
      std::unique_lock lock(mutex);
      places[i] = {scratch_->reserve(piece.size() + sizeof(Link)), piece.size()};
      lock.unlock();
      scratch_->write_at(places[i].first, piece);
    });
    for (const auto& [start, size] : places) {
      Bytes link;
      append(link, Link{std::exchange(own.last_piece, start + size), size});
      scratch_->write_at(start + size, link);
    }
  });
  sent_ = 0;
  if (keeps_rows) return;
  store_->clear();
  held_rows_ = held_bytes_ = 0;
}

RowStore::Pieces Spool::pieces(size_t output) const {
  std::vector<std::pair<uint64_t, uint64_t>> spilled;  // Offsets and sizes, the last first.
  for (uint64_t at = outputs_[output].last_piece; at != kNone;) {
    std::array<uint8_t, sizeof(Link)> raw{};
    scratch_->read_at(at, raw);
    const auto link = load<Link>(raw.data());
    spilled.emplace_back(at - link.bytes, link.bytes);
    at = link.previous;
  }
  return [this, spilled, rows = std::span(outputs_[output].held)](Bytes& piece) mutable {
    if (spilled.empty()) {
      if (rows.empty()) return false;
      gather(rows, piece);
      return true;
    }
    piece.resize(spilled.back().second);
    scratch_->read_at(spilled.back().first, piece);
    spilled.pop_back();
    return true;
  };
}

}  // namespace pinpoly
