#include "io/crs/crs.hpp"

#include <ogr_spatialref.h>

#include <array>

#include "io/crs/gdal.hpp"
#include "support/error.hpp"

namespace pinpoly {
namespace {

std::string exported(const OGRSpatialReference& crs, const char* format) {
  const GdalMessages quiet;
  const std::array<const char*, 2> options{format, nullptr};
  return crs.exportToWkt(options.data());
}

}  // namespace

Crs Crs::parse(const std::string& text, std::string_view origin) {
  const GdalMessages messages;
  const std::array<const char*, 2> options{"ALLOW_NETWORK_ACCESS=NO", nullptr};
  OGRSpatialReference parsed;
  const bool known = parsed.SetFromUserInput(text.c_str(), options.data()) == OGRERR_NONE;
  if (const auto crs = known ? from_gdal(&parsed) : std::nullopt) return *crs;
  throw UsageError(
      "{}: '{}' is not a geographic or projected CRS{}\n  Give a code such as EPSG:28992, WKT, or "
      "a .prj file.",
      origin, text, messages.failure.empty() ? "" : ": " + messages.failure);
}

std::optional<Crs> Crs::from_wkt(const std::string& wkt) {
  if (wkt.empty()) return std::nullopt;
  const GdalMessages quiet;
  OGRSpatialReference parsed;
  return parsed.importFromWkt(wkt.c_str()) == OGRERR_NONE ? from_gdal(&parsed) : std::nullopt;
}

std::optional<Crs> Crs::from_gdal(const OGRSpatialReference* crs) {
  const GdalMessages quiet;
  if (crs == nullptr || (crs->IsGeographic() == 0 && crs->IsProjected() == 0)) return std::nullopt;
  // GeoPackage marks a missing CRS by a name that starts with "Undefined".
  if (crs->GetName() != nullptr && STARTS_WITH_CI(crs->GetName(), "Undefined "))
    return std::nullopt;
  Crs result;
  result.whole_ = std::make_shared<OGRSpatialReference>(*crs);
  result.horizontal_ = std::make_shared<OGRSpatialReference>(*crs);
  if (crs->IsCompound() != 0) result.horizontal_->StripVertical();
  if (result.horizontal_->GetAxesCount() > 2) result.horizontal_->DemoteTo2D(nullptr);
  return result;
}

std::string Crs::description() const {
  const GdalMessages quiet;
  const char* name = whole_->GetName() != nullptr ? whole_->GetName() : "unnamed";
  for (const auto& crs : {whole_, horizontal_}) {
    const char* authority = crs->GetAuthorityName(nullptr);
    const char* code = crs->GetAuthorityCode(nullptr);
    if (authority != nullptr && code != nullptr)
      return fmt::format("{}:{} ({})", authority, code, name);
  }
  return name;
}

std::string Crs::wkt() const {
  const std::string first = exported(*whole_, "FORMAT=WKT1");
  return first.empty() ? exported(*whole_, "FORMAT=WKT2_2019") : first;
}

std::string Crs::projjson() const {
  const GdalMessages quiet;
  char* text = nullptr;
  const std::array<const char*, 2> options{"MULTILINE=NO", nullptr};
  whole_->exportToPROJJSON(&text, options.data());
  return text != nullptr ? take_text(text) : "null";
}

std::string Crs::horizontal_wkt() const { return exported(*horizontal_, "FORMAT=WKT2_2019"); }

bool Crs::geographic() const { return horizontal_->IsGeographic() != 0; }

double Crs::metres_per_unit() const {
  return geographic() ? horizontal_->GetAngularUnits() * horizontal_->GetSemiMajor()
                      : horizontal_->GetLinearUnits();
}

bool Crs::has_heights() const { return whole_->IsCompound() != 0; }

double Crs::metres_per_height_unit() const {
  if (has_heights()) return whole_->GetTargetLinearUnits("VERT_CS");
  return geographic() ? 1 : metres_per_unit();
}

std::pair<double, double> Crs::ellipsoid() const {
  const double inverse = horizontal_->GetInvFlattening();
  return {horizontal_->GetSemiMajor(), inverse == 0 ? 0 : 1 / inverse};
}

Crs Crs::geographic_base() const {
  const GdalMessages quiet;
  Crs base;
  base.whole_ = base.horizontal_ = std::make_shared<OGRSpatialReference>();
  base.whole_->CopyGeogCSFrom(horizontal_.get());
  return base;
}

bool same_crs(const std::string& one, const std::string& other) {
  return one == other || (!one.empty() && !other.empty() &&
                          Crs::parse(one, "an input").same_as(Crs::parse(other, "an input")));
}

bool Crs::same_as(const Crs& other) const {
  const GdalMessages quiet;
  const std::array<const char*, 3> options{"IGNORE_DATA_AXIS_TO_SRS_AXIS_MAPPING=YES",
                                           "CRITERION=EQUIVALENT_EXCEPT_AXIS_ORDER_GEOGCRS",
                                           nullptr};
  return horizontal_->IsSame(other.horizontal_.get(), options.data()) != 0;
}

}  // namespace pinpoly
