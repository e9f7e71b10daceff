#include "io/file/staging_folder.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <filesystem>

#include "io/file/descriptor.hpp"
#include "support/error.hpp"

namespace pinpoly {
namespace {

std::atomic<const char*> current{nullptr};

}  // namespace

StagingFolder::StagingFolder(const std::string& parent, const std::string& output)
    : path_(parent + "/.pinpoly-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) {
    throw Error("{}: cannot create it: {}\n  Its folder must exist, and be writable.", output,
                system_error_text());
  }
  current = path_.c_str();
}

StagingFolder::~StagingFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
  current = nullptr;
}

void StagingFolder::remove_current() noexcept {
  const char* path = current.exchange(nullptr);
  if (path == nullptr) return;
  // Bare system calls, as readdir allocates.
  const Descriptor folder(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  alignas(dirent64) std::array<char, 4096> entries{};
  while (true) {
    const long size = syscall(SYS_getdents64, folder.get(), entries.data(), entries.size());
    if (size <= 0) break;
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      unlinkat(folder.get(), entry->d_name, 0);
      at += entry->d_reclen;
    }
  }
  rmdir(path);
}

}  // namespace pinpoly
