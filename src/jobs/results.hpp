// What a point gets from its polygon: columns and a class.
#pragma once

#include <string>
#include <vector>

#include "io/las/record_editor.hpp"
#include "io/polygons/layer.hpp"
#include "jobs/classify.hpp"

namespace pinpoly {

/// The query that reads all the fields which the plan needs, in the order that the functions below
/// expect.
LayerQuery layer_query(const ClassifyPlan& plan);

/// `polygon_id`, unless the plan only edits points, and then each `--field`.
std::vector<Column> result_columns(const ClassifyPlan& plan, const PolygonLayer& layer,
                                   Warnings& warnings);

/// Throws if a class or flag does not fit in `format`.
las::Edits lidar_edits(const ClassifyPlan& plan, const PolygonLayer& layer, laz::PointFormat format,
                       Warnings& warnings);

}  // namespace pinpoly
