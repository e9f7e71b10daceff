#pragma once

#include "batch/layer_loader.hpp"
#include "batch/publisher.hpp"
#include "batch/report.hpp"
#include "pipeline/scan.hpp"
#include "support/threads.hpp"
#include "terrain/filling.hpp"

namespace pinpoly {

/// Everything around a command's scans: it finds the inputs, skips what is up to date, starts again
/// where it must, publishes the outputs and writes the report. One file is a batch of one.
class Run : public Job {
 public:
  /// Validated `options` and `callbacks` must outlive this. Finds the inputs.
  Run(const RunOptions& own_options, const Callbacks& callbacks);

  /// Runs `attempt` unless its output is up to date, and then commits that output. A `scan` within
  /// it may unwind it and have it run again, so it must build all its state anew.
  void execute(const std::function<void()>& attempt);

  /// Whether an attempt can be taken back: no input or output is a pipe.
  bool can_restart() const;
  /// Unwinds the attempt, which `execute` then runs again.
  [[noreturn]] static void restart(const char* reason);

  /// Creates the output that all inputs share. `scan` does that for a consumer that writes points.
  Output& create_output(OutputChoice choice, bool overwrite = false);
  /// Opens and checks the inputs that are left to do, once for each attempt. Returns false if
  /// nothing is to be scanned, as in a dry run.
  bool survey(Consumer& consumer);
  /// Surveys the inputs, loads the polygons, scans, and finishes the consumer.
  void scan(Consumer& consumer);
  /// Reads the polygons of `-p`, and the needed attributes.
  PolygonLayer read_layer(const Needs& needs);
  /// Throws if fewer of the report's points have matched than `--min-matched` asks for.
  void require_matches() const;
  /// Publishes the shared output, if there is one. Its inputs are then done.
  void commit_output();

  terrain::SolverFor solver_for() {
    return
        [this](double core_seconds) -> terrain::Solver& { return backends.solver(core_seconds); };
  }
  /// Reports whether a solver converged, and warns if it did not.
  void note_convergence(const terrain::Progress& progress, const char* solver);

  // For a consumer that writes points. Thread-safe.

  /// Null if each input has an output of its own.
  Output* shared_output() const noexcept { return output_.get(); }
  std::unique_ptr<Output> create_own_output(const OpenInput& input);
  void publish_own_output(OpenInput& input);

  /// Completes the report, writes it and the trace where they are asked for, and returns it.
  Report finish() &&;

  const RunOptions& options;
  Report report;  ///< Its files are this shard's.
  std::vector<JobFile> other_shards;
  std::vector<JobFile*> pending;  ///< The files that this attempt scans.

 private:
  void name_outputs();
  void name_templates();
  bool writes_to_pipe() const;
  void warn_of_mixed_heights(const Needs& needs);
  void open_log();
  bool may_replace(const std::string& path) const;
  bool discard_if_empty(Output& output, const Counts& counts) const;
  void skip_if_current(JobFile& file);
  void report_wrong_usage();
  void describe_plan(Consumer& consumer);
  void load_terrain(const Needs& needs, const ScanCost& cost);
  void report_tallies(const Query& query);
  void note_polygons(const PolygonLayer& layer);
  void pass_over_listed(const Needs& needs);
  void note_far_files(const ScanCounts& counts);
  void warn_of_no_match(const PolygonMatcher& matcher, const ScanCounts& counts);

  OutputSet run_files_;
  OutputFile* report_file_ = nullptr;
  OutputFile* trace_file_ = nullptr;
  std::optional<ResumeLog> log_;
  std::string origin_;  ///< Of the shared output.
  LayerLoader layers_{*this};
  bool surveyed_ = false;
  bool near_only_ = true;  ///< Polygons far from the inputs' headers may be left out.
  std::unique_ptr<Output> output_;
  std::optional<Publisher> publisher_;
};

/// Validates the options, and runs a command on the threads that they ask for. Throws Error, except
/// for the failures of a batch's files, which the report lists.
template <class Options>
Report run_command(void (*command)(const Options&, Run&), Options options,
                   const Callbacks& callbacks) {
  options.validate();
  Report report;
  with_threads(options.engine.threads, [&] {
    Run run(options, callbacks);
    command(options, run);
    report = std::move(run).finish();
  });
  return report;
}

/// Turns the options' files, folders, patterns and lists into inputs, in order and each once. Those
/// of all shards are included. Sets `job.batch`.
std::vector<JobFile> find_inputs(const RunOptions& options, Job& job);

/// Where an input's output goes if `-o` is a folder.
std::string path_in_folder(const RunOptions& options, const JobFile& file);

}  // namespace pinpoly
