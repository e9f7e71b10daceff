#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "io/file/output_file.hpp"
#include "io/las/copc.hpp"
#include "io/las/las_file.hpp"
#include "io/laz/header_stats.hpp"

namespace pinpoly::las {

/// A census, and how a header holds it.
struct Summary : laz::HeaderStats {
  static Summary of(ByteView records, const laz::RecordLayout& layout) noexcept;

  /// The GPS times' range, or zeros if there is none.
  std::pair<double, double> times() const noexcept;
  /// Sets the counts and bounds. Returns false if this version's counts are too narrow.
  bool describe(Header& header, laz::PointFormat format) const noexcept;
};

/// How an output differs from its input.
struct Changes {
  laz::RecordLayout layout;
  std::optional<laz::Scheme> scheme;
  ByteView extra_descriptors;    ///< Empty to leave them as they are.
  bool copc = false;             ///< It stays COPC, with all its points.
  bool recounts = false;         ///< It has other points, which the header must describe.
  const Copc* octree = nullptr;  ///< Set if it stays COPC even so.
};

/// Writes everything around the points: header, VLRs, chunk table and tail. It changes only the
/// bytes that the changes force it to.
class MetadataWriter {
 public:
  /// Writes all that precedes the first point or chunk.
  MetadataWriter(const LasFile& file, const Changes& changes, OutputFile& out);

  /// Whether `finish` needs the return counts, for a header that has grown.
  bool needs_return_counts() const noexcept { return needs_return_counts_; }
  /// Writes all that follows the points, and then completes the header. With an octree, `nodes`
  /// says
  /// which of the input's chunks each new one comes from.
  void finish(std::span<const laz::ChunkEntry> chunks, const Summary& summary,
              std::span<const size_t> nodes = {});

 private:
  void raise_version();
  bool drops(const Vlr& vlr) const;
  void write_vlrs();
  void write_vlr(Bytes header, ByteView payload);
  void write_tail();
  void write_pruned_tail(ByteView hierarchy, const Summary& summary);
  uint64_t moved(uint64_t tail_offset) const;

  const LasFile* file_;
  OutputFile* out_;
  Changes changes_;
  std::optional<Copc> copc_;
  bool needs_return_counts_ = false;
  Header header_;
  std::string new_wkt_;  ///< Takes the place of the input's CRS records.
  uint32_t vlr_count_ = 0;
  uint64_t hierarchy_offset_ = 0;
  uint64_t new_tail_offset_ = 0;
};

}  // namespace pinpoly::las
