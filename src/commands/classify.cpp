#include "commands/classify.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "commands/point_writer.hpp"
#include "expr/editor.hpp"
#include "io/points/parse.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

/// Sets the class of each polygon that `--class-from` gives one.
void read_classes(const ClassifyOptions& options, const PolygonLayer& layer, WriteOptions& out,
                  Warnings& warnings) {
  const Column& column = layer.columns.at(options.class_from);
  const bool mapped = !options.class_map.empty();
  std::set<std::string> values;
  for (size_t p = 0; p < column.size(); ++p) {
    if (column.nulls[p]) continue;
    const std::string text = column.text(p);
    const auto origin = [&] { return fmt::format("{}, feature {}", layer.path, layer.fids[p]); };
    if (mapped) values.insert(text);
    if (mapped && !options.class_map.contains(text)) continue;
    const double value = mapped ? options.class_map.at(text) : parse_number(text, false);
    if (std::isnan(value)) {
      throw Error(
          "{}: field '{}' holds '{}', which is not a class\n  Give texts their classes with "
          "--class-map, as in --class-map '{}=6'.",
          origin(), column.name, text, text);
    }
    if (value < 0 || value > UINT8_MAX || value != std::floor(value)) {
      throw Error(
          "{}: {} is not a class\n  LAS classes are whole numbers from 0 to 255. --class-map gives "
          "other values a class.",
          origin(), value);
    }
    const int16_t number = out.classes[p + 1] = static_cast<int16_t>(value);
    if (!out.class_origins.contains(number)) out.class_origins[number] = origin();
  }

  for (const auto& entry : options.class_map) {
    if (values.contains(entry.first)) continue;
    warnings.add(
        "{}: --class-map names '{}', which no polygon has in field '{}'\n  Its values are {}.",
        layer.path, entry.first, column.name, listed({values.begin(), values.end()}, 12));
  }
  if (const auto nulls = std::count(column.nulls.begin(), column.nulls.end(), true);
      nulls > 0 && !mapped) {
    warnings.add("{}: field '{}' is null for {}, whose points keep their class", layer.path,
                 column.name, counted(nulls, "polygon"));
  }
}

class Classify final : public PointWriter {
 public:
  Classify(const ClassifyOptions& options, Run& run)
      : PointWriter(run, options.match.overlap == Overlap::all ? RowSelection::repeated
                                                               : RowSelection::all),
        options_(options),
        with_id_(!options.columns.id.empty() || !options.edits_points()) {
    // With a class to set and no column asked for, the records keep their length.
    const bool adds_columns = with_id_ || !options.columns.fields.empty();
    if (adds_columns && options.match.nearest) measures_.emplace_back("polygon_distance");
    if (adds_columns && run.terrain) measures_.emplace_back("hag");
    needs.attributes = options.columns.attributes();
    needs.attributes.push_back(options.class_from);
    // New fields take their types, and texts their codes, from the whole layer.
    if (!adds_columns && options.class_map.empty() && !options.match.nearest)
      needs.layer = Needs::Layer::near_inputs;
    needs.unmatched = run.terrain ? Needs::Unmatched::decoded : Needs::Unmatched::copied;
    needs.device_work = DeviceWork::edit;
  }

  void start(const PolygonMatcher& matcher) override {
    matcher_ = &matcher;
    const PolygonLayer& layer = matcher.layer();
    if (!options_.columns.id.empty()) {
      const Column& ids = layer.columns.at(options_.columns.id);
      if (const auto nulls = std::count(ids.nulls.begin(), ids.nulls.end(), true)) {
        run.warnings.add(
            "{}: field '{}' is null for {}, whose points will look unmatched\n  Choose another "
            "--id.",
            layer.path, ids.name, counted(nulls, "polygon"));
      }
    }
    const auto out =
        write_options(options_, needs.rows, options_.columns.columns(layer, with_id_, measures_));
    out->id_name = options_.columns.id_name();
    out->flags = options_.flags;
    out->point_format = options_.point_format;
    const auto given = [&](std::optional<int> value, const char* flag) {
      if (value) out->class_origins[*value] = flag;
      return static_cast<int16_t>(value.value_or(expr::Editor::kKeepClass));
    };
    if (options_.sets_classes()) {
      out->classes.assign(layer.fids.size() + 1, given(options_.class_value, "--class"));
      out->classes.front() = given(options_.class_outside, "--class-outside");
    }
    if (!options_.class_from.empty()) read_classes(options_, layer, *out, run.warnings);
    start_writing(out);
  }

  void consume(ChunkState& state) override {
    state.scratch.resize(state.count * measures_.size());
    for (size_t column = 0; column < measures_.size(); ++column) {
      const double* values = measures_[column] == "hag" ? state.heights : state.distances.data();
      for (size_t i = 0; i < state.count; ++i)
        state.scratch[i * measures_.size() + column] = values[i];
    }
    if (needs.rows == RowSelection::repeated) {
      state.pairs.start(matcher_->index(), matcher_->rules(), state);
      return encode_pairs(state);
    }
    state.counts.rows = state.chunk->points;
    state.input->writer->encode(*state.chunk,
                                {.ids = state.polygons(), .measures = measures(state)});
  }

  /// Any pairs beyond the first batch are written here, a batch at a time, while other chunks wait.
  void place(ChunkState& state) override {
    PointWriter::place(state);
    while (!state.pairs.done()) {
      write(state);
      encode_pairs(state);
      PointWriter::place(state);
    }
  }

 protected:
  OutputChoice choose_output(const JobFile& file) const override {
    OutputChoice output = PointWriter::choose_output(file);
    const Input& input = *file.input;
    const bool lidar = output.format->lidar;
    input.require(
        lidar || !(options_.edits_points() || options_.point_format),
        "classes, flags and point formats belong to a LAS or LAZ output\n  Use --field to "
        "copy an attribute to a table's rows.");
    input.require(
        needs.rows != RowSelection::repeated || !(lidar || output.many),
        "--overlap all repeats rows, which takes one table as its output\n  Name a .parquet "
        "or .csv file with -o.");
    return output;
  }

 private:
  Measures measures(const ChunkState& state) const noexcept {
    return state.count == 0 ? Measures{} : Measures{state.scratch.data(), measures_.size()};
  }

  void encode_pairs(ChunkState& state) const {
    const PointSink& writer = *state.input->writer;
    PairList& pairs = state.pairs;
    pairs.advance(PointSink::kRepeatedBytes /
                  std::max<size_t>(writer.longest_record(*state.chunk), 64));
    state.counts.rows += pairs.ids.size();
    writer.encode(*state.chunk,
                  {pairs.ids, pairs.points, pairs.resumes, pairs.done(), measures(state)});
  }

  const ClassifyOptions& options_;
  bool with_id_;
  std::vector<std::string> measures_;  ///< The columns that have a value for each point.
  const PolygonMatcher* matcher_ = nullptr;
};

}  // namespace

void classify(const ClassifyOptions& options, Run& run) {
  run.execute([&] {
    Classify consumer(options, run);
    run.scan(consumer);
  });
  const Counts& counts = run.report.counts;
  run.report.outcome = run.report.share(counts.matched, "matched");
  if (counts.rows != counts.points)
    run.report.outcome += ", giving " + counted(counts.rows, "row") + ',';
}

}  // namespace pinpoly
