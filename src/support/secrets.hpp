#pragma once

#include <string>

namespace pinpoly {

/// Every message and report goes through this. It hides the password and the query of any URL, as a
/// signed one carries its key there, and the value of any variable that holds a store's
/// credentials.
std::string without_secrets(std::string text);

}  // namespace pinpoly
