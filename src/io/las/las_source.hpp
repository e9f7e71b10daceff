#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "io/las/copc.hpp"
#include "io/las/las_file.hpp"
#include "io/laz/codec.hpp"
#include "io/points/source.hpp"

namespace pinpoly::las {

struct Records final : Chunk {
  uint64_t first_point = 0;
  size_t number = 0;  ///< Among the file's chunks, if it is one of them.
  Bytes stored;       ///< That chunk, compressed.
  Bytes records;      ///< Raw records, unless the chunk is to be spliced.
  Buffer<laz::Labels> labels;
};

/// Reads LAS and LAZ. Each LAZ chunk is decoded by one thread, and many chunks at once.
class LasSource final : public PointSource {
 public:
  LasSource(const std::string& path, Warnings& warnings);

  const SourceInfo& info() const noexcept override { return info_; }
  const LasFile& file() const noexcept { return file_; }
  /// Whether each Chunk is one of the file's compressed chunks. If the file's are too large for a
  /// slot, or cannot be found, it is decoded from start to end by one thread instead.
  bool keeps_chunks() const noexcept { return keeps_chunks_; }

  /// Decode only these layers, into `labels`, and leave COPC nodes without polygons undecoded. A
  /// sink asks for that before `plan`.
  void decode_only(laz::Fields fields) noexcept { fields_ = fields; }

  size_t plan(ChunkPlan plan) override;
  std::unique_ptr<Chunk> make_chunk() const override { return std::make_unique<Records>(); }
  bool claim(Chunk& chunk) override;
  void decode(Chunk& chunk, void* points) const override;

 private:
  void decode_chunk(Records& chunk, IntPoint* points) const;
  void check_strays(const Records& chunk, const IntPoint* points) const;
  void decode_in_order(std::span<uint8_t> records);
  laz::Scheme scheme_for(const laz::ChunkEntry& entry) const;
  Error chunk_damage(size_t number, const Error& cause) const;

  LasFile file_;
  SourceInfo info_;
  bool keeps_chunks_;
  laz::Fields fields_;

  ChunkPlan plan_;
  std::optional<Copc> copc_;
  uint64_t next_point_ = 0;
  size_t next_chunk_ = 0;
  std::optional<laz::Decoder> decoder_;  ///< For `decode_in_order`, within chunk `next_chunk_`.
  uint64_t left_in_decoder_ = 0;
};

}  // namespace pinpoly::las
