#include "io/remote/gdal_files.hpp"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <cpl_vsi_virtual.h>

#include <array>

#include "io/remote/remote_input.hpp"
#include "io/remote/request.hpp"
#include "support/error.hpp"

namespace pinpoly {
namespace {

using remote::Reply;
using remote::request;
using remote::virtual_path;

/// Returns the next entry, or null. GDAL also returns null when the request for a page fails, and
/// then logs a debug message. At the true end GDAL logs nothing, so any message sets `failed`.
const VSIDIREntry* next_entry(VSIDIR& listing, bool& failed) {
  const CPLConfigOptionSetter debug("CPL_DEBUG", "ON", false);
  bool logged = false;
  const CPLErrorHandlerPusher listener(
      [](CPLErr, CPLErrorNum, const char*) {
        *static_cast<bool*>(CPLGetErrorHandlerUserData()) = true;
      },
      &logged);
  const VSIDIREntry* entry = listing.NextDirEntry();
  failed = entry == nullptr && logged;
  return entry;
}

class GdalFiles final : public RemoteFiles {
 public:
  std::optional<FileStatus> status(const std::string& path) const override {
    const bool web = path.starts_with("http");
    VSIStatBufL own{};
    const auto ask = [&] {
      return VSIStatExL(virtual_path(path).c_str(), &own,
                        VSI_STAT_EXISTS_FLAG | VSI_STAT_NATURE_FLAG | VSI_STAT_SIZE_FLAG |
                            VSI_STAT_SET_ERROR_FLAG) == 0;
    };
    if (path.ends_with('/') && !web) return FileStatus{FileStatus::Kind::folder};
    if (request(path, "look for it", ask) == Reply::not_found) return std::nullopt;
    if (VSI_ISDIR(own.st_mode)) return FileStatus{FileStatus::Kind::folder};
    return FileStatus{.size = static_cast<uint64_t>(own.st_size),
                      .modified = own.st_mtime * 1'000'000'000};
  }

  std::vector<std::string> list(const std::string& folder) const override {
    if (folder.starts_with("http"))
      throw Error(
          "{}: a web server's folders cannot be listed\n  Name the files, or a list of them as "
          "@list.txt.",
          folder);
    std::vector<std::string> names;
    const Reply reply = request(folder, "list it", [&] {
      names.clear();
      const std::unique_ptr<VSIDIR> listing(
          VSIOpenDir(virtual_path(joined(folder, "")).c_str(), -1, nullptr));
      if (!listing)
        return remote::all_succeeded() && CPLGetLastErrorType() == CE_None;  // It is empty.
      bool failed = false;
      while (const VSIDIREntry* entry = next_entry(*listing, failed)) {
        if (!VSI_ISDIR(entry->nMode)) names.emplace_back(entry->pszName);
      }
      return !failed;
    });
    if (reply == Reply::not_found && !names.empty())
      throw Error("{}: it was removed while it was being listed", folder);
    return names;
  }

  std::unique_ptr<RandomInput> open(const std::string& path) const override {
    const auto own = status(path);
    if (!own) throw Error("{}: cannot open it: there is no such object", path);
    if (own->kind == FileStatus::Kind::folder)
      throw Error("{}: it is a folder\n  Name a file in it.", path);
    return std::make_unique<remote::RemoteInput>(path, own->size);
  }

  void upload(const std::string& local, const std::string& path) const override {
    const InputFile from(local);
    // An upload has at most 10,000 parts. Azure's default append blob is visible while it grows.
    const std::string part =
        fmt::format("CHUNK_SIZE={}", std::max<uint64_t>(16, (from.size() >> 20) / 9000 + 1));
    const std::array<const char*, 3> options{
        part.c_str(), path.starts_with("az:") ? "BLOB_TYPE=BLOCK" : nullptr, nullptr};
    const Reply reply = request(path, "write it", [&] {
      const CPLConfigOptionSetter each_part("GDAL_HTTP_MAX_RETRY", "3", false);
      const CPLConfigOptionSetter any_failure("GDAL_HTTP_RETRY_CODES", "ALL", false);
      const CPLConfigOptionSetter pause("GDAL_HTTP_RETRY_DELAY", "0.1", true);
      const VSIVirtualHandleUniquePtr to(
          VSIFOpenEx2L(virtual_path(path).c_str(), "wb", TRUE, options.data()));
      if (!to) return false;
      bool whole = true;
      try {
        constexpr uint64_t kBlock = 1 << 20;
        for (uint64_t at = 0; whole && at < from.size(); at += kBlock) {
          const Bytes block = from.read(at, std::min(kBlock, from.size() - at));
          whole = VSIFWriteL(block.data(), 1, block.size(), to.get()) == block.size();
        }
      } catch (...) {
        to->CancelCreation();
        throw;
      }
      if (!whole) to->CancelCreation();
      return to->Close() == 0 && whole;
    });
    if (reply == Reply::not_found)
      throw Error("{}: cannot write it: its bucket does not exist", path);
    VSICurlPartialClearCache(virtual_path(path).c_str());
  }

  void remove(const std::string& path) const override {
    if (!status(path)) return;
    request(path, "remove it", [&] { return VSIUnlink(virtual_path(path).c_str()) == 0; });
  }
};

}  // namespace

const RemoteFiles& gdal_files() {
  static const GdalFiles kFiles;
  return kFiles;
}

}  // namespace pinpoly
