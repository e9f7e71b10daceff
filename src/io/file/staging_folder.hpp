#pragma once

#include <string>

namespace pinpoly {

/// Owns a hidden folder and the files in it. There is one at a time.
class StagingFolder {
 public:
  /// `output` is for messages.
  StagingFolder(const std::string& parent, const std::string& output);
  StagingFolder(const StagingFolder&) = delete;
  StagingFolder& operator=(const StagingFolder&) = delete;
  ~StagingFolder();

  const std::string& path() const noexcept { return path_; }
  /// Safe in a signal handler. It cannot remove a folder within.
  static void remove_current() noexcept;

 private:
  std::string path_;
};

}  // namespace pinpoly
