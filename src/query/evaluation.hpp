#pragma once

#include "expr/evaluate.hpp"
#include "query/binding.hpp"

namespace pinpoly {

/// Runs a query on one chunk after the other, on the CPU. It keeps its memory between chunks.
class Evaluation final : private expr::Layers {
 public:
  /// Reads a decoded chunk's fields, and locates its points in the layers of `--with`. `points`
  /// must still be in the source's CRS. `columns` has `Query::columns` arrays, `stride` doubles
  /// apart. All of them must outlive the chunk's evaluation.
  void read(const Query& query, const Binding& binding, const Chunk& chunk, PointBatch& points,
            double* columns, size_t stride, FieldFaults& faults, Warnings& warnings);

  /// Runs `Query::for_points`. If that finds the polygon, the points' ids must be the index's
  /// answers.
  void run_for_points();
  /// Runs `Query::for_pairs`. There must be no more pairs than a column has places.
  void run_for_pairs(std::span<const uint32_t> points, std::span<const int32_t> polygons);
  /// Lists in order the polygons of a point whose id is kSeveralPolygons.
  void list_polygons(size_t point, std::vector<int32_t>& polygons);

  Buffer<double> ground;  ///< The caller fills it with the terrain's height under each point.

  // The results.
  Buffer<uint8_t> chosen;
  std::vector<Values> values;
  std::vector<Edits> edits;
  std::vector<uint64_t> tallies;

 private:
  /// The chunk's points as one layer sees them.
  struct LayerPoints {
    Buffer<Point> copy;
    PointBatch points;
    Buffer<int32_t> answers;
    ShapesView shapes;
  };

  const int32_t* answers(uint32_t layer) const override;
  bool answers_are_final(uint32_t layer) const override;
  expr::Found match(uint32_t layer, size_t point, const Admits* admits) override;

  void load(size_t number, FieldFaults& faults);
  void locate(size_t layer, FieldFaults& faults, Warnings& warnings);
  void run(expr::Routine routine, expr::Frame frame);
  void count_texts(size_t field, size_t count, FieldFaults& faults) const;

  const Query* query_ = nullptr;
  const Binding* binding_ = nullptr;
  const Chunk* chunk_ = nullptr;
  PointBatch* points_ = nullptr;
  std::vector<Values> fields_;
  std::vector<Categories> categories_;
  std::vector<LayerPoints> layers_;
  std::vector<expr::Output> outputs_;
  Buffer<double> distances_;
  Buffer<double> scratch_;
  expr::Texts texts_;
  std::vector<int32_t>* listing_ = nullptr;  ///< Takes the polygons that `match` finds.
};

}  // namespace pinpoly
