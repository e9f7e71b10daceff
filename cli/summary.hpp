#pragma once

#include "jobs/report.hpp"

namespace pinpoly::cli {

/// A run's last line.
std::string summary(const Report& report, const Plan& plan);

}  // namespace pinpoly::cli
