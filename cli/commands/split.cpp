#include "commands/split/split.hpp"

#include "cli/point_command.hpp"

namespace pinpoly::cli {
namespace {

constexpr const char* kSplitExamples = R"(Examples:
  A file for each plot, with a margin of 5 m:
    pinpoly split tiles/ -p plots.shp --buffer 5 -o 'plots/{plot_id}.laz'
  A table for each borough:
    pinpoly split trips.parquet -p zones.shp -o 'trips/{borough}.parquet')";

void add_split_flags(CLI::App& command, SplitOptions& options) {
  add_format_flags(command, options);
  add_column_flags(command, options.columns, false);
  add_overlap_flag(command, options, true, "(default: all)");
  command.add_flag("--keep-empty", options.keep_empty,
                   "Write a file for a polygon without points too");
}

}  // namespace

void add_split(CLI::App& app, Console& console) {
  add_point_command(app, console, split,
                    {"split", "Write a file for each polygon, or each value of a field",
                     "A template such as 'out/{name}.laz', or a folder/", kSplitExamples},
                    add_split_flags);
}

}  // namespace pinpoly::cli
