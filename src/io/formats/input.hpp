#pragma once

#include "io/formats/registry.hpp"

namespace pinpoly {

/// A file, data set or pipe of points. Its format is found once, and it opens any number of times.
///
/// A pipe is read only once. If its format needs seeking, the Input keeps a copy and opens that
/// again. Otherwise the pipe opens only once. One thread uses an Input at a time.
class Input {
 public:
  explicit Input(std::string path) : path_(std::move(path)), name_(path_) {}

  const std::string& path() const noexcept { return path_; }
  /// Decided by the content, or else by the name, so that a broken tile is reported as broken LAS.
  const Format& format();
  bool opens_once() { return format().access == Format::Access::in_order && is_pipe_; }

  /// Throws UsageError if the request has flags that do not apply to the format.
  OpenSource open(ReadRequest request);
  /// The lines that `pinpoly info` prints.
  std::string describe(Warnings& warnings);
  /// Throws a UsageError that names the input, unless `condition` holds.
  void require(bool condition, const char* fault) const;

 private:
  const Format* probe_file();
  /// Completes the request. The result, if any, must live while the format reads.
  std::shared_ptr<LocalCopy> prepare(ReadRequest& request);

  std::string path_;
  std::string name_;  ///< What a format opens. `readable_path` leads from it to any copy.
  const Format* format_ = nullptr;
  bool is_pipe_ = false;
  bool in_place_ = true;  ///< It can be read at any offset: it is no pipe, and not compressed.
  std::string copy_extension_;
  std::optional<InputStream> pipe_;  ///< Until it is first opened.
  std::shared_ptr<LocalCopy> copy_of_pipe_;
  std::weak_ptr<LocalCopy> copy_;  ///< A file's copy goes when it closes, so a batch keeps few.
};

/// The sizes and times of a data set's files. Nothing is known of a pipe, a GDAL /vsi path, or a
/// file that only refers to other data. Resume state holds a hash of this text, so its form is
/// fixed.
std::optional<std::string> fingerprint(const std::string& path);

/// A hash of all bytes of a data set that has a fingerprint.
uint64_t content_hash(const std::string& path);

}  // namespace pinpoly
