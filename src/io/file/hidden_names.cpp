#include "io/file/hidden_names.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <filesystem>
#include <random>

namespace pinpoly {
namespace {

constexpr std::string_view kPrefix = ".pinpoly-";
constexpr std::string_view kSuffix = ".part";

/// The paths in use. A fixed array, as a signal handler may neither lock nor allocate. A path that
/// finds no slot is left to a later `remove_leftovers`.
std::array<std::atomic<const char*>, 4096> names;

std::atomic<bool> ending{false};
std::atomic<int> creating{0};

/// Uses raw system calls to be safe in a signal handler: readdir allocates.
void remove_tree(int parent, const char* name) noexcept {
  if (unlinkat(parent, name, 0) == 0 || errno == ENOENT) return;
  const Descriptor folder(openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  alignas(dirent64) std::array<char, 4096> entries{};
  while (true) {
    const long size = syscall(SYS_getdents64, folder.get(), entries.data(), entries.size());
    if (size <= 0) break;
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      const std::string_view child = entry->d_name;
      if (child != "." && child != "..") remove_tree(folder.get(), entry->d_name);
      at += entry->d_reclen;
    }
  }
  unlinkat(parent, name, AT_REMOVEDIR);
}

}  // namespace

HiddenName::HiddenName(const std::string& folder) {
  thread_local std::random_device random;
  path_ = fmt::format("{}/{}{:08x}{:08x}{}", folder, kPrefix, random(), random(), kSuffix);
  for (; place_ < names.size(); ++place_) {
    const char* free = nullptr;
    if (names[place_].compare_exchange_strong(free, path_.c_str())) break;
  }
}

HiddenName::~HiddenName() {
  remove_tree(AT_FDCWD, path_.c_str());
  if (place_ < names.size()) names[place_] = nullptr;
}

Creating::Creating() noexcept {
  ++creating;
  if (!ending) return;
  --creating;
  while (true) pause();
}

Creating::~Creating() { --creating; }

void mark_in_use(const Descriptor& file) noexcept { flock(file.get(), LOCK_EX); }

Descriptor create_in_use(const std::string& path, bool folder) {
  const Creating guard;
  while (true) {
    if (folder && mkdir(path.c_str(), 0700) != 0) return Descriptor();
    const int flags = folder ? O_RDONLY | O_DIRECTORY : O_CREAT | O_EXCL | O_RDWR;
    Descriptor file(open(path.c_str(), flags | O_CLOEXEC, 0666));
    if (!file.is_open() && !(folder && errno == ENOENT)) return file;
    mark_in_use(file);
    if (file.is_open() && access(path.c_str(), F_OK) == 0) return file;
  }
}

size_t remove_leftovers(const std::string& folder, bool recursive) {
  size_t count = 0;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(folder, missing)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(kPrefix) || !name.ends_with(kSuffix)) {
      if (recursive && !entry.is_symlink(missing) && entry.is_directory(missing))
        count += remove_leftovers(entry.path(), true);
      continue;
    }
    const Descriptor file(open(entry.path().c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
    if (flock(file.get(), LOCK_SH | LOCK_NB) != 0) continue;
    remove_tree(AT_FDCWD, entry.path().c_str());
    ++count;
  }
  return count;
}

void remove_unfinished_outputs() noexcept {
  ending = true;
  // The wait is bounded, because the thread that handles the signal may itself be creating a file.
  for (int waited = 0; creating > 0 && waited < 500; ++waited) poll(nullptr, 0, 1);
  for (const auto& name : names) {
    if (const char* path = name.load()) remove_tree(AT_FDCWD, path);
  }
}

}  // namespace pinpoly
