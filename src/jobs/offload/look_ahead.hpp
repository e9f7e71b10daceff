#pragma once

#include <list>

#include "jobs/offload/convoy.hpp"

namespace pinpoly::offload {

/// Runs thousands of LAZ chunks ahead of a pass, across its inputs, and has devices digest them.
///
/// A chunk takes a GPU a tenth of a second or more, so only such numbers keep one busy. The pass
/// still takes each chunk through its own steps, in order. It just finds most of the work done, and
/// does all of it for any chunk without a digest. Call from one thread at a time.
class LookAhead {
 public:
  /// Returns an input that is ready for `claim`, or null if that has failed. Thread-safe.
  using Open = std::function<std::shared_ptr<Unit>(size_t)>;

  /// All must outlive this. `recipe` is that of any totals.
  LookAhead(Context& context, const Matcher& matcher,
            const std::vector<std::unique_ptr<LazDevice>>& codecs, stats::Recipe recipe,
            uint64_t points);

  void start(size_t inputs, Open open);
  /// Call before the pass takes each input.
  void reach(size_t input);
  /// Whether that input's first digests are there.
  bool has_landed(size_t input) const noexcept { return input < landed_; }
  /// Waits for the next batch's digests. Call only while some are due.
  void advance();

 private:
  void open_more(size_t count);
  void fill_queue(size_t wanted);
  void launch_idle();

  Context* context_;
  const Matcher* matcher_;
  const std::vector<std::unique_ptr<LazDevice>>* codecs_;
  gpu_laz::JobParams job_;
  bool prepared_ = false;
  BlockPlanner planner_;
  Open open_;
  size_t inputs_ = 0;
  size_t most_open_;
  size_t reached_ = 0;
  size_t opened_ = 0;
  size_t landed_ = 0;
  std::deque<Ticket> queue_;
  std::list<Convoy> idle_;
  std::list<Convoy> flying_;  ///< The oldest first.
};

}  // namespace pinpoly::offload
