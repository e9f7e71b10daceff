#pragma once

#include "jobs/backend_chooser.hpp"
#include "jobs/batch/publisher.hpp"
#include "jobs/file_pass.hpp"

namespace pinpoly {

/// One pass over the report's pending files. A job needs another only if an input spoils an output
/// that it shares, or breaks the promise of its bounds.
class Attempt {
 public:
  enum class Outcome : uint8_t { done, again, again_with_all_polygons };

  /// `log` is null if none is kept.
  Attempt(Context& context, Report& report, ResumeLog* log);

  /// Opens each input, and checks all that is cheap to check.
  void survey();
  /// Says what `run` would do.
  std::string describe();
  /// With `near_only`, polygons far from the inputs' claimed bounds may be left out.
  Outcome run(bool near_only);
  /// Publishes the output that the inputs share, if there is one.
  void publish();

 private:
  struct Surveyed {
    FileResult* result;
    std::string origin;
    std::optional<SourceInfo> info;
    size_t capacity = 1;
    bool suits_device = false;
  };

  bool may_replace(const std::string& output) const;
  std::shared_ptr<Unit> open(FileResult& file, bool with_target);
  void survey_one(Surveyed& file);
  size_t chunk_size(const SourceInfo& source) const;
  size_t begin(Unit& unit);
  LazWork laz_work() const;
  void close(Unit& unit);
  void warn_about_all(const Tally& tally) const;

  Context* context_;
  Report* report_;
  ResumeLog* log_;
  std::string shared_origin_;
  std::vector<Surveyed> files_;
  std::unique_ptr<Target> shared_;
  std::unique_ptr<Matcher> matcher_;
  std::shared_ptr<Unit> lead_;  ///< The only input, which may be a pipe and so is opened once.
  std::shared_ptr<Conversion>
      lead_conversion_;  ///< Of the first that opens, if the output is shared.
  std::unique_ptr<Command> command_;
  std::unique_ptr<Publisher> publisher_;
};

}  // namespace pinpoly
