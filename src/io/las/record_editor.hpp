#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/las/extra_bytes.hpp"
#include "io/laz/codec.hpp"
#include "io/laz/layers.hpp"
#include "io/points/sink.hpp"

namespace pinpoly::las {

/// The class flags, as bits of Labels::flags.
enum class Flag : uint8_t { synthetic = 1, keypoint = 2, withheld = 4, overlap = 8 };

/// What to do to the points. It owns nothing. Classes must fit the output's point format.
struct Edits {
  static constexpr int16_t kKeepClass = -1;

  const NewColumns* columns;
  std::string id_name;
  /// The class for no polygon and then for each polygon, or nothing to keep all classes.
  std::span<const int16_t> classes;
  /// Flags to set on matched points.
  uint8_t flags = 0;
};

/// Returns the format that `--point-format` asks for, or the file's own. Refuses one that would
/// lose a field.
laz::PointFormat output_format(const LasFile& file, std::optional<int> wanted);

/// The smallest of formats 6 to 10 that holds all fields of `format`.
int extended_format_for(laz::PointFormat format);

/// Applies edits to raw records, or to the layers of a compressed chunk. Thread-safe.
class RecordEditor {
 public:
  RecordEditor(const LasFile& file, laz::PointFormat format, const Edits& edits);

  const laz::RecordLayout& output() const noexcept { return output_; }
  const ExtraBytesPlan& extra() const noexcept { return extra_; }
  /// Whether records keep their length and their fields' places.
  bool in_place() const noexcept {
    return extra_.added == 0 && output_.format.number == input_.format.number;
  }
  /// Whether new bytes only follow, or replace, the end of a record.
  bool keeps_start() const noexcept {
    return output_.format.number == input_.format.number &&
           (extra_.kept.empty() || extra_.kept.back() + 1U == extra_.kept.size());
  }
  std::span<const int16_t> classes() const noexcept { return classes_; }
  /// What `splice` needs decoded.
  laz::Fields fields_to_splice() const noexcept {
    return {!classes_.empty(), flags_ != 0, false, false};
  }

  /// Sets the classes and flags of records in the output's layout. Returns whether any changed.
  bool relabel(std::span<uint8_t> records, std::span<const int32_t> ids) const noexcept;
  /// Copies records into the output's layout, with the new fields.
  void rebuild(ByteView records, const Matches& matches, Bytes& out) const;
  /// Edits a layered chunk of the same point format, coding only the layers that change. Empty
  /// `matches` and `labels` mean that no point matched.
  void splice(ByteView chunk, uint16_t version, std::span<laz::Labels> labels,
              const Matches& matches, Bytes& out) const;

  /// The same with layers that are coded already: the sizes of the class layer, the flag layer and
  /// each added one, and then their bytes. Either of the first two may be `laz::kLeftOut`.
  void splice(ByteView chunk, int32_t first_id, ByteView layers, Bytes& out) const;

 private:
  /// Gives the chunk its new first record, which `record` holds, and drops the layers that go.
  laz::LayeredChunk open_up(ByteView chunk, const Matches& first, Bytes& record) const;
  int16_t class_for(int32_t id) const noexcept {
    return classes_.empty() ? Edits::kKeepClass : classes_[static_cast<size_t>(id + 1L)];
  }
  laz::Labels relabelled(laz::Labels labels, int32_t id) const noexcept;
  void convert(const uint8_t* from, uint8_t* to) const noexcept;

  laz::RecordLayout input_;
  ExtraBytesPlan extra_;
  laz::RecordLayout output_;
  std::span<const int16_t> classes_;
  uint8_t flags_;
};

}  // namespace pinpoly::las
