#pragma once

#include <deque>

#include "gpu_laz/device.hpp"
#include "jobs/offload/block_planner.hpp"

namespace pinpoly::offload {

/// One batch and the tickets that it carries: loads it, and hands its results to the inputs.
class Convoy {
 public:
  struct Limits {
    size_t tasks;
    size_t staging_bytes;  ///< Pinned.
    size_t work_bytes;     ///< On the device.
  };

  /// All three must outlive this.
  Convoy(LazDevice& codec, GpuBatch& batch, const gpu_laz::JobParams& job, Limits limits) noexcept
      : codec_(&codec), batch_(&batch), job_(&job), limits_(limits) {}

  const Limits& limits() const noexcept { return limits_; }

  /// Takes one or more of the measured tickets at the queue's front, and returns when they are off.
  void launch(std::deque<Ticket>& queue);
  /// For DeviceWork::keep: waits for the matching, and launches the encoding. Later calls do
  /// nothing.
  void launch_blocks(BlockPlanner& planner);
  void wait();
  /// Call after `wait`. Appends each chunk's digest, or the lack of one, to its input's. Returns
  /// the last input's number.
  size_t land();

 private:
  /// What some tasks take.
  struct Load {
    size_t tasks = 0;
    size_t up = 0;
    size_t down = 0;  ///< A guess.
    size_t work = 0;
  };

  gpu_laz::Task task_for(const Ticket& ticket, Load& load) const noexcept;
  bool fits(const Load& load, const Limits& limits) const noexcept;
  void make_room(std::deque<Ticket>& queue);
  las::Recoded::Piece collect(const BlockPlanner::Piece& piece) const;
  Bytes shipped(const gpu_laz::Task& task) const;

  LazDevice* codec_;
  GpuBatch* batch_;
  const gpu_laz::JobParams* job_;
  Limits limits_;
  Limits reserved_{};
  size_t growth_ = 1;  ///< How much more than the guess the outputs have needed.
  std::vector<Ticket> tickets_;
  Load load_;
  std::optional<std::vector<BlockPlanner::Piece>> pieces_;
};

/// A parallel loop whose caller may hold a lock, or a turn, and so must take up no other work.
void for_each_apart(size_t count, const std::function<void(size_t)>& body);

}  // namespace pinpoly::offload
