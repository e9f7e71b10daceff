// The flags that choose points and shapes, as expressions.
#pragma once

#include <map>

#include "expr/syntax.hpp"
#include "io/crs/length.hpp"
#include "io/points/coordinates.hpp"
#include "match/polygon_matcher.hpp"

namespace pinpoly {

enum class Returns : uint8_t { first, last, single, all };

/// The flags that choose points.
struct FilterOptions {
  std::vector<std::string> conditions;
  std::vector<int> only_classes;
  std::vector<int> ignored_classes;
  Returns returns = Returns::all;
  std::string z;        ///< The field of heights, if it has no usual name.
  std::string terrain;  ///< A raster. Heights are then measured from it.
  std::optional<Length> z_min;
  std::optional<Length> z_max;
  // The attributes that hold each polygon's range of heights. Empty for no limit.
  std::string z_min_from;
  std::string z_max_from;
  bool drops_withheld = false;

  bool has_height_ranges() const noexcept { return !z_min_from.empty() || !z_max_from.empty(); }
  bool limits_heights() const noexcept { return z_min || z_max || has_height_ranges(); }
};

/// The name of the layer of `-p`.
constexpr const char* kPolygonLayer = "polygon";

struct LayerOptions {
  std::string name = kPolygonLayer;
  LayerQuery query;  ///< Its path is empty if there is no such layer.
  MatchOptions match;
  std::string test;         ///< The condition of `--match`.
  ColumnChoice columns;     ///< Empty for the points' own coordinates.
  bool only_areas = false;  ///< The command cannot use lines and points.
};

/// Attributes that are made from the others of `-p`'s layer, by name.
using DerivedAttributes =
    std::map<std::string, std::function<Column(const PolygonLayer&, Warnings&)>>;

/// An attribute as reals. Throws for a value that is neither a number nor null.
Column heights_in(const PolygonLayer& layer, const std::string& name);

/// Which points a job chooses, and which shapes they may have.
struct Selection {
  struct Layer : LayerOptions {
    std::optional<expr::Expression> condition;
  };

  /// Parses the expressions. The first of the layers is that of `-p`. Throws UsageError.
  Selection(FilterOptions own_options, const std::vector<LayerOptions>& own_layers);

  /// The position of the layer that an expression names. Throws UsageError if there is none.
  size_t layer_of(const expr::Expression& name) const;

  FilterOptions options;
  std::vector<Layer> layers;
  std::optional<expr::Expression> filter;
  /// The height that the flags mean, which is above any terrain. Set if they use it.
  std::optional<expr::Expression> height;
  DerivedAttributes derived;
};

}  // namespace pinpoly
