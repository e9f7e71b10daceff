// LAZ's adaptive arithmetic coder, for the streams that pinpoly codes itself: the chunk table, and
// the layers that it splices. Every constant is fixed by the format.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "io/laz/damage.hpp"
#include "support/bytes.hpp"

namespace pinpoly::laz {

/// Learns how often each of up to 256 symbols occurs. It gives each a share of 2^15, and revises
/// the shares at growing intervals.
class SymbolModel {
 public:
  static constexpr uint32_t kBits = 15;

  explicit SymbolModel(uint32_t symbols) noexcept : symbols_(symbols), total_(symbols) {
    counts_.fill(1);
    share_out();
    wait_ = interval_ = (symbols + 6) / 2;
  }

  uint32_t last() const noexcept { return symbols_ - 1; }
  uint32_t start(uint32_t symbol) const noexcept { return starts_[symbol]; }
  /// The symbol whose share holds `position`.
  uint32_t find(uint32_t position) const noexcept {
    const auto* after = std::upper_bound(starts_.begin(), starts_.begin() + symbols_, position);
    return static_cast<uint32_t>(after - starts_.begin() - 1);
  }

  void saw(uint32_t symbol) noexcept {
    ++counts_[symbol];
    if (--wait_ != 0) return;
    total_ += interval_;
    if (total_ > 1U << kBits) {
      total_ = 0;
      for (uint32_t s = 0; s < symbols_; ++s) {
        counts_[s] = static_cast<uint16_t>((counts_[s] + 1) / 2);
        total_ += counts_[s];
      }
    }
    share_out();
    wait_ = interval_ = std::min(interval_ * 5 / 4, (symbols_ + 6) * 8);
  }

 private:
  void share_out() noexcept {
    const uint32_t scale = (1U << 31) / total_;
    uint32_t below = 0;
    for (uint32_t s = 0; s < symbols_; ++s) {
      starts_[s] = static_cast<uint16_t>((below * scale) >> (31 - kBits));
      below += counts_[s];
    }
  }

  uint32_t symbols_;
  uint32_t total_;
  uint32_t interval_ = 0;
  uint32_t wait_ = 0;
  std::array<uint16_t, 256> starts_{};
  std::array<uint16_t, 256> counts_{};
};

/// The same for one bit, with shares of 2^13.
class BitModel {
 public:
  static constexpr uint32_t kBits = 13;

  uint32_t zero_share() const noexcept { return zero_share_; }

  void saw(bool bit) noexcept {
    zeros_ += bit ? 0 : 1;
    if (--wait_ != 0) return;
    total_ += interval_;
    if (total_ > 1U << kBits) {
      zeros_ = (zeros_ + 1) / 2;
      total_ = std::max((total_ + 1) / 2, zeros_ + 1);
    }
    zero_share_ = (zeros_ * ((1U << 31) / total_)) >> (31 - kBits);
    wait_ = interval_ = std::min(interval_ * 5 / 4, 64U);
  }

 private:
  uint32_t zeros_ = 1;
  uint32_t total_ = 2;
  uint32_t zero_share_ = 1U << (kBits - 1);
  uint32_t interval_ = 4;
  uint32_t wait_ = 4;
};

/// A byte leaves or enters the coder whenever its range falls below this.
constexpr uint32_t kLeastRange = 1U << 24;
/// More raw bits than this go as 16 low bits and then the rest.
constexpr uint32_t kMostRawBits = 19;

class RangeEncoder {
 public:
  /// Appends to `out`.
  explicit RangeEncoder(Bytes& out) noexcept : out_(&out) {}

  void put(SymbolModel& model, uint32_t symbol) {
    const uint32_t unit = range_ >> SymbolModel::kBits;
    const uint32_t from = model.start(symbol) * unit;
    narrow(from, symbol == model.last() ? range_ : model.start(symbol + 1) * unit);
    model.saw(symbol);
  }

  void put(BitModel& model, bool bit) {
    const uint32_t border = model.zero_share() * (range_ >> BitModel::kBits);
    narrow(bit ? border : 0, bit ? range_ : border);
    model.saw(bit);
  }

  void put_raw(uint32_t value, uint32_t bits) {
    if (bits > kMostRawBits) {
      put_raw(value & 0xFFFF, 16);
      put_raw(value >> 16, bits - 16);
      return;
    }
    const uint32_t unit = range_ >> bits;
    narrow(value * unit, (value + 1) * unit);
  }

  /// Ends the stream with four bytes, so that a decoder reads exactly what was written.
  void finish() {
    const size_t end = out_->size() + 4;
    if (range_ > 2 * kLeastRange) {
      narrow(kLeastRange, kLeastRange + kLeastRange / 2);
    } else {
      narrow(kLeastRange / 2, kLeastRange / 2 + (kLeastRange >> 9));
    }
    out_->resize(end, 0);
  }

 private:
  void narrow(uint32_t from, uint32_t to) {
    low_ += from;
    range_ = to - from;
    if (low_ < from) {  // Carry into the bytes already written.
      for (auto byte = out_->rbegin(); ++*byte == 0;) ++byte;
    }
    for (; range_ < kLeastRange; range_ <<= 8, low_ <<= 8) {
      out_->push_back(static_cast<uint8_t>(low_ >> 24));
    }
  }

  Bytes* out_;
  uint32_t low_ = 0;
  uint32_t range_ = UINT32_MAX;
};

/// Safe on any input: it returns only valid symbols, and throws Damage at the end of its bytes.
class RangeDecoder {
 public:
  explicit RangeDecoder(ByteView bytes) : bytes_(bytes) {
    for (int i = 0; i < 4; ++i) value_ = (value_ << 8) | next_byte();
  }

  size_t bytes_read() const noexcept { return read_; }

  uint32_t get(SymbolModel& model) {
    const uint32_t unit = range_ >> SymbolModel::kBits;
    const uint32_t symbol = model.find(value_ / unit);
    narrow(model.start(symbol) * unit,
           symbol == model.last() ? range_ : model.start(symbol + 1) * unit);
    model.saw(symbol);
    return symbol;
  }

  bool get(BitModel& model) {
    const uint32_t border = model.zero_share() * (range_ >> BitModel::kBits);
    const bool bit = value_ >= border;
    narrow(bit ? border : 0, bit ? range_ : border);
    model.saw(bit);
    return bit;
  }

  uint32_t get_raw(uint32_t bits) {
    if (bits > kMostRawBits) {
      const uint32_t low = get_raw(16);
      return (get_raw(bits - 16) << 16) | low;
    }
    const uint32_t unit = range_ >> bits;
    const uint32_t value = value_ / unit;
    if (value >> bits != 0) throw Damage("it holds a value that no encoder writes");
    narrow(value * unit, (value + 1) * unit);
    return value;
  }

 private:
  uint8_t next_byte() {
    if (read_ == bytes_.size()) throw Damage("it ends too soon");
    return bytes_[read_++];
  }

  void narrow(uint32_t from, uint32_t to) {
    value_ -= from;
    for (range_ = to - from; range_ < kLeastRange; range_ <<= 8)
      value_ = (value_ << 8) | next_byte();
  }

  ByteView bytes_;
  size_t read_ = 0;
  uint32_t value_ = 0;
  uint32_t range_ = UINT32_MAX;
};

}  // namespace pinpoly::laz
