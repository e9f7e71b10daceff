#pragma once

#include "jobs/offload/tickets.hpp"

namespace pinpoly::offload {

/// Cuts the records that `clip` keeps into the very chunks that a las::SubsetWriter would.
///
/// The device encodes each block whose records are all in one batch. The few others come back raw,
/// and the writer puts them together.
class BlockPlanner {
 public:
  /// Something for the output, which goes there with a ticket's chunk.
  struct Piece {
    size_t ticket;
    std::optional<size_t> block;  ///< Its place among the tasks, if it is one.
    gpu_laz::Place records;       ///< In the work memory.
    bool is_the_chunk;            ///< All of it, whose stored bytes will do.
  };
  /// What a batch has left for blocks.
  struct Room {
    std::span<gpu_laz::Task> tasks;
    size_t tasks_used;
    uint64_t work_bytes;
    uint64_t work_used;
  };

  explicit BlockPlanner(bool output_per_input) noexcept : per_input_(output_per_input) {}

  /// Call for each batch in order, once its tasks are matched. Adds the blocks to the room.
  std::vector<Piece> plan(const gpu_laz::JobParams& job, std::span<const Ticket> tickets,
                          Room& room);

 private:
  /// Some of one task's kept records.
  struct Run {
    size_t ticket;
    uint32_t task;
    uint32_t first;
    uint32_t count;
  };

  void close(bool complete, bool by_node, const gpu_laz::JobParams& job, Room& room);

  bool per_input_;
  size_t input_ = 0;
  uint32_t filled_ = 0;  ///< Records in the output's unfinished block.
  /// The CPU has given the output some records, so it is unknown where its blocks end.
  bool lost_ = false;
  std::vector<Run> runs_;  ///< Those of the unfinished block that are in this batch.
  std::vector<Piece> pieces_;
};

}  // namespace pinpoly::offload
