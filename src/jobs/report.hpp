// The JSON files that describe a run.
#pragma once

#include <string>
#include <vector>

#include "jobs/classify.hpp"
#include "support/timeline.hpp"

namespace pinpoly {

/// The `version` of every report. It rises only if a key changes its meaning.
constexpr int kReportVersion = 1;

std::string report_json(const Report& report, const Timeline& timeline);

/// The Trace Event format, which Perfetto and chrome://tracing open.
std::string trace_json(const std::vector<Interval>& intervals);

}  // namespace pinpoly
