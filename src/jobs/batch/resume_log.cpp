#include "jobs/batch/resume_log.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "io/polygons/layer.hpp"
#include "jobs/formats.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kVersion = 1;
constexpr const char* kFolder = ".pinpoly";

/// Names need not be UTF-8, and JSON must be, so other bytes are written as in a URL.
std::string encoded(std::string_view name) {
  std::string text;
  for (const uint8_t byte : bytes_of(name))
    text += byte >= 0x80 || byte == '%' ? fmt::format("%{:02X}", byte)
                                        : std::string(1, static_cast<char>(byte));
  return text;
}

std::string decoded(const std::string& text) {
  std::string name;
  for (size_t i = 0; i < text.size(); ++i) {
    name +=
        text[i] == '%' ? static_cast<char>(std::stoi(text.substr(i + 1, 2), nullptr, 16)) : text[i];
    i += text[i] == '%' ? 2 : 0;
  }
  return name;
}

/// The sizes and times of all files of a data set.
std::string state_of(const std::string& path) {
  std::vector<std::string> files{path};
  if (lower_case(path).ends_with(".shp")) {
    for (const char* extension : {".dbf", ".shx", ".prj", ".cpg", ".DBF", ".SHX", ".PRJ"})
      files.push_back(path.substr(0, path.size() - 4) + extension);
  }
  if (lower_case(path).ends_with(".gpkg")) files.push_back(path + "-wal");
  std::string text;
  for (const std::string& file : files) {
    const auto status = status_of(file);
    if (status && status->kind == FileStatus::Kind::folder) {
      for (const std::string& name : list_files(file))
        text += name + ' ' + state_of(joined(file, name));
    } else if (status && status->size > 0) {
      text += fmt::format("{} {};", status->size, status->modified);
    }
  }
  return text;
}

}  // namespace

ResumeLog::ResumeLog(std::string folder, Context& context) : folder_(std::move(folder)) {
  const Plan& plan = context.plan;
  std::random_device random;
  name_ = fmt::format("{:08x}{:08x}", random(), random());
  job_ = fmt::format("{} {} {}", plan.identity, plan.format,
                     is_polygon_text(plan.polygons) ? plan.polygons : state_of(plan.polygons));
  for (const std::string& crs : {plan.points_crs, plan.polygons_crs}) job_ += state_of(crs);
  if (!plan.choice.terrain.empty()) job_ += state_of(plan.choice.terrain);
  const Shard shard = plan.batch.shard;
  if (!context.per_input && shard.count > 1)
    shard_ = fmt::format("{}/{}", shard.number, shard.count);
  if (!plan.batch.resume) return;
  const std::string logs = joined(folder_, kFolder);
  if (is_folder(logs)) {
    for (const std::string& name : list_files(logs)) read(joined(logs, name));
  }
  if (plan.batch.dry_run || is_remote(folder_)) return;
  if (const size_t count = remove_leftovers(folder_.empty() ? "." : folder_, context.per_input))
    context.host.explain(fmt::format("removed {} of killed runs", counted(count, "leftover")));
}

std::string ResumeLog::within(const std::string& path) const {
  return path.substr(joined(folder_, "").size());
}

void ResumeLog::read(const std::string& path) {
  const InputFile file(path);
  const Bytes bytes = file.read(0, file.size());
  // A line that a kill cut short has no end, and no output yet.
  std::string_view rest = text_of(bytes);
  for (size_t end = rest.find('\n'); end != std::string_view::npos;
       rest.remove_prefix(end + 1), end = rest.find('\n')) {
    try {
      const Json line = Json::parse(rest.substr(0, end));
      if (line.at("version") != kVersion) {
        throw Error(
            "{}: it is of version {}, and this pinpoly reads version {}\n  Use the release that "
            "wrote it, or remove it and use --overwrite.",
            path, line["version"].dump(), kVersion);
      }
      if (line.value("shard", "") != shard_) continue;
      Record record{decoded(line.at("output")),
                    line.at("origin"),
                    {line.at("points"), line.at("matched"), line.at("rows")}};
      for (const Json& own : line.at("files"))
        record.files.emplace_back(
            decoded(own.at("path")),
            FileStatus{.size = own.at("size"), .modified = own.at("modified")});
      earlier_.emplace(record.output, std::move(record));
    } catch (const Json::exception&) {
      continue;  // Its output is made again.
    } catch (const std::logic_error&) {
      continue;
    }
  }
}

std::string ResumeLog::origin(std::span<const FileResult> inputs) const {
  std::string text = job_;
  for (const FileResult& file : inputs) {
    text += fmt::format("\n{} {}", file.relative, state_of(file.input));
    for (const std::string& other : file.neighbours) text += ' ' + state_of(other);
  }
  return fmt::format("{:016x}", stable_hash(text));
}

std::optional<Counts> ResumeLog::current(const std::string& output,
                                         const std::string& origin) const {
  const auto [first, end] = earlier_.equal_range(within(output));
  for (auto entry = first; entry != end; ++entry) {
    const auto unchanged = [&](const auto& file) {
      return status_of(joined(folder_, file.first)) == file.second;
    };
    if (entry->second.origin == origin && std::ranges::all_of(entry->second.files, unchanged))
      return entry->second.counts;
  }
  return std::nullopt;
}

void ResumeLog::add(std::span<const Record> records) {
  std::string text;
  for (const Record& record : records) {
    Json files = Json::array();
    for (const auto& [path, status] : record.files)
      files.push_back(
          {{"path", encoded(within(path))}, {"size", status.size}, {"modified", status.modified}});
    const Counts& counts = record.counts;
    text += Json{{"version", kVersion},     {"output", encoded(within(record.output))},
                 {"origin", record.origin}, {"shard", shard_},
                 {"points", counts.points}, {"matched", counts.matched},
                 {"rows", counts.rows},     {"files", files}}
                .dump() +
            '\n';
  }
  if (text.empty()) return;
  // An object cannot grow, so there each addition is one of its own. A failed one ends its file.
  std::unique_lock lock(mutex_);
  std::unique_ptr<OutputFile> file = std::move(file_);
  const bool fresh = !file;
  if (fresh) {
    const std::string logs = joined(folder_, kFolder);
    create_folder(logs);
    file = std::make_unique<OutputFile>(
        joined(logs, fmt::format("{}-{}.jsonl", name_, additions_++)), true);
  }
  if (is_remote(folder_)) lock.unlock();
  file->append(bytes_of(text));
  file->flush();
  if (fresh) file->publish();
  if (!is_remote(folder_)) file_ = std::move(file);
}

}  // namespace pinpoly
