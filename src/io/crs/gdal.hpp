#pragma once

#include <string>
#include <vector>

namespace pinpoly {

/// Registers GDAL's drivers and sets its options, once. Thread-safe.
void start_gdal();

/// Copies and frees a string that GDAL allocated. Null gives an empty string.
std::string take_text(char* text);

/// Collects GDAL's messages on this thread while in scope, keeping them off standard error.
class GdalMessages {
 public:
  GdalMessages();
  GdalMessages(const GdalMessages&) = delete;
  GdalMessages& operator=(const GdalMessages&) = delete;
  ~GdalMessages();

  /// The first error message, or empty.
  std::string failure;
  /// The first few distinct warnings.
  std::vector<std::string> warnings;
};

}  // namespace pinpoly
