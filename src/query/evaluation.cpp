#include "query/evaluation.hpp"

#include <algorithm>

#include "index/locate_all.hpp"
#include "io/points/parse.hpp"

namespace pinpoly {

void Evaluation::read(const Query& query, const Binding& binding, const Chunk& chunk,
                      PointBatch& points, double* columns, size_t stride, FieldFaults& faults,
                      Warnings& warnings) {
  query_ = &query;
  binding_ = &binding;
  chunk_ = &chunk;
  points_ = &points;
  listing_ = nullptr;
  texts_.clear();
  tallies.assign(query.tallies(), 0);
  edits.resize(query.targets.size());
  for (Edits& own : edits) own.clear();
  chosen.resize(query.filters ? points.count : 0);
  distances_.resize(query.has_distances ? points.count : 0);
  values.resize(query.values);
  outputs_ = {
      {chosen.data(), nullptr, 1}, {points.ids, nullptr, sizeof(int32_t)}, {distances_.data()}};
  for (size_t i = 0; i < query.columns; ++i) outputs_.push_back({columns + i * stride});
  if (points.count == 0) return;

  fields_.resize(query.loads.size());
  categories_.resize(query.loads.size());
  for (size_t i = 0; i < query.loads.size(); ++i) {
    if (query.loads[i].used) load(i, faults);
  }
  layers_.resize(query.layers);
  for (size_t layer = 0; layer < query.layers; ++layer) {
    layers_[layer].shapes = query.shapes(layer);
    if (layer > 0) locate(layer, faults, warnings);
  }
}

void Evaluation::count_texts(size_t field, size_t count, FieldFaults& faults) const {
  if (count > 0)
    faults[fmt::format("with text in '{}', which counts as missing",
                       binding_->source->fields()[field].name)] += count;
}

void Evaluation::load(size_t number, FieldFaults& faults) {
  const PointSource& source = *binding_->source;
  const ValueType type = query_->loads[number].type;
  const std::optional<size_t> field = binding_->fields[query_->loads[number].field];
  Values& out = fields_[number];
  out.resize(points_->count);
  if (!field) {
    std::ranges::fill(out.data, datum_of(kNan));
    std::ranges::fill(out.states, kNull);
  } else if (type == ValueType::real) {
    count_texts(*field,
                source.read_numbers(*chunk_, *field, reinterpret_cast<double*>(out.data.data())),
                faults);
  } else if (type != ValueType::text) {
    count_texts(*field, source.read_integers(*chunk_, *field, type, out), faults);
  } else {
    Categories& texts = categories_[number];
    texts.clear();
    source.read_categories(*chunk_, *field, texts);
    for (size_t i = 0; i < out.data.size(); ++i) {
      const uint32_t code = texts.codes[i];
      out.states[i] = code == Categories::kMissing ? kNull : kValid;
      out.data[i] = code == Categories::kMissing ? 0 : datum_of(texts.names[code - 1]);
    }
  }
}

void Evaluation::locate(size_t layer, FieldFaults& faults, Warnings& warnings) {
  LayerPoints& own = layers_[layer];
  const CrsMapping& mapping = *binding_->mappings[layer];
  const size_t count = points_->count;
  own.points = *points_;
  const auto& columns = binding_->coordinates[layer];
  // The scan may move the points in place, for the layer of `-p`.
  if (columns || mapping.moves_points() || binding_->mappings.front()->moves_points()) {
    own.copy.resize(count);
    for (size_t i = 0; !columns && i < count; ++i) own.copy[i] = points_->position(i);
    own.points.points = own.copy.data();
    own.points.coding.reset();
  }
  if (columns && columns->x == columns->y) {
    binding_->source->read_points(*chunk_, columns->x, own.copy.data());
  } else if (columns) {
    scratch_.resize(2 * count);
    count_texts(columns->x, binding_->source->read_numbers(*chunk_, columns->x, scratch_.data()),
                faults);
    count_texts(columns->y, binding_->source->read_numbers(*chunk_, columns->y, &scratch_[count]),
                faults);
    for (size_t i = 0; i < count; ++i) {
      const Point p{scratch_[i], scratch_[count + i]};
      own.copy[i] = usable(p) ? p : kNoPoint;
    }
  }
  for (size_t i = 0; columns && mapping.transforms() && i < count;
       i += count / CrsMapping::kDatumChecks + 1)
    mapping.warn_of_missing_grid(own.points.position(i), warnings);
  const CrsWarnings lost = mapping.apply(own.points.points, count, own.points.coding);
  const PolygonMatcher& matcher = *query_->matchers[layer];
  if (lost.untransformed > 0)
    faults["cannot be transformed into the CRS of " + matcher.layer().path] += lost.untransformed;
  if (lost.beyond_180 > 0)
    faults["with a longitude over 180, where no shape lies of " + matcher.layer().path] +=
        lost.beyond_180;
  own.answers.resize(count);
  locate_all(matcher.index(), own.points.coding, own.points.points, count, own.answers.data());
}

const int32_t* Evaluation::answers(uint32_t layer) const {
  const Buffer<int32_t>& own = layers_[layer].answers;
  return layer > 0 || query_->stores_polygon ? own.data() : points_->ids;
}

bool Evaluation::answers_are_final(uint32_t layer) const {
  return !layers_[layer].shapes.has_segments() && (layer > 0 || listing_ == nullptr);
}

expr::Found Evaluation::match(uint32_t layer, size_t point, const Admits* admits) {
  const LayerPoints& own = layers_[layer];
  const auto test = [admits](int32_t shape, double metres) {
    return admits == nullptr || (*admits)(shape, metres);
  };
  return query_->matchers[layer]->search(own.shapes, *binding_->mappings[layer],
                                         (layer > 0 ? own.points : *points_).position(point),
                                         answers(layer)[point], test, [&](const auto& search) {
                                           if (layer == 0 && listing_ != nullptr)
                                             return search.list(*listing_), expr::Found();
                                           const auto best = search.best();
                                           return expr::Found{best.shape, best.metres};
                                         });
}

void Evaluation::run(expr::Routine routine, expr::Frame frame) {
  frame.fields = fields_;
  frame.ground = ground.data();
  frame.layers = this;
  frame.distances = query_->has_distances ? distances_.data() : nullptr;
  frame.targets = binding_->targets;
  frame.edits = edits;
  frame.tallies = tallies;
  frame.texts = &texts_;
  outputs_.resize(query_output::kFirstColumn + query_->columns);
  for (Values& own : values) {
    if (listing_ == nullptr) own.resize(frame.rows);
    outputs_.push_back({own.data.data(), own.states.data()});
  }
  frame.outputs = outputs_;
  try {
    expr::evaluate(query_->program, routine, frame);
  } catch (const expr::Fault& fault) {
    const PointSource& source = *binding_->source;
    const std::string where =
        fmt::format("{}, {}", source.info().name, source.place(*chunk_, fault.point));
    const expr::Instruction& step = fault.step;
    if ((fault.state & kAnyFault) == 0)
      throw binding_->misfit(where, *query_, step.constant - query_->rule_tally(0), step.index,
                             fault.value, fault.state, step.operand_type);
    const expr::Place& place = query_->graph.place(step.site);
    throw Error("{}: {} {}{}\n  {}", where, place.flag(),
                (fault.state & kOverflow) != 0 ? "meets a whole number that does not fit in 64 bits"
                                               : "meets a value that cannot be read as its type",
                place.marked(),
                (fault.state & kOverflow) != 0
                    ? "Compute with reals, as cast(... as float) does."
                    : "A cast may have met other text, or a column of whole numbers a fraction. "
                      "cast(NAME as float) reads any number.");
  }
}

void Evaluation::run_for_points() {
  if (points_->count == 0) return;
  // The index's answers are needed again for any point that has several polygons.
  if (query_->stores_polygon)
    layers_.front().answers.assign(points_->ids, points_->ids + points_->count);
  run(query_->for_points, {.rows = points_->count});
}

void Evaluation::run_for_pairs(std::span<const uint32_t> points,
                               std::span<const int32_t> polygons) {
  run(query_->for_pairs,
      {.rows = points.size(), .points = points.data(), .shapes = polygons.data()});
}

void Evaluation::list_polygons(size_t point, std::vector<int32_t>& polygons) {
  polygons.clear();
  listing_ = &polygons;

  const auto row = static_cast<uint32_t>(point);
  query_->polygons().options().has_test ? run(query_->for_matches, {.rows = 1, .points = &row})
                                        : void(match(0, point, nullptr));
  listing_ = nullptr;
  if (const int32_t* ranks = layers_.front().shapes.ranks)
    std::ranges::sort(polygons, {}, [&](int32_t shape) { return ranks[shape]; });
}

}  // namespace pinpoly
