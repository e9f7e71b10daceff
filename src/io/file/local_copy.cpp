#include "io/file/local_copy.hpp"

#include <filesystem>
#include <map>
#include <mutex>

#include "io/file/output_file.hpp"
#include "io/file/paths.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

std::mutex mutex;
std::multimap<std::string, std::string> copies;

}  // namespace

LocalCopy::LocalCopy(std::string name, std::nullptr_t)
    : name_(std::move(name)), folder_(std::filesystem::temp_directory_path()) {
  lock_ = create_in_use(folder_.path(), true);
  if (!lock_.is_open()) fail_to("copy it to the temporary folder", name_);
}

LocalCopy::LocalCopy(InputStream& stream, const std::string& extension)
    : LocalCopy(stream.name(), nullptr) {
  save(stream, "points" + extension);
  announce("points" + extension);
}

LocalCopy::LocalCopy(const std::string& remote) : LocalCopy(remote, nullptr) {
  const auto fetch = [&](const std::string& from, const std::string& name) {
    InputStream stream(from, /*decompresses=*/false);
    save(stream, name);
  };
  const size_t query =
      remote.starts_with("http") ? std::min(remote.find('?'), remote.size()) : remote.size();
  const std::string path = remote.substr(0, remote.find_last_not_of('/', query - 1) + 1);
  const std::string own = name_of(path);
  if (is_folder(remote)) {
    for (const std::string& name : list_files(remote)) {
      if (("/" + name + "/").find("/../") == std::string::npos)
        fetch(joined(remote, name), joined(own, name));
    }
  } else {
    fetch(remote, own);
  }
  const bool capitals = own.ends_with(".SHP");
  for (const char* extension : {"shx", "dbf", "prj", "cpg"}) {
    if (!lower_case(own).ends_with(".shp")) break;
    std::string sibling = path.substr(0, path.size() - 3);
    for (const char letter : std::string_view(extension))
      sibling += capitals ? static_cast<char>(letter - 32) : letter;
    if (status_of(sibling + remote.substr(query)))
      fetch(sibling + remote.substr(query), name_of(sibling));
  }
  announce(own);
}

LocalCopy::~LocalCopy() {
  const std::scoped_lock lock(mutex);
  std::erase_if(copies,
                [&](const auto& entry) { return entry.second.starts_with(folder_.path()); });
}

void LocalCopy::save(InputStream& stream, const std::string& name) const {
  const std::string path = joined(folder_.path(), name);
  create_folder(folder_of(path));
  OutputFile file(fmt::format("the copy of {} in {}", name_, folder_of(folder_.path())),
                  OutputFile::Staged{path});
  Bytes block(1 << 20);
  while (const size_t size = stream.read(block)) file.append(ByteView(block).first(size));
}

void LocalCopy::announce(const std::string& name) {
  const std::scoped_lock lock(mutex);
  copies.emplace(name_, joined(folder_.path(), name));
}

std::string readable_path(const std::string& name) {
  const std::scoped_lock lock(mutex);
  const auto found = copies.find(name);
  return found == copies.end() ? name : found->second;
}

}  // namespace pinpoly
