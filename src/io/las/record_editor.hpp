#pragma once

#include "io/las/extra_bytes.hpp"
#include "io/las/record.hpp"
#include "io/laz/codec.hpp"
#include "io/laz/layers.hpp"
#include "io/points/format.hpp"

namespace pinpoly::las {

/// Sets classes and flags and adds fields, in raw records or in the layers of a compressed chunk.
/// Thread-safe.
class RecordEditor {
 public:
  /// Throws if the point format cannot hold a field, a class or a flag. `options` must outlive
  /// this.
  RecordEditor(const LasFile& file, const WriteOptions& options);

  const laz::RecordLayout& output() const noexcept { return output_; }
  const ExtraBytesPlan& extra() const noexcept { return extra_; }
  const expr::Editor& rule() const noexcept { return rule_; }
  /// Whether records keep their length and their fields' places.
  bool in_place() const noexcept {
    return extra_.added == 0 && output_.format.number == input_.format.number;
  }
  /// Whether new bytes only follow, or replace, the end of a record.
  bool keeps_start() const noexcept {
    return output_.format.number == input_.format.number &&
           (extra_.kept.empty() || extra_.kept.back() + 1U == extra_.kept.size());
  }
  /// The layers that `splice` needs decoded.
  laz::Fields fields_to_splice() const noexcept {
    return {rule_.classes != nullptr, rule_.flags != 0, false, false};
  }

  /// Sets the classes and flags of records in the output's layout. Returns whether any changed.
  bool relabel(std::span<uint8_t> records, std::span<const int32_t> ids) const noexcept;
  /// Copies records into the output's layout, with the new fields.
  void rebuild(ByteView records, const Matches& matches, Bytes& out) const;
  /// Edits a layered chunk of the same point format, and encodes only the layers that change. Empty
  /// `matches` and `labels` mean that no point matched.
  void splice(ByteView chunk, uint16_t version, std::span<laz::Labels> labels,
              const Matches& matches, Bytes& out) const;
  /// The same with layers that a GPU has encoded. `layers` holds the sizes of the class layer, the
  /// flag layer and each added layer, and then their bytes. The first two may be `laz::kLeftOut`.
  void splice(ByteView chunk, int32_t first_id, ByteView layers, Bytes& out) const;

 private:
  /// Parses a chunk, replaces its first record with one that is built in `record`, and drops the
  /// layers of the extra bytes that are being replaced.
  laz::LayeredChunk open_up(ByteView chunk, const Matches& first, Bytes& record) const;
  void convert(const uint8_t* from, uint8_t* to) const noexcept;

  laz::RecordLayout input_;
  ExtraBytesPlan extra_;
  laz::RecordLayout output_;
  expr::Editor rule_;
};

}  // namespace pinpoly::las
