#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace pinpoly::remote {

/// "s3://bucket/key" gives "/vsis3/bucket/key".
std::string virtual_path(const std::string& url);

enum class Reply : uint8_t { done, not_found };

/// Calls `attempt` until it returns true or the server answers 404, with pauses that double. GDAL
/// caches failures, so its cache for `url` is cleared before a retry. Throws "cannot ACTION" on 401
/// or 403, or after GDAL_HTTP_MAX_RETRY retries. `attempt` must not call `request`.
Reply request(const std::string& url, const char* action, const std::function<bool()>& attempt);

/// Within an attempt: whether it has made transfers, and each has had the status 200.
bool all_succeeded();

}  // namespace pinpoly::remote
