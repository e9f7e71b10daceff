#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>

namespace pinpoly::test {

/// A test that runs in an empty folder of its own.
class InScratchFolder : public testing::Test {
 public:
  InScratchFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "pinpoly-test-XXXXXX";
    folder_ = mkdtemp(pattern.data());
    std::filesystem::current_path(folder_);
  }
  InScratchFolder(const InScratchFolder&) = delete;
  InScratchFolder& operator=(const InScratchFolder&) = delete;
  ~InScratchFolder() override {
    std::error_code ignored;
    std::filesystem::current_path(before_, ignored);
    std::filesystem::remove_all(folder_, ignored);
  }

  static void write_file(const std::string& path, const std::string& bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
  }
  static std::string read_file(const std::string& path) {
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    return bytes.str();
  }
  /// The bytes of every file below a folder, hidden ones too, by its path within the folder.
  static std::map<std::string, std::string> files_in(const std::string& folder) {
    std::map<std::string, std::string> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (!entry.is_directory())
        files[entry.path().lexically_relative(folder)] = read_file(entry.path());
    }
    return files;
  }

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
  std::filesystem::path folder_;
};

}  // namespace pinpoly::test
