#include "io/gdal/checked_folder.hpp"

#include <cpl_vsi.h>

#include <map>
#include <mutex>

#include "io/file/companions.hpp"

namespace pinpoly {
namespace {

namespace fs = std::filesystem;

/// The prefix of the virtual file system is an unusual spelling of the root folder. Under the usual
/// "/vsi" prefix, drivers assume a stream: FlatGeobuf would leave out its count and extent.
constexpr const char* kChecked = "/.//.//./";

std::mutex folders_mutex;
std::map<fs::path, std::atomic<int>*> failure_by_folder;

struct CheckedFile {
  VSILFILE* file;
  std::atomic<int>* failure;

  static CheckedFile& of(void* handle) { return *static_cast<CheckedFile*>(handle); }
  /// The driver is told that all went well, or else libtiff would write to standard error.
  int note(bool succeeded) const {
    if (int none = 0; !succeeded) failure->compare_exchange_strong(none, errno != 0 ? errno : EIO);
    return 0;
  }
};

void* open_checked(void* /*data*/, const char* name, const char* access) {
  const fs::path path = name;
  std::unique_lock lock(folders_mutex);
  fs::path folder = path;
  while (folder.has_relative_path() && !failure_by_folder.contains(folder))
    folder = folder.parent_path();
  if (!folder.has_relative_path()) return nullptr;
  std::atomic<int>* failure = failure_by_folder.at(folder);
  lock.unlock();
  const Creating guard;
  const CheckedFile opened{VSIFOpenL(path.c_str(), access), failure};
  opened.note(opened.file != nullptr || *access == 'r' || errno == EISDIR);
  return opened.file != nullptr ? new CheckedFile(opened) : nullptr;
}

void install_checked_files() {
  VSIFilesystemPluginCallbacksStruct& on = *VSIAllocFilesystemPluginCallbacksStruct();
  on.stat = [](void*, const char* path, VSIStatBufL* status, int flags) {
    return VSIStatExL(path, status, flags);
  };
  on.unlink = [](void*, const char* path) { return VSIUnlink(path); };
  on.rename = [](void*, const char* from, const char* to) { return VSIRename(from, to); };
  on.mkdir = [](void*, const char* path, long mode) { return VSIMkdir(path, mode); };
  on.rmdir = [](void*, const char* path) { return VSIRmdir(path); };
  on.read_dir = [](void*, const char* path, int most) { return VSIReadDirEx(path, most); };
  on.open = open_checked;
  on.tell = [](void* handle) { return VSIFTellL(CheckedFile::of(handle).file); };
  on.eof = [](void* handle) { return VSIFEofL(CheckedFile::of(handle).file); };
  on.error = [](void* handle) { return VSIFErrorL(CheckedFile::of(handle).file); };
  on.clear_err = [](void* handle) { VSIFClearErrL(CheckedFile::of(handle).file); };
  // A seek or a read may first write what is buffered.
  on.seek = [](void* handle, vsi_l_offset offset, int whence) {
    const CheckedFile& own = CheckedFile::of(handle);
    return own.note(VSIFSeekL(own.file, offset, whence) == 0);
  };
  on.read = [](void* handle, void* into, size_t size, size_t count) {
    const CheckedFile& own = CheckedFile::of(handle);
    own.note(VSIFFlushL(own.file) == 0);
    return VSIFReadL(into, size, count, own.file);
  };
  on.write = [](void* handle, const void* from, size_t size, size_t count) {
    const CheckedFile& own = CheckedFile::of(handle);
    own.note(size == 0 || VSIFWriteL(from, size, count, own.file) == count);
    return count;
  };
  on.flush = [](void* handle) {
    const CheckedFile& own = CheckedFile::of(handle);
    return own.note(VSIFFlushL(own.file) == 0);
  };
  on.truncate = [](void* handle, vsi_l_offset size) {
    const CheckedFile& own = CheckedFile::of(handle);
    return own.note(VSIFFlushL(own.file) == 0 && VSIFTruncateL(own.file, size) == 0);
  };
  on.close = [](void* handle) {
    if (handle == nullptr) return 0;  // Some drivers close a file twice.
    const std::unique_ptr<CheckedFile> own(&CheckedFile::of(handle));
    own->note(VSIFFlushL(own->file) == 0);
    return own->note(VSIFCloseL(own->file) == 0);
  };
  VSIInstallPluginHandler(kChecked, &on);
  VSIFreeFilesystemPluginCallbacksStruct(&on);
}

}  // namespace

CheckedFolder::CheckedFolder(OutputSet& outputs, std::string output)
    : outputs_(&outputs),
      output_(std::move(output)),
      folder_(fs::absolute(outputs.stage(output_)).lexically_normal()) {
  static std::once_flag once;
  std::call_once(once, install_checked_files);
  const Creating guard;
  if (mkdir(folder_.c_str(), 0700) != 0) fail_to("create it", output_);
  const std::scoped_lock lock(folders_mutex);
  failure_by_folder[folder_] = &failure_;
}

CheckedFolder::~CheckedFolder() {
  const std::scoped_lock lock(folders_mutex);
  failure_by_folder.erase(folder_);
}

std::string CheckedFolder::path_for_gdal(const std::string& name) const {
  // The path keeps its own first slash: GDAL strips the prefix, and may then unlink it directly.
  return kChecked + (folder_ / name).native();
}

void CheckedFolder::check(bool succeeded, const GdalMessages& messages) const {
  errno = failure_;
  if (failed()) fail_to("write it", output_);
  if (!succeeded || !messages.failure.empty())
    throw Error("{}: cannot write it: {}", output_, messages.failure);
}

void CheckedFolder::adopt(const std::string& main) {
  // The main file is published last.
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(folder_), {})) {
    const std::string name = file.filename();
    if (name == main) continue;
    if (output_ == "-" && name.ends_with(".aux.xml")) continue;
    if (output_ == "-")
      throw UsageError(
          "this format takes several files, which a pipe cannot carry\n  Use --format gpkg, fgb or "
          "geojson.");
    outputs_->adopt(file, name.starts_with(main) ? output_ + name.substr(main.size())
                                                 : beside(output_, file.extension().native()));
  }
  outputs_->adopt(folder_ / main, output_);
}

}  // namespace pinpoly
