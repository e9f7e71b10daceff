#pragma once

#include "gpu_laz/requests.hpp"

namespace pinpoly::gpu_laz {

/// Cuts the records that `clip` keeps into the same blocks that a las::SubsetWriter would.
///
/// The device encodes each block whose records are all in one batch. The records of the few other
/// blocks come back raw, and the writer puts them together.
class BlockPlanner {
 public:
  /// A block or some raw records, which the writer gets with the chunk of a request.
  struct Piece {
    size_t request;
    std::optional<size_t> block;  ///< The block's position among the tasks.
    ByteRange records;            ///< In the work memory.
    bool is_the_chunk;            ///< The whole input chunk, so its stored bytes can be copied.
  };
  /// The tasks and the work memory that a batch has left for blocks.
  struct Space {
    std::span<Task> tasks;
    size_t tasks_used;
    uint64_t work_bytes;
    uint64_t work_used;
  };

  explicit BlockPlanner(bool output_per_input) noexcept : per_input_(output_per_input) {}

  /// Call for each batch in order, once its tasks are matched. Adds the blocks to the space.
  std::vector<Piece> plan(const JobParams& job, std::span<const ChunkRequest> requests,
                          Space& space);

 private:
  /// Some of one task's kept records.
  struct Run {
    size_t request;
    uint32_t task;
    uint32_t first;
    uint32_t count;
  };

  void close(bool complete, bool keeps_nodes, const JobParams& job, Space& space);

  bool per_input_;
  size_t input_ = 0;
  uint32_t filled_ = 0;  ///< Records in the output's unfinished block.
  /// The CPU has given the output some records, so it is unknown where its blocks end.
  bool ends_unknown_ = false;
  std::vector<Run> runs_;  ///< The unfinished block's records in this batch.
  std::vector<Piece> pieces_;
};

}  // namespace pinpoly::gpu_laz
