// The interface for paths such as s3://bucket/key. The module io/remote implements it.
#pragma once

#include <memory>

#include "io/file/input_file.hpp"
#include "io/file/paths.hpp"
#include "support/error.hpp"

namespace pinpoly {

/// A server has answered 401 or 403.
class AccessDenied : public Error {
 public:
  using Error::Error;
};

/// Every method is thread-safe, retries after a transient failure, and throws Error.
class RemoteFiles : public Interface {
 public:
  /// Call before any thread starts. `files` must outlive all use.
  static void install(const RemoteFiles& files) noexcept;
  static const RemoteFiles& installed();

  virtual std::optional<FileStatus> status(const std::string& path) const = 0;
  /// The relative paths of all files below a folder.
  virtual std::vector<std::string> list(const std::string& folder) const = 0;
  virtual std::unique_ptr<RandomInput> open(const std::string& path) const = 0;
  /// Atomic: the object appears whole or not at all.
  virtual void upload(const std::string& local, const std::string& path) const = 0;
  virtual void remove(const std::string& path) const = 0;
};

}  // namespace pinpoly
