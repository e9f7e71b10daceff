// Temporary files and folders for unfinished outputs. Their names start with ".pinpoly-".
#pragma once

#include <string>

#include "io/file/descriptor.hpp"

namespace pinpoly {

/// Owns a temporary path. The destructor and `remove_unfinished_outputs` delete whatever is there.
class HiddenName {
 public:
  /// Picks a random name in `folder`, and creates nothing.
  explicit HiddenName(const std::string& folder);
  HiddenName(const HiddenName&) = delete;
  HiddenName& operator=(const HiddenName&) = delete;
  ~HiddenName();

  const std::string& path() const noexcept { return path_; }

 private:
  std::string path_;
  size_t place_ = 0;
};

/// Hold one while creating a file within a hidden name. A signal's clean-up waits for that file.
/// Once the clean-up has begun, the constructor never returns.
class Creating {
 public:
  Creating() noexcept;
  Creating(const Creating&) = delete;
  Creating& operator=(const Creating&) = delete;
  ~Creating();
};

/// Locks a file or folder so that `remove_leftovers` spares it. The kernel releases the lock
/// however the process ends.
void mark_in_use(const Descriptor& file) noexcept;

/// Creates and locks a file or folder, and retries if another run removes it as a leftover before
/// it is locked. On failure the descriptor is not open, and `errno` says why.
Descriptor create_in_use(const std::string& path, bool folder);

/// Removes the temporary files and folders that killed runs left, and returns their number.
size_t remove_leftovers(const std::string& folder, bool recursive);

/// Removes the hidden files and folders of this process. Safe in a signal handler. The process
/// must then end.
void remove_unfinished_outputs() noexcept;

}  // namespace pinpoly
