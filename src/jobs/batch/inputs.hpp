#pragma once

#include "jobs/context.hpp"

namespace pinpoly {

/// Turns the plan's files, folders, patterns and lists into its share of the inputs, in order and
/// each once, and sets `context.batch`.
std::vector<FileResult> find_inputs(Context& context);

}  // namespace pinpoly
