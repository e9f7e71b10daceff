// Tells the formats of point files apart.
#pragma once

#include <cstdint>
#include <string>

namespace pinpoly {

enum class Format : uint8_t { las, laz, copc, csv };

/// By its content, or else by its name: a broken tile should be reported as broken LAS.
bool is_lidar_file(const std::string& path);
/// By its name.
bool is_table_name(const std::string& path);

struct OutputChoice {
  std::string path;
  Format format;
};

/// Resolves `-o` and `--format`. For `dir/` the output takes the input's name, and the folder is
/// created.
OutputChoice choose_output(const std::string& input, const std::string& output,
                           const std::string& format);

/// "out/tile.copc.laz" gives "out/tile".
std::string without_extension(const std::string& path);

}  // namespace pinpoly
