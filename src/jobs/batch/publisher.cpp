#include "jobs/batch/publisher.hpp"

namespace pinpoly {
namespace {

constexpr size_t kMostQueued = 32;
/// A disk serves one thread best, which syncs many files at a time. A store wants many uploads.
constexpr size_t kUploaders = 8;

/// A store chooses an object's time itself, so its record is completed after the upload.
void note_uploads(ResumeLog& log, ResumeLog::Record record) {
  if (!is_remote(record.output)) return;
  for (auto& [path, status] : record.files) status = status_of(path).value_or(status);
  log.add({&record, 1});
}

}  // namespace

void publish(Target& target, ResumeLog* log, const std::string& origin, const Counts& counts) {
  if (log == nullptr) return target.outputs.publish();
  const ResumeLog::Record record{target.choice.path, origin, counts, target.outputs.stamp()};
  target.outputs.flush();
  log->add({&record, 1});
  target.outputs.publish();
  note_uploads(*log, record);
}

Publisher::Publisher(Context& context, ResumeLog& log) : context_(&context), log_(&log) {
  for (size_t i = 0; i < (is_remote(context.plan.output) ? kUploaders : 1); ++i)
    threads_.emplace_back([this] { serve(); });
}

Publisher::~Publisher() {
  const std::scoped_lock lock(mutex_);
  ending_ = true;
  changed_.notify_all();
}

void Publisher::add(Finished finished) {
  finished.target->outputs.start_flushing();
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return queue_.size() < kMostQueued; });
  queue_.push_back(std::move(finished));
  changed_.notify_all();
}

void Publisher::finish() {
  {
    const std::scoped_lock lock(mutex_);
    ending_ = true;
    changed_.notify_all();
  }
  threads_.clear();
  if (failure_) std::rethrow_exception(failure_);
}

void Publisher::serve() {
  const bool uploads = is_remote(context_->plan.output);
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return ending_ || !queue_.empty(); });
    if (!uploads) {  // One wait for the disk then serves many files.
      changed_.wait_for(lock, std::chrono::milliseconds(100),
                        [&] { return ending_ || queue_.size() >= kMostQueued / 2; });
    }
    if (queue_.empty()) return;
    const auto first = uploads ? queue_.end() - 1 : queue_.begin();
    std::vector<Finished> taken(std::make_move_iterator(first),
                                std::make_move_iterator(queue_.end()));
    queue_.erase(first, queue_.end());
    changed_.notify_all();
    lock.unlock();
    try {
      publish_together(taken);
    } catch (...) {
      lock.lock();
      failure_ = std::current_exception();
      context_->stopping = true;
    }
  }
}

void Publisher::publish_together(std::vector<Finished>& all) {
  const Stage stage(context_->timeline, "flush");
  std::vector<ResumeLog::Record> records(all.size());
  const auto for_each = [&](auto step) {
    for (size_t i = 0; i < all.size(); ++i) {
      try {
        if (all[i].result->status != FileResult::Status::failed) step(all[i], records[i]);
      } catch (...) {
        context_->fail(*all[i].result);
      }
    }
  };
  for_each([](Finished& one, auto& record) {
    record = {one.target->choice.path, one.origin, one.result->counts, one.target->outputs.stamp()};
  });
  std::vector<ResumeLog::Record> unlogged;
  for_each([&](Finished& one, auto& record) {
    one.target->outputs.flush();
    unlogged.push_back(record);
  });
  for_each([&](Finished& one, auto& record) {
    log_->add(unlogged);
    unlogged.clear();
    one.target->outputs.publish();
    note_uploads(*log_, record);
    one.result->status = FileResult::Status::done;
    one.result->seconds = now() - one.started;
  });
}

}  // namespace pinpoly
