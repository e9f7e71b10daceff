#include "jobs/report.hpp"

#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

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

}  // namespace

std::string report_json(const Report& report, const Timeline& timeline) {
  const Json json{
      {"version", kReportVersion},
      {"output", report.output},
      {"points", report.points},
      {"matched", report.matched},
      {"rows", report.rows},
      {"polygons", report.polygons},
      {"chunks", report.chunks},
      {"chunks_skipped", report.chunks_skipped},
      {"backend", report.transfer ? "cuda" : "cpu"},
      {"transfer", report.transfer ? Json(name(*report.transfer)) : Json()},
      {"device", report.transfer ? Json(report.device) : Json()},
      {"threads", report.threads},
      {"seconds", report.seconds},
      {"peak_memory", peak_memory()},
      {"stages", timeline.totals()},
      {"warnings", report.warnings},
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
