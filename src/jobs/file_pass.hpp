#pragma once

#include <deque>
#include <typeindex>

#include "jobs/commands/command.hpp"
#include "jobs/offload/look_ahead.hpp"
#include "jobs/pipeline.hpp"

namespace pinpoly {

/// The steps that take each chunk of each input, by way of the backend, to a command.
///
/// Inputs follow each other with no pause, so the chunks of many small files are in flight
/// together. An input that fails is dropped, and the others go on.
class FilePass final : public ChunkSteps {
 public:
  struct Inputs {
    size_t count;
    std::optional<uint64_t> points;
    /// Returns one that is ready for `claim`, or null if that has failed. Thread-safe.
    std::function<std::shared_ptr<Unit>(size_t)> open;
    /// Called when all chunks of one are written. Thread-safe.
    std::function<void(Unit&)> close;
  };

  /// All of these must outlive the pass. `ahead` is null unless devices decode LAZ.
  FilePass(Context& context, Command& command, Inputs inputs, const Ring& ring,
           offload::LookAhead* ahead);

  /// Of the inputs that were read to their end.
  const Tally& tally() const noexcept { return tally_; }
  /// An input was dropped after some of it had gone into a shared output.
  bool spoiled() const noexcept { return spoiled_; }
  /// An input was dropped because a point lay outside its promised bounds.
  bool strayed() const noexcept { return strayed_; }

  bool claim(size_t slot) override;
  void decode(Work& work, Slot slot) override;
  void encode(const Work& work, Slot slot) override;
  void place(size_t slot) override;
  void write(size_t slot) override;

 private:
  struct Waiting {
    std::mutex mutex;
    bool opened = false;
    std::shared_ptr<Unit> unit;
  };

  std::shared_ptr<Unit> opened(size_t number, bool takes);
  void open_ahead();
  std::shared_ptr<Unit> next_turn();
  void read(Passage& passage);
  void read_digest(Passage& passage, const gpu_laz::MatchCounts& findings);
  bool keeps_promise(Unit& unit, const Box& extent);
  template <class Step>
  void guarded(Unit& unit, Step step);
  template <class Step>
  void output_step(Passage& passage, Step step);
  void release(std::shared_ptr<Unit> unit);

  Context* context_;
  Command* command_;
  Inputs inputs_;
  offload::LookAhead* ahead_;
  size_t column_stride_;
  std::deque<Waiting> waiting_;
  std::atomic<size_t> next_{0};
  std::atomic<size_t> next_ahead_{1};
  std::deque<std::shared_ptr<Unit>> reading_;  ///< They take turns.
  std::vector<Passage> slots_;
  std::vector<std::type_index> chunk_makers_;  ///< The class of source that each slot last served.
  uint64_t placed_points_ = 0;
  std::atomic<bool> any_matched_{false};
  std::atomic<size_t> digests_sampled_{0};
  std::atomic<bool> spoiled_{false};
  std::atomic<bool> strayed_{false};
  std::mutex tally_mutex_;
  Tally tally_;
};

}  // namespace pinpoly
