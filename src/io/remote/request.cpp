#include "io/remote/request.hpp"

#include <cpl_conv.h>
#include <cpl_vsi.h>
#include <cpl_vsi_error.h>

#include <algorithm>
#include <random>
#include <regex>
#include <thread>

#include "io/crs/gdal.hpp"
#include "support/error.hpp"

namespace pinpoly::remote {
namespace {

/// The HTTP status in one of GDAL's messages, or 0.
int status_in(const std::string& text) {
  static const std::regex kStatus(R"((response[_ ]code[^:=]*[:=] ?|error code ?: )(\d{3})\b)",
                                  std::regex::icase);
  std::smatch found;
  return std::regex_search(text, found, kStatus) ? std::stoi(found[2]) : 0;
}

/// Keeps GDAL from trying again by itself, and from listing a folder to open one file in it.
struct OwnRetries {
  CPLConfigOptionSetter retries{"GDAL_HTTP_MAX_RETRY", "0", false};
  CPLConfigOptionSetter listing{"GDAL_DISABLE_READDIR_ON_OPEN", "YES", false};
  // A connection that has gone silent counts as dropped.
  CPLConfigOptionSetter connecting{"GDAL_HTTP_CONNECTTIMEOUT", "30", true};
  CPLConfigOptionSetter silence{"GDAL_HTTP_LOW_SPEED_TIME", "60", true};
  CPLConfigOptionSetter least_speed{"GDAL_HTTP_LOW_SPEED_LIMIT", "1", true};
};

}  // namespace

std::string virtual_path(const std::string& url) {
  if (url.starts_with("http")) return "/vsicurl/" + url;
  return fmt::format("/vsi{}/{}", url.substr(0, 2), url.substr(5));
}

Reply request(const std::string& url, const char* action, const std::function<bool()>& attempt) {
  start_gdal();
  const double most = CPLAtof(CPLGetConfigOption("GDAL_HTTP_MAX_RETRY", "10"));
  double pause = CPLAtof(CPLGetConfigOption("GDAL_HTTP_RETRY_DELAY", "0.1"));
  const OwnRetries options;
  for (int tries = 0;; ++tries, pause = std::min(2 * pause, 20.0)) {
    const GdalMessages messages;
    VSIErrorReset();
    if (attempt()) return Reply::done;
    const int kind = VSIGetLastErrorNo();
    std::string cause = kind != VSIE_None ? VSIGetLastErrorMsg() : messages.failure;
    if (cause.empty()) cause = messages.warnings.empty() ? "no answer" : messages.warnings.back();
    const int status = status_in(cause);
    if (kind == VSIE_ObjectNotFound || (status == 404 && kind != VSIE_BucketNotFound))
      return Reply::not_found;
    const bool refused = kind == VSIE_BucketNotFound || kind == VSIE_AccessDenied ||
                         kind == VSIE_InvalidCredentials || kind == VSIE_SignatureDoesNotMatch ||
                         status == 401 || status == 403;
    if (refused || tries >= most) {
      throw Error("{}: cannot {}: {}\n  {}", url, action, cause.substr(0, cause.find('\n')),
                  refused
                      ? "Check the path and the credentials, which are those that GDAL reads."
                      : fmt::format("It was tried {} times. Check the network and the endpoint.",
                                    tries + 1));
    }
    VSICurlPartialClearCache(virtual_path(url).c_str());
    thread_local std::minstd_rand random(std::random_device{}());
    std::this_thread::sleep_for(
        std::chrono::duration<double>(pause * std::uniform_real_distribution(0.5, 1.0)(random)));
  }
}

}  // namespace pinpoly::remote
