#include "batch/publisher.hpp"

#include "support/limits.hpp"

namespace pinpoly {
namespace {

size_t most_queued() { return std::clamp<size_t>(most_open_at_once() / 2, 1, 32); }

/// A disk gets one thread, which syncs many files at a time. An object store gets this many.
constexpr size_t kUploaders = 8;

}  // namespace

void commit(std::span<Finished> outputs, ResumeLog* log, Job& job) {
  const Stage stage(job.timeline, "flush");
  std::vector<ResumeLog::Record> records(outputs.size());
  const auto for_each = [&](auto step) {
    for (size_t i = 0; i < outputs.size(); ++i) {
      JobFile* file = outputs[i].file;
      try {
        if (file == nullptr || file->status != JobFile::Status::failed)
          step(outputs[i], records[i]);
      } catch (...) {
        if (file == nullptr) throw;
        job.fail(*file);
      }
    }
  };
  for_each([&](Finished& one, auto& record) {
    one.output->look_beside();
    if (log != nullptr)
      record = {one.output->choice.path, one.origin, one.counts, one.output->files.stamp()};
  });
  std::vector<ResumeLog::Record> unlogged;
  for_each([&](Finished& one, auto& record) {
    one.output->files.flush();
    unlogged.push_back(record);
  });
  for_each([&](Finished& one, auto& record) {
    if (log != nullptr) log->add(unlogged);
    unlogged.clear();
    one.output->files.publish();
    // An object store chooses an object's time itself, so the record is completed after the upload.
    if (log != nullptr && is_remote(record.output)) {
      for (auto& [path, status] : record.files) status = status_of(path).value_or(status);
      log->add({&record, 1});
    }
    if (one.file == nullptr) return;
    one.file->status = JobFile::Status::done;
    one.file->seconds = now() - one.started;
  });
}

Publisher::Publisher(Job& job, ResumeLog& log, bool uploads)
    : job_(&job), log_(&log), uploads_(uploads) {
  for (size_t i = 0; i < (uploads ? std::min(kUploaders, most_queued()) : 1); ++i)
    threads_.emplace_back([this] { serve(); });
}

void Publisher::add(Finished finished) {
  finished.output->files.start_flushing();
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return queue_.size() < most_queued(); });
  queue_.push_back(std::move(finished));
  changed_.notify_all();
}

void Publisher::stop() {
  {
    const std::scoped_lock lock(mutex_);
    ending_ = true;
    changed_.notify_all();
  }
  threads_.clear();
}

void Publisher::finish() {
  stop();
  if (failure_) std::rethrow_exception(failure_);
}

void Publisher::serve() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return ending_ || !queue_.empty(); });
    if (!uploads_) {  // One wait for the disk then serves many files.
      changed_.wait_for(lock, std::chrono::milliseconds(100),
                        [&] { return ending_ || queue_.size() > (most_queued() - 1) / 2; });
    }
    if (queue_.empty()) return;
    const auto first = uploads_ ? queue_.end() - 1 : queue_.begin();
    std::vector<Finished> taken(std::make_move_iterator(first),
                                std::make_move_iterator(queue_.end()));
    queue_.erase(first, queue_.end());
    changed_.notify_all();
    lock.unlock();
    try {
      commit(taken, log_, *job_);
    } catch (...) {
      lock.lock();
      failure_ = std::current_exception();
      job_->stopping = true;
    }
  }
}

}  // namespace pinpoly
