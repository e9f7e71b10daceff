#pragma once

#include <string>

namespace pinpoly {

/// Masks the password and query of any URL, since a signed URL carries its key in the query, the
/// passwords and tokens in a connection string, and the value of any environment variable that
/// holds cloud credentials. Every message and report goes through this function.
std::string without_secrets(std::string text);

}  // namespace pinpoly
