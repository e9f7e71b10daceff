#pragma once

#include "jobs/plan.hpp"
#include "jobs/report.hpp"

namespace pinpoly {

/// Carries out a plan, and writes any report or trace. Throws Error, but for the failures of a
/// batch's files, which the report lists.
Report run_plan(const Plan& plan, const Callbacks& host);

}  // namespace pinpoly
