#pragma once

#include <atomic>
#include <filesystem>

#include "io/crs/gdal.hpp"
#include "io/file/output_set.hpp"

namespace pinpoly {

/// A hidden folder for the files of one output that GDAL writes.
///
/// Several drivers ignore a failed write, flush or close. So GDAL reaches the folder through a
/// virtual file system that notes each failure, and `check` throws the first.
class CheckedFolder {
 public:
  /// `outputs` must outlive this.
  CheckedFolder(OutputSet& outputs, std::string output);
  CheckedFolder(const CheckedFolder&) = delete;
  CheckedFolder& operator=(const CheckedFolder&) = delete;
  ~CheckedFolder();

  /// The path under which GDAL is to create a file.
  std::string path_for_gdal(const std::string& name) const;
  bool failed() const noexcept { return failure_ != 0; }
  /// Throws if a write has failed, if GDAL has reported an error, or if `succeeded` is false.
  void check(bool succeeded, const GdalMessages& messages) const;
  /// Call when GDAL has closed its files. The file `main` becomes the output, and the others its
  /// companions.
  void adopt(const std::string& main);

 private:
  OutputSet* outputs_;
  std::string output_;
  std::filesystem::path folder_;
  std::atomic<int> failure_{0};  ///< An errno.
};

}  // namespace pinpoly
