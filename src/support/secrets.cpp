#include "support/secrets.hpp"

#include <array>
#include <cstdlib>
#include <string_view>

namespace pinpoly {
namespace {

constexpr std::string_view kHidden = "***";
constexpr std::array kVariables{
    "AWS_ACCESS_KEY_ID",        "AWS_SECRET_ACCESS_KEY",      "AWS_SESSION_TOKEN",
    "AZURE_STORAGE_ACCESS_KEY", "AZURE_STORAGE_ACCESS_TOKEN", "AZURE_STORAGE_CONNECTION_STRING",
    "AZURE_STORAGE_SAS_TOKEN",  "AZURE_CLIENT_SECRET",        "GS_ACCESS_KEY_ID",
    "GS_SECRET_ACCESS_KEY",     "GS_OAUTH2_CLIENT_SECRET",    "GS_OAUTH2_PRIVATE_KEY",
    "GS_OAUTH2_REFRESH_TOKEN",  "GDAL_HTTP_BEARER",           "GDAL_HTTP_HEADERS",
    "GDAL_HTTP_USERPWD",        "GDAL_HTTP_PROXYUSERPWD"};

void hide_in_urls(std::string& text) {
  for (size_t at = text.find("http"); at != std::string::npos; at = text.find("http", at + 1)) {
    const size_t host = text.find("://", at) + 3;
    if (host != at + 7 && host != at + 8) continue;
    size_t end = std::min(text.find_first_of(" \n'\"`", host), text.size());
    while (end > host && (text[end - 1] == ':' || text[end - 1] == ',')) --end;
    if (const size_t query = text.find('?', host); query < end)
      text.replace(query + 1, end - query - 1, kHidden);
    const size_t user_end = text.rfind('@', std::min(text.find_first_of("/? ", host), text.size()));
    if (user_end != std::string::npos && user_end > host)
      text.replace(host, user_end - host, kHidden);
  }
}

}  // namespace

std::string without_secrets(std::string text) {
  hide_in_urls(text);
  for (const char* name : kVariables) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any
    // Skip short values: a test password such as "minio" would mask every path with that word.
    const std::string_view secret = value != nullptr ? value : "";
    if (secret.size() < 12) continue;
    for (size_t at = text.find(secret); at != std::string::npos;
         at = text.find(secret, at + kHidden.size()))
      text.replace(at, secret.size(), kHidden);
  }
  return text;
}

}  // namespace pinpoly
