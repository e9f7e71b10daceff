#include "jobs/target.hpp"

#include "io/convert/convert.hpp"
#include "io/file/paths.hpp"
#include "io/ipc/ipc.hpp"
#include "io/ogr/ogr.hpp"
#include "io/parquet/parquet_sink.hpp"

namespace pinpoly {

Target::Target(Context& context, OutputChoice output, bool overwrite)
    : choice(std::move(output)), outputs(context.inputs, overwrite) {
  if (!choice.many) outputs.check(choice.path);
  if (context.plan.batch.dry_run) return;
  create_folder(choice.folder);
  if (!choice.many && choice.format != Format::layer && choice.format != Format::raster)
    file = &outputs.create(choice.path);
  // Its header is written last.
  if (file != nullptr && choice.is_lidar()) file->hold_back();
}

bool needs_wkb(const table::Description& table, Format format, bool spatial) {
  if (format == Format::text) return table::has_geometry_column(table);
  return spatial || format == Format::layer;
}

std::unique_ptr<PointSink> make_table_sink(const table::Rows& rows, const OutputChoice& output,
                                           OutputFile* file, OutputSet& outputs, const Plan& plan,
                                           Warnings& warnings) {
  if (output.format == Format::text) {
    return convert::make_text_sink(rows, output.separator, {plan.formula_guard, output.compression},
                                   *file, warnings);
  }
  if (output.format == Format::layer) {
    const bool repeats = plan.verb == Verb::classify && plan.overlap == Overlap::all;
    return ogr::make_sink(rows, output.path, output.driver, repeats, outputs, warnings);
  }
  if (output.format == Format::parquet) return parquet::make_sink(rows, *file);
  return ipc::make_sink(rows, output.format == Format::arrow_stream, *file);
}

}  // namespace pinpoly
