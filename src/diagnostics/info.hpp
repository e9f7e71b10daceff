#pragma once

#include <string>

#include "jobs/job.hpp"

namespace pinpoly {

/// Describes a point or polygon file for a person, from its headers alone.
std::string describe_file(const std::string& path, const Callbacks& host);

/// One line of such a description: "  label         value".
std::string fact(std::string_view label, std::string_view value);

}  // namespace pinpoly
