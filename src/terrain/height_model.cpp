#include "terrain/height_model.hpp"

namespace pinpoly::terrain {

HeightModel::HeightModel(const std::string& path, size_t budget)
    : reader_(path),
      heights_(std::nan(""), budget, {{0, 0}, {description().width, description().height}},
               [this](const Window& block, double* cells) {
                 reader_.read({block.from.x, block.from.y, block.width(), block.height()}, cells);
               }) {
  if (description().placed) return;
  throw Error("{}: it does not say where it lies\n  Give --terrain a georeferenced raster.", path);
}

const HeightModel::Mapping& HeightModel::mapping(const std::string& crs, const std::string& name,
                                                 Warnings& warnings) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = mappings_.find(crs); known != mappings_.end()) return known->second;
  const raster::Description& own = description();
  Mapping made;
  if (crs.empty() != own.crs.empty()) {
    warnings.add("{} has no CRS, so it is taken to be in that of {}", crs.empty() ? name : own.name,
                 crs.empty() ? own.name : name);
  } else if (!crs.empty()) {
    const Crs from = Crs::parse(crs, name);
    const Crs to = Crs::parse(own.crs, own.name);
    if (!from.same_as(to)) made.transformation = std::make_unique<Transformation>(from, to);
    if (made.transformation || (from.has_heights() && to.has_heights()))
      made.height_scale = to.metres_per_height_unit() / from.metres_per_height_unit();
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
