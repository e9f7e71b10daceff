#include "cli/summary.hpp"

#include "support/text.hpp"

namespace pinpoly::cli {
namespace {

using Status = FileResult::Status;

std::string about_files(const Report& report, bool dry_run) {
  std::string text = counted(report.files.size(), "file");
  for (const auto& [status, word] :
       {std::pair(Status::skipped, "up to date"), std::pair(Status::failed, "failed"),
        std::pair(Status::pending, dry_run ? "to do" : "not done")}) {
    if (const size_t count = report.count(status))
      text += fmt::format(", {} {}", with_commas(count), word);
  }
  return text;
}

std::string outcome(const Report& report, const Plan& plan) {
  const Counts& counts = report.counts;
  if (plan.verb == Verb::terrain) {
    return fmt::format("{} gave a terrain of {}",
                       counted(counts.matched, report.from_raster ? "known cell" : "ground point"),
                       counted(counts.rows, "cell"));
  }
  if (plan.verb == Verb::preview && plan.polygons.empty())
    return counted(counts.points, "point") + " drawn";
  const uint64_t some = plan.verb == Verb::clip ? counts.rows : counts.matched;
  const double share =
      counts.points == 0 ? 0 : 100 * static_cast<double>(some) / static_cast<double>(counts.points);
  const char* verb = plan.verb == Verb::clip ? "kept" : "matched";
  if (plan.verb == Verb::ground) verb = "are ground";
  std::string text = fmt::format("{} of {} {} ({:.1f}%)", with_commas(some),
                                 counted(counts.points, "point"), verb, share);
  const bool has_rows = plan.verb == Verb::stats
                            ? counts.rows > 0
                            : plan.verb == Verb::classify && counts.rows != counts.points;
  if (plan.verb == Verb::split)
    text += fmt::format(", giving {},", counted(report.outputs, "file"));
  return has_rows ? fmt::format("{}, giving {},", text, counted(counts.rows, "row")) : text;
}

}  // namespace

std::string summary(const Report& report, const Plan& plan) {
  if (plan.batch.dry_run) return about_files(report, true) + "; nothing was written";
  if (report.count(Status::done) == 0) return about_files(report, false);
  std::string engine = report.transfer ? report.device : counted(report.threads, "CPU thread");
  if (report.transfer && !plan.solves()) engine += fmt::format(" ({})", name(*report.transfer));
  return fmt::format("{}{} in {:.2f} s on {}",
                     report.batch ? about_files(report, false) + ": " : "", outcome(report, plan),
                     report.seconds, engine);
}

}  // namespace pinpoly::cli
