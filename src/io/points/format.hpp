// What a file format gives the rest of the program. Each folder of src/io that holds a format
// defines one Format, and io/formats lists them. No code outside that folder tests for the format.
#pragma once

#include <atomic>
#include <map>

#include "io/file/local_copy.hpp"
#include "io/points/column.hpp"
#include "io/points/read_options.hpp"
#include "io/points/row_store.hpp"
#include "support/warnings.hpp"

namespace pinpoly {

struct Format;
class Conversion;
namespace octree {
class Workspace;
}
namespace table {
struct Rows;
}

/// Where an output goes, and in which format.
struct OutputChoice {
  std::string path;
  const Format* format = nullptr;  ///< Null for an output without rows, such as a picture.
  /// A file name whose extension picks among the format's variants, as .tsv or .copc.laz does.
  std::string typed_name;
  Compression compression = Compression::none;
  bool has_shapes = false;  ///< A table of polygons gets their geometry too.
  bool by_library = false;  ///< A library creates the file, so there is no OutputFile.
  bool many = false;        ///< `path` is a folder of files, or the template of their names.
  std::string folder;       ///< Created first, unless it is empty.
  std::string pattern;  ///< With `many`: what the paths below `folder` look like, as for fnmatch.
};

/// Which of an input's rows an output gets.
enum class RowSelection : uint8_t { all, subset, repeated };

struct ReadRequest {
  const ReadOptions* options;
  Warnings* warnings;
  const OutputChoice* output = nullptr;  ///< Null if only coordinates and fields are wanted.
  RowSelection rows = RowSelection::all;
  bool merging = false;       ///< Other inputs go to the same output.
  bool changes_rows = false;  ///< The output cannot take a table's rows as the bytes that they are.
  bool adds_columns = false;  ///< Nor can it then, but no value changes.
  /// The types of the first rows may stand for all. A later row that differs throws WrongTypes.
  bool may_guess_types = false;
  // Input::open fills in the rest.
  std::string path;
  std::optional<InputStream> stream;  ///< For a format that is read in order.
};

/// An open point file. Copies share the file.
struct OpenSource {
  std::shared_ptr<PointSource> source;
  /// The rows as Arrow record batches. Null if the output takes the records as bytes.
  std::shared_ptr<const table::Table> table;
  bool spatial = false;            ///< The points become geometries in a format that has those.
  std::vector<std::string> files;  ///< All files of the data set, which no output may replace.
  // Input::open fills in the rest.
  const Format* format = nullptr;
  std::shared_ptr<LocalCopy> copy;
  bool merging = false;
};

/// What a command adds to the rows that it writes.
struct WriteOptions {
  explicit WriteOptions(std::vector<Column> added = {}) : columns(std::move(added)) {}

  NewColumns columns;
  RowSelection rows = RowSelection::all;
  std::string crs;  ///< Overrides the input's CRS in new geometries.
  bool formula_guard = true;
  std::string id_name;
  std::string z;                     ///< A table's column of heights, if the user has named it.
  bool has_margins = false;          ///< `split` marks some rows as withheld.
  Conversion* conversion = nullptr;  ///< Null only if the rows are not points.
  /// The bytes that the job's writers may still take, together, to encode on several threads.
  mutable std::atomic<int64_t> spare_memory = 0;

  // For lidar.
  std::vector<std::string> targets;          ///< The fields that `Matches::edits` sets.
  std::optional<int> skipped_class;          ///< For all points of a skipped chunk.
  std::map<int, std::string> class_origins;  ///< Where each class was first named, for messages.
  std::optional<int> point_format;
  octree::Workspace* octrees = nullptr;
};

struct WriteRequest {
  const WriteOptions& options;
  const OutputChoice& output;
  OutputSet& files;  ///< Takes any file that belongs beside the output.
  OutputFile* file;  ///< Null if `output.many` or `output.by_library` is set.
  Warnings& warnings;
};

/// A row of the registry of formats. A function that is null does not apply to the format.
struct Format {
  struct Extension {
    std::string_view suffix;
    const char* flag = nullptr;  ///< Its name for `--format`, if it has one.
    bool in_folders = true;      ///< Such a file in a folder of inputs is taken for points.
    bool has_shapes = false;     ///< For OutputChoice.
    bool is_copy = false;        ///< Viewers write such a copy beside a file of the same stem.
  };
  enum class Access : uint8_t {
    in_order,  ///< Read from a stream.
    seeking,   ///< A pipe or a compressed file is first copied to the temporary folder.
    local,     ///< A remote file is copied there too.
  };
  enum class Geometry : uint8_t { as_text, optional, required };

  std::vector<Extension> extensions;
  std::string_view usual_extension;  ///< For an output whose input has no name.

  Access access = Access::in_order;
  Geometry geometry = Geometry::optional;
  bool lidar = false;        ///< Its records have LAS's fields, and its header is written last.
  bool text = false;         ///< It takes TextOptions and compression, and unknown files are its.
  bool layers = false;       ///< A file has named layers, and GDAL creates it.
  bool partitioned = false;  ///< A folder of its files is one table.

  /// Whether a file's first bytes prove that it is of this format.
  bool (*has_signature)(std::string_view start) = nullptr;
  /// For a file without a signature or a known extension. Returns null if the file is of another
  /// format, and otherwise the extension that a copy needs. `stream` is null for a GDAL /vsi path.
  const char* (*recognises)(const std::string& path, const InputStream* stream) = nullptr;
  /// Whether a folder that holds `own_files` of the format's files is one data set.
  bool (*is_data_set)(const std::string& folder, size_t own_files) = nullptr;
  /// Whether the file only refers to data elsewhere, so that changes to the data cannot be seen.
  bool (*is_indirect)(const std::string& path) = nullptr;
  /// Whether it writes files of this name too, though `extensions` does not list it.
  bool (*writes)(const std::string& name) = nullptr;

  OpenSource (*open)(ReadRequest& request);
  /// The lines that `pinpoly info` prints.
  std::string (*describe)(ReadRequest& request);
  /// Writes any table.
  std::unique_ptr<PointSink> (*write_table)(const table::Rows&, const WriteRequest&) = nullptr;

  // These three take the format's own records as bytes, from a source that has no `table`.
  std::unique_ptr<PointSink> (*write_records)(const OpenSource&, const WriteRequest&) = nullptr;
  /// For `split`. `create` gives each output its file, and `paths` will be their names.
  std::unique_ptr<RowStore> (*store_records)(const OpenSource&, const WriteRequest&,
                                             const std::vector<std::string>& paths,
                                             RowStore::Create create) = nullptr;
  /// Throws Unmergeable unless the records of `source` can follow those of `first`.
  void (*merge_records)(PointSource& source, const PointSource& first, const Conversion&,
                        Warnings&) = nullptr;
};

}  // namespace pinpoly
