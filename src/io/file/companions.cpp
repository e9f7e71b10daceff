#include "io/file/companions.hpp"

#include <algorithm>
#include <filesystem>

#include "io/file/output_file.hpp"
#include "io/file/remote.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

using Suffixes = std::vector<std::string_view>;

/// A suffix that starts with "+" follows the whole name. Any other replaces the extension.
struct Family {
  Suffixes extensions;
  Suffixes data;  ///< Resume state depends on their order.
  Suffixes derived;
};

const std::vector<Family>& families() {
  static const std::vector<Family> kAll{
      {{".las", ".laz", ".copc.laz"}, {kLegendSuffix}, {".lax", ".lasx"}},
      {{".shp"},
       {".dbf", ".shx", ".prj", ".cpg", ".DBF", ".SHX", ".PRJ", ".CPG"},
       {".qix", ".sbn", ".sbx", ".qpj"}},
      {{".tab"}, {".map", ".dat", ".id", ".MAP", ".DAT", ".ID"}, {".ind"}},
      {{".mif"}, {".mid", ".MID"}},
      {{".gml"}, {".xsd"}, {".gfs"}},
      {{".gpkg"}, {"+-wal"}, {"+-shm", "+-journal", "+.aux.xml"}},
      {{".sqlite"}, {"+-wal"}, {"+-shm", "+-journal"}},
      {{".tif", ".tiff"}, {"+.aux.xml", "+.msk", ".tfw"}, {"+.ovr"}},
      {{".png"}, {"+.aux.xml"}, {"+.ovr"}},
      {{".asc"}, {"+.aux.xml", ".prj"}}};
  return kAll;
}

}  // namespace

std::string beside(const std::string& path, std::string_view suffix) {
  const std::string plain = without_query(path);
  std::filesystem::path stem = std::filesystem::path(plain).replace_extension();
  if (lower_case(plain).ends_with(".copc.laz")) stem.replace_extension();
  return stem.concat(suffix).concat(path.substr(plain.size()));
}

std::optional<FileStatus> companion_status(const std::string& path) {
  try {
    return status_of(path);
  } catch (const AccessDenied&) {
    return std::nullopt;
  }
}

std::vector<Companion> companions_of(const std::string& path) {
  const std::string plain = without_query(path);
  const std::string lower = lower_case(plain);
  const auto family = std::ranges::find_if(families(), [&](const Family& one) {
    return std::ranges::any_of(one.extensions, [&](auto end) { return lower.ends_with(end); });
  });
  std::vector<Companion> all;
  if (family == families().end()) return all;
  std::vector<std::string> relatives;
  for (const std::string_view extension : family->extensions) {
    if (lower_case(beside(plain, extension)) != lower) relatives.push_back(beside(path, extension));
  }
  for (const Suffixes* suffixes : {&family->data, &family->derived}) {
    const bool data = suffixes == &family->data;
    for (const std::string_view suffix : *suffixes) {
      all.push_back(suffix.starts_with('+')
                        ? Companion{std::string(path).insert(plain.size(), suffix.substr(1)), data}
                        : Companion{beside(path, suffix), data, relatives});
    }
  }
  return all;
}

}  // namespace pinpoly
