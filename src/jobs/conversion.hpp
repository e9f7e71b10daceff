#pragma once

#include <memory>

#include "io/points/row_store.hpp"
#include "jobs/results.hpp"
#include "jobs/target.hpp"

namespace pinpoly {

/// What a conversion works with.
struct Route {
  Context* context;
  std::string path;
  OutputChoice output;
  /// Other inputs go to the same output.
  bool merging = false;
  std::shared_ptr<LocalCopy> copy;  ///< To which `path` leads, if there is one.
};

/// A point file on its way to an output, by the route that changes least: within a format the
/// records keep their bytes, and between formats they go by way of record batches.
class Conversion {
 public:
  /// Opens the points, and checks that the plan suits their format.
  static std::unique_ptr<Conversion> open(Input input, Route route);

  explicit Conversion(Route route) : route_(std::move(route)) {}
  Conversion(const Conversion&) = delete;
  Conversion& operator=(const Conversion&) = delete;
  virtual ~Conversion() = default;

  virtual PointSource& source() noexcept = 0;
  const OutputChoice& output() const noexcept { return route_.output; }
  /// Null unless it goes by way of record batches.
  virtual const table::Table* view() const noexcept { return nullptr; }
  /// Readies its chunks for the sink of `lead`. Throws Unmergeable if something would be lost.
  void merge_into(Conversion& lead);
  void require_same_crs(Conversion& lead);

  /// For `classify` and `clip`. Starts the output, and writes any files that belong beside it.
  virtual std::unique_ptr<PointSink> make_sink(const Results& results, Target& target) = 0;
  /// For `split`. `paths` must outlive the store.
  virtual std::unique_ptr<RowStore> make_store(const std::vector<std::string>& paths,
                                               Target& target) = 0;

 protected:
  const Route& route() const noexcept { return route_; }
  const Plan& plan() const noexcept { return route_.context->plan; }
  Warnings& warnings() const noexcept { return route_.context->warnings; }
  /// Stages each of `paths` among the target's outputs.
  static RowStore::Create stager(const std::vector<std::string>& paths, Target& target);

 private:
  /// `lead` is of the same class, and has the same CRS.
  virtual void join(Conversion& lead) = 0;

  Route route_;
};

/// From lidar to lidar.
std::unique_ptr<Conversion> open_lidar_conversion(Route route);

}  // namespace pinpoly
