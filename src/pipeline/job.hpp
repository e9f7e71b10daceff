// What all scans of one command share, and what is known of each input.
#pragma once

#include <atomic>

#include "io/crs/conversion.hpp"
#include "io/formats/input.hpp"
#include "io/points/decoded_chunks.hpp"
#include "io/table/partition.hpp"
#include "octree/workspace.hpp"
#include "pipeline/backend_chooser.hpp"
#include "pipeline/scan_counts.hpp"
#include "terrain/height_model.hpp"
#include "terrain/height_tiles.hpp"

namespace pinpoly {

struct OpenInput;

struct ScanOptions {
  ReadOptions read;
  FilterOptions filter;
  LayerOptions polygons;
  std::vector<LayerOptions> others;  ///< Of `--with`.
  ConversionOptions conversion;
  EngineOptions engine;
  bool trust_bounds = false;
  bool strict = false;
  bool fail_fast = false;
};

/// One input of a job, and what became of it.
struct JobFile {
  /// A file is `done` only once its output is published.
  enum class Status : uint8_t { pending, done, skipped, failed };

  std::shared_ptr<Input> input;
  /// A quiet file only helps other files. Its failure is noted here, and nothing of it is reported.
  bool quiet = false;
  size_t number = 0;           ///< Among the inputs of all shards.
  std::string relative;        ///< Its path below the folder that all inputs share.
  table::Partition partition;  ///< The keys in that path, unless its output keeps the folders.
  /// The inputs that can change its result, which may include itself. Files may share the list.
  std::shared_ptr<const std::vector<std::shared_ptr<Input>>> neighbours;
  std::string origin;  ///< For the ResumeLog.
  std::string output;

  /// What a virtual point cloud says of it. If that is trusted, it may never be opened.
  std::optional<SourceInfo> listed;
  bool unopened = false;

  // Set by `survey`.
  SourceInfo info;      ///< Its CRS is that of `--points-crs`, if that is given.
  size_t capacity = 1;  ///< The most points in one of its chunks.
  bool gpu_can_decode = false;
  FieldList fields;
  std::optional<table::Description> table;  ///< If its rows are merged as a table.
  std::shared_ptr<OpenInput> kept_open;  ///< The next scan uses this, and does not open the file.

  /// No polygon touches its header's bounds, and under `--trust-bounds` it is not decoded.
  bool is_far = false;
  bool has_output = true;  ///< False if `--skip-empty` has left its output out.
  size_t outputs = 1;      ///< How many files it gave, if they are its own.
  Status status = Status::pending;
  Counts counts;
  std::vector<uint64_t> tallies;
  double seconds = 0;
  std::string error;
  bool wrong_usage = false;  ///< The error is a UsageError that has not been shown yet.
};

/// Any thread may use a job.
class Job : public Log {
 public:
  /// Both must outlive this. With `traces`, the timeline keeps every interval.
  Job(const ScanOptions& options, const Callbacks& own_callbacks, bool traces);

  /// Call in a `catch`. In a batch, notes that one file has failed. Otherwise, and for an error
  /// that every file would meet, throws again.
  void fail(JobFile& file);
  /// Notes that one file of a batch has failed with this error.
  void fail(JobFile& file, std::string error);
  Warnings& warnings_for(const JobFile& file) noexcept { return file.quiet ? unshown_ : warnings; }
  size_t memory() const { return memory_budget(settings.engine); }

  const ScanOptions& settings;
  const Selection selection;
  const Callbacks& callbacks;
  BackendChooser backends;
  Conversion conversion;
  octree::Workspace octrees;
  ProtectedFiles protected_files;
  std::optional<terrain::HeightModel> terrain;  ///< Of `--terrain`.
  /// The part of it that GPUs get, if they are to look heights up.
  std::unique_ptr<terrain::HeightTiles> terrain_tiles;
  bool batch = false;       ///< The inputs come from a folder, a pattern or a list, or are several.
  bool per_input = false;   ///< Each input has an output of its own.
  bool merging = false;     ///< Several inputs' points go to one output.
  bool joins_text = false;  ///< Text with different columns is merged, so it is read as tables.
  bool may_guess_types = true;  ///< The job can start again after WrongTypes.
  /// The columns of all merged tables, if they differ.
  std::optional<table::Description> joined;
  /// The first input that opened, if the inputs share an output. The others must agree with it.
  std::shared_ptr<OpenInput> first;
  std::unique_ptr<DecodedChunks> decoded_chunks;  ///< Set by a command that scans its inputs twice.
  std::atomic<bool> stopping{false};              ///< `--fail-fast` has met a failure.

 private:
  Warnings unshown_;
};

}  // namespace pinpoly
