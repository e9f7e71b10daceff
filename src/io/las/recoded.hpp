// Sinks can take what a device has made of a chunk, in place of its records and their polygons.
#pragma once

#include <vector>

#include "io/las/las_source.hpp"
#include "io/las/subset_writer.hpp"

namespace pinpoly::las {

struct Recoded {
  struct Piece {
    SubsetWriter::Block block;
    bool is_the_chunk = false;  ///< Its stored bytes are those of the input.
  };

  // For a sink that edits.
  int32_t first_id = -1;
  /// The new chunk, or for one that is spliced what `RecordEditor::splice` takes. Empty if nothing
  /// has changed.
  Bytes bytes;

  /// For one that keeps some: the blocks that end with this chunk, and any records that are in
  /// none.
  std::vector<Piece> pieces;
};

class RecodingSink {
 public:
  RecodingSink() = default;
  RecodingSink(const RecodingSink&) = delete;
  RecodingSink& operator=(const RecodingSink&) = delete;
  virtual ~RecodingSink() = default;

  /// Takes the place of both `decode` and `encode`. Thread-safe.
  virtual void adopt(Records& chunk, Recoded recoded) const = 0;
};

}  // namespace pinpoly::las
