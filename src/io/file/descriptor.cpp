#include "io/file/descriptor.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "support/error.hpp"

namespace pinpoly {

Descriptor::~Descriptor() {
  if (is_open()) close(number_);
}

Descriptor open_for_reading(const std::string& path, struct stat& status) {
  Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open() || fstat(file.get(), &status) != 0) {
    throw Error("{}: cannot open it: {}", path, system_error_text());
  }
  if (S_ISDIR(status.st_mode)) throw Error("{}: it is a folder\n  Name a file in it.", path);
  return file;
}

std::string system_error_text() {
  const int code = errno;
  return std::generic_category().message(code) +
         (code == EMFILE ? "\n  Raise the limit with `ulimit -n`." : "");
}

}  // namespace pinpoly
