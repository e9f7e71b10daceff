#include "diagnostics/diagnostics.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

std::string describe_raster(const std::string& path, Warnings& warnings) {
  const raster::Reader reader(path, warnings);
  const raster::Description& own = reader.description();
  const std::optional<Crs> crs = Crs::from_wkt(own.crs);
  std::string units = own.height_unit ? "z: " + own.height_unit->name : "";
  if (crs) units = (own.height_unit ? crs->with_height_unit(*own.height_unit) : *crs).units_text();
  std::string text = fact("format", fmt::format("raster of {} by {} cells", with_commas(own.width),
                                                with_commas(own.height))) +
                     crs_fact(crs, own.crs_lack) + (units.empty() ? "" : fact("units", units));
  if (!own.placed) return text;
  Box extent;
  for (const int64_t x : {int64_t{0}, own.width}) {
    for (const int64_t y : {int64_t{0}, own.height})
      extent.add(own.position_of({static_cast<double>(x), static_cast<double>(y)}));
  }
  const auto& t = own.transform;
  return text + fact("extent", describe(extent)) +
         fact("cell", fmt::format("{:g} by {:g}", std::hypot(t[1], t[4]), std::hypot(t[2], t[5])));
}

}  // namespace

std::string describe_file(const std::string& path, const Callbacks& callbacks) {
  if (is_folder(path) && !point_files_among(path, list_files(path)).empty())
    throw Error("{}: it is a folder\n  Name its files, as in {}.", path, joined(path, "*"));
  Warnings warnings(false, callbacks.warn);
  return path + '\n' +
         (is_raster(path) ? describe_raster(path, warnings) : Input(path).describe(warnings));
}

}  // namespace pinpoly
