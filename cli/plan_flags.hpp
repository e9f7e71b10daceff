// The groups of flags that the commands over points share.
#pragma once

#include "cli/commands.hpp"
#include "jobs/plan.hpp"

namespace pinpoly::cli {

/// Flags in these groups do not bear on the results.
constexpr const char* kRunGroup = "The run";
constexpr const char* kSpeedGroup = "Speed (never changes the output)";

void add_polygon_flags(CLI::App& command, Plan& plan);
void add_table_flags(CLI::App& command, Plan& plan);
void add_choice_flags(CLI::App& command, Plan& plan);
void add_lidar_flags(CLI::App& command, Plan& plan);
/// For `ground` and `terrain`.
void add_grid_flags(CLI::App& command, Plan& plan);
void add_batch_flags(CLI::App& command, BatchOptions& batch);

/// `--config`. Add it before any other, as it fills in those that the command line leaves out.
void add_config_flag(CLI::App& command);

/// Reads a finite number from `least` to `most`.
double parse_real(std::string_view flag, const std::string& text, double least = -Box::kFar,
                  double most = Box::kFar);
/// Adds an option that may be repeated, and whose values may be joined with commas.
CLI::Option* add_list(CLI::App& command, const std::string& flag,
                      const std::function<void(const std::string&)>& take, const std::string& help);

}  // namespace pinpoly::cli
