#include "jobs/pipeline.hpp"

#include <oneapi/tbb/concurrent_queue.h>
#include <oneapi/tbb/parallel_pipeline.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <stdexcept>

namespace pinpoly {
namespace {

/// An empty token carries no chunk. It only pushes the last ones out of the delay line.
using Token = std::optional<Work>;

constexpr auto kInOrder = tbb::filter_mode::serial_in_order;
constexpr auto kParallel = tbb::filter_mode::parallel;

class Pipeline {
 public:
  Pipeline(ChunkSteps& steps, Backend& backend, size_t slots, Timeline& timeline)
      : steps_(&steps),
        backend_(&backend),
        timeline_(&timeline),
        slots_(slots),
        lag_(std::min(backend.lag(), slots - 1)) {
    for (size_t slot = 0; slot < slots; ++slot) free_.push(slot);
  }

  void run() {
    auto front = tbb::make_filter<void, Token>(kInOrder, [&](auto& flow) { return claim(flow); }) &
                 step(kParallel, &Pipeline::decode);
    // The CPU backend needs no turn-taking here, so a chunk stays on one thread until it is placed.
    if (backend_->lag() > 0) front = front & step(kInOrder, &Pipeline::start);
    tbb::parallel_pipeline(
        slots_ - lag_, front & step(kParallel, &Pipeline::encode) &
                           step(kInOrder, &Pipeline::place) &
                           tbb::make_filter<Token, void>(kParallel, [&](Token t) { write(t); }));
  }

 private:
  tbb::filter<Token, Token> step(tbb::filter_mode mode, Token (Pipeline::*method)(Token)) {
    return tbb::make_filter<Token, Token>(mode,
                                          [this, method](Token t) { return (this->*method)(t); });
  }

  Token claim(tbb::flow_control& flow) {
    if (!ended_) {
      Work work{.chunk = chunks_++};
      if (!free_.try_pop(work.slot)) throw std::logic_error("more chunks in flight than slots");
      const Stage stage(*timeline_, "claim", work.chunk);
      if (steps_->claim(work.slot)) return work;
      ended_ = true;
    }
    if (empty_tokens_++ == lag_) flow.stop();
    return std::nullopt;
  }

  Token decode(Token work) {
    if (!work) return work;
    const Stage stage(*timeline_, "decode", work->chunk);
    steps_->decode(*work, backend_->slot(work->slot));
    return work;
  }

  /// A delay line: starts this chunk, and passes on the one started `lag` turns ago. That one is
  /// usually done, so no thread idles while the GPU works, even if there is only one.
  Token start(Token work) {
    if (work) {
      const Stage stage(*timeline_, "submit", work->chunk);
      backend_->start(*work);
    }
    started_.push_back(work);
    if (started_.size() <= lag_) return std::nullopt;
    const Token oldest = started_.front();
    started_.pop_front();
    return oldest;
  }

  Token encode(Token work) {
    if (!work) return work;
    if (backend_->lag() == 0) backend_->start(*work);
    backend_->finish(*work);
    const Stage stage(*timeline_, "encode", work->chunk);
    steps_->encode(*work, backend_->slot(work->slot));
    return work;
  }

  Token place(Token work) {
    if (!work) return work;
    const Stage stage(*timeline_, "place", work->chunk);
    steps_->place(work->slot);
    return work;
  }

  void write(Token work) {
    if (!work) return;
    const Stage stage(*timeline_, "write", work->chunk);
    steps_->write(work->slot);
    free_.push(work->slot);
  }

  ChunkSteps* steps_;
  Backend* backend_;
  Timeline* timeline_;
  size_t slots_;
  size_t lag_;
  tbb::concurrent_queue<size_t> free_;
  std::deque<Token> started_;
  int64_t chunks_ = 0;
  size_t empty_tokens_ = 0;
  bool ended_ = false;
};

}  // namespace

void run_pipeline(ChunkSteps& steps, Backend& backend, size_t slots, Timeline& timeline) {
  Pipeline(steps, backend, slots, timeline).run();
}

}  // namespace pinpoly
