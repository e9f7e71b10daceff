#include "terrain/height_model.hpp"

namespace pinpoly::terrain {

HeightModel::HeightModel(const std::string& path, size_t budget, Warnings& warnings)
    : reader_(path, warnings),
      heights_(std::nan(""), budget, {{0, 0}, {description().width, description().height}},
               [this](const Window& block, double* cells) {
                 reader_.read({block.from.x, block.from.y, block.width(), block.height()}, cells);
               }) {
  if (description().placed) return;
  throw Error("{}: it does not say where it lies\n  Give --terrain a georeferenced raster.", path);
}

const HeightModel::Mapping& HeightModel::mapping(const std::string& crs, const std::string& name,
                                                 const std::string& lack, Warnings& warnings) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = mappings_.find(crs); known != mappings_.end()) return known->second;
  const raster::Description& own = description();
  Mapping made;
  if (crs.empty() != own.crs.empty()) {
    warnings.add("{} has {}, so it is taken to be in that of {}", crs.empty() ? name : own.name,
                 crs.empty() ? lack : own.crs_lack, crs.empty() ? own.name : name);
  }
  if (crs.empty() && own.crs.empty()) {
    if (own.height_unit && !own.height_unit->same_as({}))
      warnings.add("{} has {}, so its heights are taken to be in the unit of {}, the {}", name,
                   lack, own.name, own.height_unit->name);
    return mappings_[crs];
  }
  const Crs from = Crs::parse(crs.empty() ? own.crs : crs, name);
  const Crs to = Crs::parse(own.crs.empty() ? crs : own.crs, own.name);
  if (!from.same_as(to)) made.transformation = std::make_unique<Transformation>(from, to);
  const Unit unit = own.height_unit.value_or(to.height_unit());
  if (!unit.same_as(from.height_unit()))
    made.height_scale = unit.metres / from.metres_per_height_unit();
  if (made.height_scale != 1 && !own.height_unit && !made.transformation) {
    warnings.add(
        "{}: it names no unit of height, so that is taken to be the {}, though {} has the {}\n  "
        "Confirm or correct this with `gdal_edit -units`.",
        own.name, unit.name, name, from.height_unit().name);
  }
  if (datums_differ(from, to)) {
    warnings.add(
        "the heights of {} are above {}, and those of {} above {}\n  pinpoly converts no vertical "
        "datum. Convert the terrain with gdalwarp.",
        name, from.height_datum(), own.name, to.height_datum());
  }
  return mappings_[crs] = std::move(made);
}

void HeightModel::sample(const Mapping& mapping, const void* points, const PointCoding& coding,
                         std::span<double> heights) {
  const raster::Description& own = description();
  Grid<double>::Cursor cursor(heights_);
  for (size_t i = 0; i < heights.size(); ++i) {
    const Point p = point_at(points, coding, i);
    const double stored = interpolate(
        cursor, own.place_of(mapping.transformation ? mapping.transformation->forward(p) : p));
    heights[i] = (stored * own.scale + own.offset) * mapping.height_scale;
  }
}

}  // namespace pinpoly::terrain
