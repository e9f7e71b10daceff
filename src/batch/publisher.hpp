#pragma once

#include <condition_variable>
#include <thread>

#include "batch/resume_log.hpp"
#include "io/formats/output.hpp"

namespace pinpoly {

/// An output that has been written to its end.
struct Finished {
  std::unique_ptr<Output> output;
  std::string origin;
  Counts counts;
  JobFile* file = nullptr;  ///< The input that it belongs to. Null for an output of the whole job.
  double started = 0;
};

/// Flushes the outputs, notes them in any log, and then gives their files their names. Only then is
/// an output's `file` done. An error fails that file, and is thrown if there is none.
void commit(std::span<Finished> outputs, ResumeLog* log, Job& job);

/// Commits a batch's outputs on threads of its own, so that no core waits for the disk.
class Publisher {
 public:
  Publisher(Job& job, ResumeLog& log, bool uploads);
  ~Publisher() { stop(); }

  /// Waits if many outputs are queued, because each holds a file open. Thread-safe.
  void add(Finished finished);
  /// Waits for all outputs, and throws any error that is not one file's.
  void finish();

 private:
  void serve();
  void stop();

  Job* job_;
  ResumeLog* log_;
  bool uploads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Finished> queue_;
  bool ending_ = false;
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;
};

}  // namespace pinpoly
