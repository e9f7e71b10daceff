// The files that belong beside a data file, by its extension.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/file/paths.hpp"

namespace pinpoly {

constexpr std::string_view kLegendSuffix = ".legend.csv";

struct Companion {
  std::string path;
  bool changes_data;  ///< The data reads otherwise without it. Not so for an index or an overview.
  /// Other files that would have a companion of this name, as a.las would for a.laz.
  std::vector<std::string> other_owners;
};

/// Names them whether or not they exist. A URL's query is kept on each.
std::vector<Companion> companions_of(const std::string& path);

/// As `status_of`, but a file to which access is denied counts as missing. That is the answer for a
/// missing object in a bucket that may not be listed, and for any other file under a signed URL.
std::optional<FileStatus> companion_status(const std::string& path);

/// Replaces the extension, of which ".copc.laz" is one.
std::string beside(const std::string& path, std::string_view suffix);

}  // namespace pinpoly
