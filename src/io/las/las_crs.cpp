#include <map>
#include <mutex>

#include "io/crs/crs.hpp"
#include "io/las/las_file.hpp"

namespace pinpoly::las {
namespace {

/// Empty if the file has no such record.
Bytes payload_of(const LasFile& file, VlrKind kind) {
  const Vlr* vlr = file.find(kind);
  return vlr != nullptr ? file.payload(*vlr) : Bytes();
}

std::string parse_crs(const LasFile& file) {
  const auto from_wkt = [&](VlrKind kind) {
    return Crs::from_wkt(padded_text(payload_of(file, kind)));
  };
  const auto from_keys = [&] {
    return Crs::from_geotiff_keys(payload_of(file, kind::kGeoKeys),
                                  payload_of(file, kind::kGeoDoubles),
                                  payload_of(file, kind::kGeoText));
  };
  // The header's WKT bit says which record counts. Writers often forget it, so try the other next.
  const bool wkt_first = (file.header.get(field::kGlobalEncoding) & Header::kWktCrs) != 0;
  std::optional<Crs> crs = wkt_first ? from_wkt(kind::kWkt) : from_keys();
  if (!crs) crs = wkt_first ? from_keys() : from_wkt(kind::kWkt);
  if (!crs) crs = from_wkt(kind::kLiblasWkt);
  return crs ? crs->wkt() : "";
}

}  // namespace

std::string read_crs(const LasFile& file) {
  // Cached, as parsing takes longer than reading a small tile, and tiles share their CRS records.
  std::string records = std::to_string(file.header.get(field::kGlobalEncoding) & Header::kWktCrs);
  for (const VlrKind kind :
       {kind::kWkt, kind::kLiblasWkt, kind::kGeoKeys, kind::kGeoDoubles, kind::kGeoText}) {
    const Bytes payload = payload_of(file, kind);
    records += fmt::format(" {} {}", payload.size(), text_of(payload));
  }
  static std::mutex mutex;
  static std::map<std::string, std::string> known;
  const std::scoped_lock lock(mutex);
  const auto found = known.find(records);
  return found != known.end() ? found->second : known[records] = parse_crs(file);
}

}  // namespace pinpoly::las
