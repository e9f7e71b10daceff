#pragma once

#include <condition_variable>
#include <thread>

#include "jobs/batch/resume_log.hpp"
#include "jobs/target.hpp"

namespace pinpoly {

/// Flushes a target, notes it in the log if there is one, and gives its files their names.
void publish(Target& target, ResumeLog* log, const std::string& origin, const Counts& counts);

/// Publishes a batch's finished outputs on threads of its own, so that no core waits for the disk.
class Publisher {
 public:
  struct Finished {
    FileResult* result;
    std::unique_ptr<Target> target;
    std::string origin;
    double started;
  };

  Publisher(Context& context, ResumeLog& log);
  Publisher(const Publisher&) = delete;
  Publisher& operator=(const Publisher&) = delete;
  ~Publisher();

  /// Waits if many are queued, as each holds a file open. Thread-safe.
  void add(Finished finished);
  /// Waits for all, and throws any error that is not one file's.
  void finish();

 private:
  void serve();
  void publish_together(std::vector<Finished>& all);

  Context* context_;
  ResumeLog* log_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Finished> queue_;
  bool ending_ = false;
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;
};

}  // namespace pinpoly
