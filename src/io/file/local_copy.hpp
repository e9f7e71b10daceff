#pragma once

#include <string>

#include "io/file/hidden_names.hpp"
#include "io/file/input_stream.hpp"

namespace pinpoly {

/// A copy in the temporary folder of an input that cannot be read in place. While it lives,
/// `readable_path` leads from the input's name to it.
class LocalCopy {
 public:
  /// The rest of a pipe or a compressed file, under the stream's name.
  LocalCopy(InputStream& stream, const std::string& extension);
  /// A remote file or folder, with the files that belong beside it.
  explicit LocalCopy(const std::string& remote);
  ~LocalCopy();

  /// Copies what GDAL cannot open in place: a remote file, a pipe or a compressed file. Returns
  /// null for any other path, and for one that has a copy.
  static std::unique_ptr<LocalCopy> for_gdal(const std::string& path);

 private:
  LocalCopy(std::string name, std::nullptr_t);
  void save(InputStream& stream, const std::string& name) const;
  void announce(const std::string& name);

  std::string name_;
  Descriptor lock_;
  HiddenName folder_;
};

/// The extension of the GDAL format that these first bytes show, or null.
const char* extension_by_content(std::string_view start);

/// The path of a name's copy, or the name. Thread-safe.
std::string readable_path(const std::string& name);

}  // namespace pinpoly
