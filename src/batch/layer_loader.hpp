#pragma once

#include "io/file/local_copy.hpp"
#include "pipeline/consumer.hpp"

namespace pinpoly {

/// Reads a job's layers, and makes them ready for points.
class LayerLoader {
 public:
  /// `job` must outlive this.
  explicit LayerLoader(Job& job) noexcept : job_(job) {}

  /// Reads one layer, and the attributes that are needed. With `sample`, only its first few shapes.
  PolygonLayer read(size_t layer, const Needs& needs, bool sample);

  /// Loads all layers at once, and runs `meanwhile` beside them. Layers that differ only in their
  /// names, conditions and coordinates get the same matcher. With `near_only`, shapes far from the
  /// sources may be left out.
  std::vector<std::shared_ptr<const PolygonMatcher>> load(const Needs& needs,
                                                          std::span<const SourceInfo> sources,
                                                          bool near_only,
                                                          const std::function<void()>& meanwhile);

 private:
  LayerQuery query_for(size_t layer, const Needs& needs);
  PolygonLayer read(const LayerQuery& query);

  Job& job_;
  std::vector<std::unique_ptr<LocalCopy>>
      copies_;  ///< Kept for all attempts, as a pipe is read once.
};

}  // namespace pinpoly
