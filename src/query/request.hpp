#pragma once

#include "query/selection.hpp"

namespace pinpoly {

/// Sets a field, for the chosen points that meet its condition.
struct Rule : expr::Assignment {
  bool for_unchosen = false;  ///< It is for the other points too.
};

/// What a command wants computed for each point. From this the names are known that inputs and
/// layers must have, before any is opened.
struct Request {
  /// Column i of a chunk holds field i of each point as a number.
  std::vector<expr::FieldName> fields;
  /// All that the command will give a QueryBuilder.
  std::vector<expr::Expression> expressions;
  std::vector<Rule> rules;

  bool polygons = true;  ///< Each point's polygon.
  /// Without `polygons`, every chosen point lies in a polygon 0 that covers the plane.
  bool plane = false;
  /// Of the polygons, beyond those in expressions. An empty name is ignored.
  std::vector<std::string> attributes;
  DerivedAttributes derived;
  /// If set, a point gets only the first of the polygons that have the same value of this
  /// attribute.
  std::string group;
  bool repeats_points = false;  ///< Results are wanted for each pair of a point and a polygon.

  /// For a command that can do without `-p`.
  void use_any_polygons(const Selection& selection) {
    plane = selection.layers.front().query.path.empty();
    polygons = !plane;
  }
};

/// The fields that the selection and the request name, each once. `request.fields` come first.
std::vector<expr::FieldName> fields_named(const Selection& selection, const Request& request);

/// The attributes to read from a layer. Throws UsageError if any expression names an unknown layer.
std::vector<std::string> attributes_named(const Selection& selection, const Request& request,
                                          size_t layer);

/// Whether any expression names the layer.
bool uses_layer(const Selection& selection, const Request& request, size_t layer);

/// Whether the name is `hag`, and a terrain gives it its value.
bool is_height_above_terrain(const expr::FieldName& field, const Selection& selection);

}  // namespace pinpoly
