// From a LAZ input's chunks to a device's tasks.
#pragma once

#include "jobs/matcher.hpp"

namespace pinpoly::offload {

/// Whether the device can do all that the plan wants of an input that has just been opened.
bool suits(const Unit& unit, const Context& context, bool merging);

/// The job's aim, if a device can serve it at all.
std::optional<gpu_laz::DeviceWork> aim_of(const Plan& plan);

/// What all chunks of one input share.
struct Consignment {
  std::shared_ptr<Unit> unit;
  size_t number = 0;  ///< Among the pass's inputs.
  /// Null if the input is left to the CPU.
  const las::LasSource* source = nullptr;
  gpu_laz::Task task;
  /// For DeviceWork::keep: each chunk is a COPC node, and stays one.
  bool by_node = false;

  /// The unit must be ready for `claim`. Completes `job` with the sink's edits.
  static Consignment of(std::shared_ptr<Unit> unit, size_t number, const Matcher& matcher,
                        const Plan& plan, gpu_laz::JobParams& job);
};

/// One chunk on its way. An input that is left to the CPU has one ticket, which only marks its
/// place.
struct Ticket {
  enum class Kind : uint8_t { unread, task, skipped, declined };

  std::shared_ptr<const Consignment> input;
  size_t chunk = 0;
  Kind kind = Kind::unread;
  Bytes head;          ///< Of a layered chunk.
  uint32_t bytes = 0;  ///< What it takes of the staging on the way up.
  uint32_t task = 0;   ///< Its place in a batch.

  bool is_last() const noexcept { return chunk + 1 == input->source->file().chunks.size(); }
  uint32_t points() const noexcept { return input->source->file().chunks[chunk].points; }

  // Neither throws: a chunk that cannot be read is left to the CPU, which says why. Thread-safe.

  /// Settles its kind and its size.
  void measure() noexcept;
  /// Reads the chunk, less the layers that are not needed.
  bool load(uint8_t* staging) const noexcept;
};

}  // namespace pinpoly::offload
