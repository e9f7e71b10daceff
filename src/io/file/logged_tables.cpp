// A table format keeps replaced and deleted rows in its folder, so a listing gives wrong rows.
#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "io/file/output_file.hpp"
#include "io/file/paths.hpp"
#include "io/file/remote.hpp"
#include "support/error.hpp"

namespace pinpoly {
namespace {

namespace fs = std::filesystem;

struct TableLog {
  const char* format;
  std::string_view folder;
  std::string_view part_of_a_name;  ///< Of some file in that folder.
};

constexpr std::array<TableLog, 5> kLogs{{{"a Delta Lake table", "_delta_log", ""},
                                         {"an Iceberg table", "metadata", ".metadata.json"},
                                         {"a Hudi table", ".hoodie", ""},
                                         {"a Paimon table", "snapshot", "snapshot-"},
                                         {"the output of a Spark stream", "_spark_metadata", ""}}};

/// The paths of the files in any folder of `kLogs` that lies in one of `folders`.
std::vector<fs::path> files_in_logs(const std::set<fs::path>& folders) {
  std::vector<fs::path> files;
  for (const fs::path& folder : folders) {
    for (const TableLog& log : kLogs) {
      std::error_code missing;
      files.insert(files.end(), fs::directory_iterator(folder / log.folder, missing), {});
    }
  }
  return files;
}

}  // namespace

void refuse_logged_tables(const std::string& folder, const std::vector<std::string>& names) {
  const std::string root = resolved(folder.empty() ? "." : folder);
  std::set<fs::path> folders;
  for (const std::string& name : names) {
    fs::path above = fs::path(joined(root, name)).parent_path();
    while (folders.insert(above).second) above = above.parent_path();
  }
  std::vector<fs::path> files =
      is_remote(folder) ? std::vector<fs::path>() : files_in_logs(folders);
  if (is_remote(folder) && !names.empty()) {
    for (const std::string& name : RemoteFiles::installed().list(folder))
      files.emplace_back(joined(root, name));
  }
  for (const fs::path& file : files) {
    const fs::path table = file.parent_path().parent_path();
    for (const TableLog& log : kLogs) {
      if (file.parent_path().filename() != log.folder || !folders.contains(table) ||
          file.filename().native().find(log.part_of_a_name) == std::string::npos)
        continue;
      throw Error(
          "{}: it is {}, and only its log in {} says which files and rows count\n  Export the "
          "table to plain Parquet. If it has no deletion files, you can also list its live files, "
          "one on each line, and give that as @list.txt.",
          is_remote(folder) ? table.native() : fs::proximate(table).native(), log.format,
          log.folder);
    }
  }
}

}  // namespace pinpoly
