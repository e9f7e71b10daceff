// What every point format offers a job. A record stays the bytes that it arrived as: a source
// shows only its coordinates, and a sink of the same family patches or extends it.
#pragma once

#include <any>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "geometry/point.hpp"
#include "io/points/fields.hpp"
#include "support/bytes.hpp"

namespace pinpoly {

namespace table {
class Table;
}

/// A run of records on its way from a source to a sink. Each format adds its own buffers.
struct Chunk {
  Chunk() = default;
  Chunk(const Chunk&) = delete;
  Chunk& operator=(const Chunk&) = delete;
  virtual ~Chunk() = default;

  /// Its own source as a table, where chunks of several sources go to one table.
  const table::Table* view = nullptr;
  size_t points = 0;
  /// Set if the source knows that the points lie in this box, which no polygon touches. It then
  /// gives no coordinates.
  std::optional<Box> skipped;
  /// Rows without usable coordinates, and the first one's line or number, counted from 1.
  size_t unusable = 0;
  uint64_t first_unusable_line = 0;
  /// The fraction of the input that ends with this chunk, if known.
  std::optional<double> progress;

  /// What the sink made of it: bytes and their place in the output, or something of its own, which
  /// starts empty.
  Bytes output;
  std::any encoded;
  uint64_t output_offset = 0;
};

enum class LazCodec : uint8_t { none, laszip, own };

struct SourceInfo {
  std::string name;
  /// Anything that `Crs::parse` takes, or empty if the file does not say.
  std::string crs;
  PointCoding coding;
  /// Exact for LAS, an estimate for text, and absent for a pipe.
  std::optional<uint64_t> points;
  /// About what a point takes in a chunk's buffers.
  size_t bytes_per_record = 0;
  /// Decoding keeps every core busy, so the file system does not set the pace.
  bool compressed = false;
  /// Where the file says that its points lie, which may be wrong.
  std::optional<Box> claimed_bounds;
  /// What `Chunk::first_unusable_line` counts.
  const char* place = "row";
  LazCodec codec = LazCodec::none;
  bool layered = false;  ///< Its fields are compressed apart.
  bool indexed = false;  ///< Parts that no polygon touches go unread.

  /// What several amount to, for sizing a job.
  static SourceInfo of_all(std::span<const SourceInfo> sources);
};

struct ChunkPlan {
  /// A wish: a format whose own chunks cannot be divided rounds it.
  size_t points = 0;
  /// If set, false for a box in the source's coordinates means that none of its points matches.
  std::function<bool(const Box&)> may_match;
  /// Nothing is wanted of unmatched points, so such a box need not be read at all.
  bool drops_unmatched = false;
};

class PointSource {
 public:
  PointSource() = default;
  PointSource(const PointSource&) = delete;
  PointSource& operator=(const PointSource&) = delete;
  virtual ~PointSource() = default;

  virtual const SourceInfo& info() const noexcept = 0;
  /// Call once, before `claim`. Returns the most points that a chunk will hold.
  virtual size_t plan(ChunkPlan plan) = 0;
  virtual std::unique_ptr<Chunk> make_chunk() const = 0;
  /// Takes the next records, doing only what must be done in order. Returns false at the end.
  virtual bool claim(Chunk& chunk) = 0;
  /// Writes the chunk's coordinates in `info().coding`; unusable ones are NaN. Thread-safe.
  virtual void decode(Chunk& chunk, void* points) const = 0;

  virtual std::vector<Field> fields() const = 0;
  /// Call before `plan`, for each field that will be read.
  virtual void need(size_t /*field*/) {}
  /// Writes a decoded chunk's value for each point, NaN where it has none. Returns how many are
  /// text that is no number. Thread-safe.
  virtual size_t read_numbers(const Chunk& chunk, size_t field, double* out) const = 0;
  /// Fills `out`, which is clear. Thread-safe.
  virtual void read_categories(const Chunk& chunk, size_t field, Categories& out) const = 0;
};

}  // namespace pinpoly
