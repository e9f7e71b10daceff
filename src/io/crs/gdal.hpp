#pragma once

#include <string>
#include <vector>

namespace pinpoly {

/// Registers GDAL's drivers and sets its options, once. Thread-safe.
void start_gdal();

/// Takes over a text that GDAL allocated. Null gives an empty one.
std::string take_text(char* text);

/// While it lives, GDAL's messages on this thread come here, not to standard error.
class GdalMessages {
 public:
  GdalMessages();
  GdalMessages(const GdalMessages&) = delete;
  GdalMessages& operator=(const GdalMessages&) = delete;
  ~GdalMessages();

  /// The first failure, or nothing.
  std::string failure;
  /// The first few distinct warnings.
  std::vector<std::string> warnings;
};

}  // namespace pinpoly
