#include "support/secrets.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "support/text.hpp"

namespace pinpoly {
namespace {

constexpr std::string_view kHidden = "***";
constexpr std::array kVariables{
    "AWS_ACCESS_KEY_ID",        "AWS_SECRET_ACCESS_KEY",      "AWS_SESSION_TOKEN",
    "AZURE_STORAGE_ACCESS_KEY", "AZURE_STORAGE_ACCESS_TOKEN", "AZURE_STORAGE_CONNECTION_STRING",
    "AZURE_STORAGE_SAS_TOKEN",  "AZURE_CLIENT_SECRET",        "GS_ACCESS_KEY_ID",
    "GS_SECRET_ACCESS_KEY",     "GS_OAUTH2_CLIENT_SECRET",    "GS_OAUTH2_PRIVATE_KEY",
    "GS_OAUTH2_REFRESH_TOKEN",  "GDAL_HTTP_BEARER",           "GDAL_HTTP_HEADERS",
    "GDAL_HTTP_USERPWD",        "GDAL_HTTP_PROXYUSERPWD",     "PGPASSWORD"};

constexpr size_t kNone = std::string::npos;

/// Where the word at `start` ends, before any punctuation that a message puts after it.
size_t end_of_word(const std::string& text, size_t start, const char* stops) {
  size_t end = std::min(text.find_first_of(stops, start), text.size());
  while (end > start && std::string_view(":,'\"`").find(text[end - 1]) != kNone) --end;
  return end;
}

void hide(std::string& text, size_t start, size_t end) {
  if (start < end) text.replace(start, end - start, kHidden);
}

void hide_in_urls(std::string& text) {
  for (size_t at = text.find("://"); at != kNone; at = text.find("://", at + 1)) {
    const size_t host = at + 3;
    const size_t end = end_of_word(text, host, " \n");
    // In an object store's path, "?" is a wildcard and "@" is part of a name.
    if (at >= 2 && std::string_view("s3 gs az").find(text.substr(at - 2, 2)) != kNone) continue;
    const size_t query = std::min(text.find('?', host), end);
    hide(text, query + 1, end);
    const size_t first_slash = std::min(text.find('/', host), query);
    // A password may hold a slash. What stands before that slash is then no host and port.
    const size_t colon = text.find(':', host);
    const bool has_port =
        colon > first_slash || text.find_first_not_of("0123456789", colon + 1) >= first_slash;
    const size_t user_end = text.rfind('@', has_port ? first_slash : query);
    if (user_end != kNone) hide(text, host, user_end);
  }
  for (size_t at = text.find("/vsicurl?"); at != kNone; at = text.find("/vsicurl?", at + 1))
    hide(text, at + 9, end_of_word(text, at, " \n"));
}

/// Oracle and ODBC write "OCI:user/password@database".
void hide_in_logins(std::string& text) {
  for (const char* prefix : {"oci:", "odbc:", "georaster:"}) {
    for (size_t at = lower_case(text).find(prefix); at != kNone;
         at = lower_case(text).find(prefix, at + 1)) {
      const size_t end = end_of_word(text, at, " \n");
      const size_t slash = std::min(text.find('/', at), end);
      const size_t sign = text.rfind('@', end);
      hide(text, slash + 1, sign != kNone && sign > slash ? sign : end);
    }
  }
}

/// Whether the text ends in a key such as "password" or "api_key". A folder such as "/token=1" of a
/// partitioned table is no key.
bool ends_in_secret_key(std::string_view text) {
  static constexpr std::array kKeys{"password",   "passwd",     "pwd",      "secret",
                                    "token",      "apikey",     "api_key",  "api-key",
                                    "accountkey", "access_key", "signature"};
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  const size_t before = text.find_last_of(" ;,&?:/\"'\n");
  const std::string key = lower_case(text.substr(before + 1));
  return before != kNone && text[before] != '/' &&
         std::ranges::any_of(kKeys, [&](const char* one) { return key.ends_with(one); });
}

/// The value may be bare, in quotes as for PostgreSQL, or in braces as for ODBC.
size_t end_of_value(const std::string& text, size_t key_end, size_t start) {
  const size_t line_end = std::min(text.find('\n', start), text.size());
  if (const size_t kind = std::string_view("'\"{").find(text[start]); kind != kNone) {
    const char close = "'\"}"[kind];
    size_t at = start + 1;
    while (at < line_end && (text[at] != close || text[at + 1] == close))
      at += text[at] == '\\' || text[at] == close ? 2 : 1;
    return std::min(at + 1, line_end);
  }
  const size_t before = text.find_last_of(" ;:", key_end - 1);
  const bool semicolons = before != kNone && text[before] == ';';
  if (semicolons && text.find(';', start) < line_end) return text.find(';', start);
  size_t end = end_of_word(text, start, " \n");
  while (end < line_end && text[end - 1] == '\\') end = end_of_word(text, end + 1, " \n");
  return end;
}

void hide_in_settings(std::string& text) {
  for (size_t at = text.find('='); at != kNone; at = text.find('=', at + 1)) {
    const size_t start = text.find_first_not_of(' ', at + 1);
    if (start != kNone && ends_in_secret_key(std::string_view(text).substr(0, at)))
      hide(text, start, end_of_value(text, at, start));
  }
}

}  // namespace

std::string without_secrets(std::string text) {
  hide_in_urls(text);
  hide_in_logins(text);
  hide_in_settings(text);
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
