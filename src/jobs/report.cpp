#include "jobs/report.hpp"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "support/secrets.hpp"

namespace pinpoly {
namespace {

using Json = nlohmann::ordered_json;

/// The process's most resident bytes, or null. getrusage would count its parent's too.
Json peak_memory() {
  std::ifstream status("/proc/self/status");
  uint64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kibibytes) return kibibytes * 1024;
  }
  return nullptr;
}

Json codec_name(const Report& report) {
  if (report.codec == LazCodec::none) return nullptr;
  if (report.codec == LazCodec::laszip) return "laszip";
  return report.chunks_on_gpu > 0 ? "cuda" : "cpu";
}

Json files_json(const Report& report) {
  constexpr std::array kStatuses{"pending", "done", "skipped", "failed"};
  Json files = Json::array();
  for (const FileResult& file : report.files) {
    files.push_back({{"input", without_secrets(file.input)},
                     {"output", file.output.empty() ? report.output : file.output},
                     {"status", kStatuses[static_cast<size_t>(file.status)]},
                     {"points", file.counts.points},
                     {"matched", file.counts.matched},
                     {"rows", file.counts.rows},
                     {"seconds", file.seconds},
                     {"error", file.error.empty() ? Json() : Json(without_secrets(file.error))}});
  }
  return files;
}

}  // namespace

size_t Report::count(FileResult::Status status) const noexcept {
  return std::ranges::count(files, status, &FileResult::status);
}

std::string report_json(const Report& report, const Timeline& timeline) {
  std::vector<std::string> warnings;
  std::ranges::transform(report.warnings, std::back_inserter(warnings), without_secrets);
  const Json json{
      {"version", kReportVersion},
      {"command", kVerbNames[static_cast<size_t>(report.verb)]},
      {"output", report.output},
      {"outputs", report.outputs},
      {"points", report.counts.points},
      {"matched", report.counts.matched},
      {"rows", report.counts.rows},
      {"polygons", report.polygons},
      {"polygons_indexed", report.polygons_indexed},
      {"chunks", report.chunks},
      {"chunks_skipped", report.chunks_skipped},
      {"chunks_on_gpu", report.chunks_on_gpu},
      {"codec", codec_name(report)},
      {"converged", report.solved ? Json(report.solved->settled) : Json()},
      {"backend", report.transfer ? "cuda" : "cpu"},
      {"transfer", report.transfer ? Json(name(*report.transfer)) : Json()},
      {"device", report.transfer ? Json(report.device) : Json()},
      {"threads", report.threads},
      {"seconds", report.seconds},
      {"peak_memory", peak_memory()},
      {"stages", timeline.totals()},
      {"warnings", warnings},
      {"files", files_json(report)},
  };
  // File names need not be UTF-8, and JSON must be.
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string trace_json(const std::vector<Interval>& intervals) {
  // Written by hand, as a long job has millions of events and no name here needs escaping.
  std::string text = R"({"displayTimeUnit":"ms","traceEvents":[
{"ph":"M","name":"process_name","pid":1,"args":{"name":"CPU"}},
{"ph":"M","name":"process_name","pid":2,"args":{"name":"GPU"}})";
  auto out = std::back_inserter(text);
  std::set<int> tracks;
  for (const Interval& i : intervals) {
    const int process = i.on_gpu ? 2 : 1;
    const int track = process * 10'000 + i.track;
    if (tracks.insert(track).second) {
      fmt::format_to(
          out,
          ",\n"
          R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":"{} {}"}}}})",
          process, track, i.on_gpu ? "stream" : "thread", i.track);
    }
    fmt::format_to(
        out,
        ",\n"
        R"({{"ph":"X","name":"{}","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{"chunk":{}}}}})",
        i.stage, process, track, i.begin * 1e6, (i.end - i.begin) * 1e6, i.chunk);
  }
  return text + "\n]}\n";
}

}  // namespace pinpoly
