#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace pinpoly::remote {

/// "s3://bucket/key" gives "/vsis3/bucket/key".
std::string virtual_path(const std::string& url);

enum class Reply : uint8_t { done, not_found };

/// Calls `attempt` until it returns true, pausing ever longer. GDAL retries only some failures, and
/// remembers the others as facts, so its memory of the path is cleared each time. Throws "cannot
/// ACTION" if the server refuses, or after GDAL_HTTP_MAX_RETRY more tries.
Reply request(const std::string& url, const char* action, const std::function<bool()>& attempt);

}  // namespace pinpoly::remote
