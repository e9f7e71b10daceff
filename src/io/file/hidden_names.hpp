// Unfinished outputs that have a name: files and folders that start with ".pinpoly-".
#pragma once

#include <string>

#include "io/file/descriptor.hpp"

namespace pinpoly {

/// Owns a hidden name, and removes whatever has it when it is destroyed, or in
/// `remove_unfinished_outputs`.
class HiddenName {
 public:
  /// Makes up a name in `folder`, and creates nothing.
  explicit HiddenName(const std::string& folder);
  HiddenName(const HiddenName&) = delete;
  HiddenName& operator=(const HiddenName&) = delete;
  ~HiddenName();

  const std::string& path() const noexcept { return path_; }

 private:
  std::string path_;
  size_t place_ = 0;
};

/// Tells `remove_leftovers` that a living process owns this file or folder. The kernel withdraws
/// that however the process ends.
void mark_in_use(const Descriptor& file) noexcept;

/// Creates a hidden file or folder, and marks it. Another run may take it for a leftover between
/// the two, and it is then made again. The result is not open if that fails, and `errno` says why.
Descriptor create_in_use(const std::string& path, bool folder);

/// Removes from a folder what killed runs left in it, and returns how many such names there were.
size_t remove_leftovers(const std::string& folder, bool recursive);

/// Removes the hidden files and folders of this process. Safe in a signal handler.
void remove_unfinished_outputs() noexcept;

}  // namespace pinpoly
