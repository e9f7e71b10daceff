#pragma once

#include <mutex>
#include <vector>

#include "io/points/row_store.hpp"

namespace pinpoly {

/// Sorts rows by their output, in bounded memory and with one open file.
///
/// Rows are held until they fill the budget. Each output's rows are then appended to one scratch
/// file as a piece that points back at the piece before it, so memory grows only with the outputs.
class Spool {
 public:
  /// `store` must outlive this. `make_scratch` is called if the rows exceed the budget.
  Spool(RowStore& store, size_t budget, std::function<std::unique_ptr<OutputFile>()> make_scratch);

  /// Call before sending rows to an output of a higher number.
  void set_outputs(size_t count) { outputs_.resize(count); }
  /// Holds `count` picked rows, and returns the number of the first.
  uint32_t hold(std::any picked, size_t count);
  /// Sends a held row to an output. An output gets its rows in this order.
  void send(uint32_t row, uint32_t output) {
    outputs_[output].held.push_back(row);
    ++sent_;
  }
  /// A list of rows takes three times its size while it grows.
  bool full() const noexcept { return held_bytes_ + sent_ * 3 * sizeof(uint32_t) > budget_; }
  /// Moves the rows that have been sent to the disk. Unless `keeps_rows`, the held rows are then
  /// dropped.
  void spill(bool keeps_rows);

  /// Call after the last `send`.
  void seal() { store_->seal(); }
  uint64_t rows(size_t output) const noexcept {
    return outputs_[output].spilled + outputs_[output].held.size();
  }
  /// Thread-safe.
  RowStore::Pieces pieces(size_t output) const;

 private:
  static constexpr uint64_t kNone = UINT64_MAX;

  struct Rows {
    std::vector<uint32_t> held;
    uint64_t spilled = 0;
    uint64_t last_piece = kNone;
  };
  struct Link {
    uint64_t previous;
    uint64_t bytes;
  };

  /// Gathers the next piece from `rows`, and removes those rows from the span.
  void gather(std::span<const uint32_t>& rows, Bytes& piece) const;

  RowStore* store_;
  size_t budget_;
  std::function<std::unique_ptr<OutputFile>()> make_scratch_;
  std::unique_ptr<OutputFile> scratch_;
  std::vector<Rows> outputs_;
  size_t sent_ = 0;  ///< Since the last spill.
  size_t held_rows_ = 0;
  size_t held_bytes_ = 0;
};

}  // namespace pinpoly
