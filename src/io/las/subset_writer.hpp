#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "io/las/las_source.hpp"
#include "io/las/metadata_writer.hpp"
#include "io/las/record_editor.hpp"

namespace pinpoly::las {

/// The output format for a subset of a file's records. Any number of writers may share one.
class SubsetFormat {
 public:
  /// `source` and `editor` must outlive this. An editor sets the output's record layout.
  SubsetFormat(const LasSource& source, Container container, const RecordEditor* editor = nullptr);

  const LasFile& file() const noexcept { return *file_; }
  const Changes& changes() const noexcept { return changes_; }

 private:
  const LasFile* file_;
  std::optional<Copc> octree_;
  Changes changes_;
};

/// Writes records unchanged, under a header with their counts and bounds.
///
/// LAZ is repacked into chunks of the default size, so the output does not depend on how the
/// records were batched. `add` only cuts them into blocks, which any thread may then `write`.
class SubsetWriter {
 public:
  struct Block {
    uint64_t place = 0;  ///< The byte offset for LAS, or the chunk number for LAZ.
    size_t node = 0;
    Bytes records;
    Bytes stored;  ///< The compressed records, if already available.
    /// If this and `stored` are set, `records` may be empty.
    std::optional<Summary> summary;
  };

  SubsetWriter(const SubsetFormat& format, OutputFile& out);

  /// Call in output order. Appends to `ready` the blocks that these records complete. For COPC,
  /// `given` must hold all the kept records of one node.
  void add(Block given, std::vector<Block>& ready);
  /// Compresses and writes a block that `add` made ready. Thread-safe.
  void write(Block& block);
  /// Call when every block that was ready has been written.
  void finish();

 private:
  const Changes* changes_;
  OutputFile* out_;
  MetadataWriter metadata_;
  Bytes pending_;
  uint64_t blocks_ = 0;

  std::mutex mutex_;  ///< Guards the members below.
  Summary summary_;
  /// Blocks that wait for earlier ones, by chunk number, with their point counts.
  std::map<uint64_t, std::pair<uint64_t, Block>> out_of_order_;
  std::vector<laz::ChunkEntry> chunks_;
  std::vector<size_t> nodes_;
};

}  // namespace pinpoly::las
