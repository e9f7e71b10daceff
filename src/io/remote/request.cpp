#include "io/remote/request.hpp"

#include <cpl_conv.h>
#include <cpl_vsi.h>
#include <cpl_vsi_error.h>
#include <curl/curl.h>
#include <dlfcn.h>

#include <algorithm>
#include <bitset>
#include <mutex>
#include <random>
#include <set>
#include <thread>

#include "io/crs/gdal.hpp"
#include "io/file/remote.hpp"

namespace pinpoly::remote {
namespace {

/// The HTTP statuses of the transfers in this thread's current attempt. Status 0 means no reply.
thread_local std::bitset<1000> statuses;

/// Returns `not_found`, or the last answer for `url` if GDAL's cache replied without a transfer.
bool is_missing(const std::string& url, bool not_found) {
  static std::mutex mutex;
  static std::set<std::string> missing;
  const std::scoped_lock lock(mutex);
  if (statuses.any()) not_found ? void(missing.insert(url)) : void(missing.erase(url));
  return missing.contains(url);
}

}  // namespace

/// GDAL has no call that returns an HTTP status, but ends each transfer with this libcurl function.
/// The dynamic linker prefers this definition, which records the status and then calls libcurl's.
extern "C" CURLMcode curl_multi_remove_handle(CURLM* multi, CURL* transfer) {
  long status = 0;
  curl_easy_getinfo(transfer, CURLINFO_RESPONSE_CODE, &status);
  if (status == 206) statuses.reset();  // The object is readable, even if HEAD was refused.
  statuses[status % statuses.size()] = true;
  static void* const kOriginal = dlsym(RTLD_NEXT, "curl_multi_remove_handle");
  return reinterpret_cast<decltype(&curl_multi_remove_handle)>(kOriginal)(multi, transfer);
}

bool all_succeeded() { return statuses[200] && statuses.count() == 1; }

std::string virtual_path(const std::string& url) {
  if (url.starts_with("http")) return "/vsicurl/" + url;
  return fmt::format("/vsi{}/{}", url.substr(0, 2), url.substr(5));
}

Reply request(const std::string& url, const char* action, const std::function<bool()>& attempt) {
  start_gdal();
  const double most = CPLAtof(CPLGetConfigOption("GDAL_HTTP_MAX_RETRY", "10"));
  double pause = CPLAtof(CPLGetConfigOption("GDAL_HTTP_RETRY_DELAY", "0.1"));
  const CPLConfigOptionSetter no_gdal_retries("GDAL_HTTP_MAX_RETRY", "0", false);
  const CPLConfigOptionSetter no_listing("GDAL_DISABLE_READDIR_ON_OPEN", "YES", false);
  // GDAL would leave archived objects out of a listing.
  const CPLConfigOptionSetter archived("CPL_VSIL_CURL_IGNORE_GLACIER_STORAGE", "NO", false);
  // A connection that has gone silent counts as dropped.
  const CPLConfigOptionSetter connecting("GDAL_HTTP_CONNECTTIMEOUT", "30", true);
  const CPLConfigOptionSetter silence("GDAL_HTTP_LOW_SPEED_TIME", "60", true);
  const CPLConfigOptionSetter least_speed("GDAL_HTTP_LOW_SPEED_LIMIT", "1", true);
  for (int tries = 0;; ++tries, pause = std::min(2 * pause, 20.0)) {
    const GdalMessages messages;
    VSIErrorReset();
    statuses.reset();
    const bool done = attempt();
    const int kind = VSIGetLastErrorNo();
    const bool bad_setup = kind == VSIE_InvalidCredentials || kind == VSIE_BucketNotFound;
    const bool transient = statuses[0] || statuses[408] || statuses[429] || (statuses >> 500).any();
    const bool missing = is_missing(url, !done && !bad_setup && !transient && statuses[404]);
    if (done || missing) return done ? Reply::done : Reply::not_found;
    VSICurlPartialClearCache(virtual_path(url).c_str());
    std::string cause = kind != VSIE_None ? VSIGetLastErrorMsg() : messages.failure;
    if (cause.empty() && !messages.warnings.empty()) cause = messages.warnings.back();
    const bool refused = bad_setup || (!transient && (statuses[401] || statuses[403]));
    if (cause.empty()) cause = refused ? "access is denied" : "no answer";
    const std::string fault =
        fmt::format("{}: cannot {}: {}", url, action, cause.substr(0, cause.find('\n')));
    if (refused)
      throw AccessDenied(
          "{}\n  Check the path and the credentials, which are those that GDAL reads. An archived "
          "object must be restored first.",
          fault);
    if (tries >= most)
      throw Error("{}\n  It was tried {} times. Check the network and the endpoint.", fault,
                  tries + 1);
    thread_local std::minstd_rand random(std::random_device{}());
    std::this_thread::sleep_for(
        std::chrono::duration<double>(pause * std::uniform_real_distribution(0.5, 1.0)(random)));
  }
}

}  // namespace pinpoly::remote
