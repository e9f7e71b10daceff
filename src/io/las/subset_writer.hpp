#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "io/las/las_source.hpp"
#include "io/las/metadata_writer.hpp"
#include "io/las/record_editor.hpp"

namespace pinpoly::las {

/// How some of a file's records are to be stored. Any number of writers may share one.
class SubsetFormat {
 public:
  /// Both must outlive this. With an editor, the records are as it leaves them.
  SubsetFormat(const LasSource& source, Container container, const RecordEditor* editor = nullptr);

  const LasFile& file() const noexcept { return *file_; }
  const Changes& changes() const noexcept { return changes_; }

 private:
  const LasFile* file_;
  std::optional<Copc> octree_;
  Changes changes_;
};

/// Writes records as they are, under a header that describes them.
///
/// LAZ is packed into chunks of the usual size, so its bytes do not depend on how the records
/// arrive. `add` only cuts them into blocks; any threads may then compress those.
class SubsetWriter {
 public:
  struct Block {
    uint64_t place = 0;  ///< Its offset in LAS, and its number in LAZ.
    size_t node = 0;
    Bytes records;
    Bytes stored;  ///< The records compressed, if that is at hand.
    /// With this and `stored`, it needs no records.
    std::optional<Summary> summary;
  };

  SubsetWriter(const SubsetFormat& format, OutputFile& out);

  /// In order. Appends to `ready` the blocks that these records complete. For COPC they are all
  /// that is kept of one node.
  void add(Block given, std::vector<Block>& ready);
  /// Thread-safe.
  void write(Block& block);
  /// Call when every block that was ready has been written.
  void finish();

 private:
  const Changes* changes_;
  OutputFile* out_;
  MetadataWriter metadata_;
  Bytes pending_;
  uint64_t blocks_ = 0;

  std::mutex mutex_;  ///< Guards the rest.
  Summary summary_;
  std::map<uint64_t, std::pair<uint64_t, Block>>
      out_of_order_;  ///< By number, with their point counts.
  std::vector<laz::ChunkEntry> chunks_;
  std::vector<size_t> nodes_;
};

}  // namespace pinpoly::las
