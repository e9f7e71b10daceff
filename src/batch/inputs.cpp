#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "batch/run.hpp"
#include "batch/vpc.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

std::vector<std::string> steps_of(const std::filesystem::path& path) {
  return {path.begin(), path.end()};
}

/// Matches a path as a shell does, where "**" stands for any number of folders.
bool matches(std::span<const std::string> pattern, std::span<const std::string> path) {
  if (pattern.empty() || path.empty()) return pattern.empty() && path.empty();
  if (pattern.front() == "**" &&
      (matches(pattern.subspan(1), path) || matches(pattern, path.subspan(1))))
    return true;
  return fnmatch(pattern.front().c_str(), path.front().c_str(), 0) == 0 &&
         matches(pattern.subspan(1), path.subspan(1));
}

/// Makes a path absolute. Links are left as they are, so that a folder of links keeps its own
/// names.
std::string absolute(const std::string& path) {
  if (is_remote(path) || path.starts_with("/vsi")) return path;
  return std::filesystem::absolute(path.empty() ? "./" : path).lexically_normal();
}

class Finder {
 public:
  Finder(const RunOptions& options, Job& job) : options_(&options), job_(&job) {}

  void add(const std::string& word, bool may_be_list) {
    const auto status = word == "-" ? std::nullopt : status_of(word);
    const size_t wildcard =
        word.starts_with("http") ? std::string::npos : word.find_first_of("*?[");
    if (!status && may_be_list && word.starts_with('@')) {
      add_list(word.substr(1));
    } else if (!status && wildcard != std::string::npos && !word.starts_with("/vsi")) {
      add_pattern(word, folder_of(word.substr(0, wildcard)));
    } else if (is_vpc(word)) {
      add_vpc(word);
    } else if (!status || status->kind != FileStatus::Kind::folder || !add_folder(word)) {
      std::string path = word;
      while (path.size() > 1 && path.ends_with('/')) path.pop_back();
      add_file(word, folder_of(path));
    }
  }

  std::vector<JobFile> files() && {
    for (JobFile& file : files_) {
      file.relative = without_query(absolute(file.input->path())).substr(root_.value_or("").size());
      // A connection string is no file, and its password must not become part of an output's name.
      if (const std::string& path = file.input->path();
          !is_remote(path) && !path.starts_with("/vsi") && without_secrets(path) != path &&
          !status_of(path))
        file.relative = name_of(without_secrets(path));
      while (file.relative.ends_with('/')) file.relative.pop_back();
      if (const size_t scheme = file.relative.find("://"); scheme != std::string::npos) {
        file.relative.erase(0, scheme + 3);
        // A user and a password must not become part of an output's name.
        file.relative.erase(0, file.relative.rfind('@', file.relative.find('/')) + 1);
      }
      file.relative.erase(0, file.relative.find_first_not_of('/'));
    }
    if (!options_->writes_folder()) find_keys();
    return std::move(files_);
  }

 private:
  void find_keys() {
    std::vector<std::string> paths(files_.size());
    std::ranges::transform(files_, paths.begin(), &JobFile::relative);
    std::vector<table::Partition> partitions = table::partitions_of(paths);
    for (size_t i = 0; i < files_.size(); ++i) files_[i].partition = std::move(partitions[i]);
  }

  void add_file(const std::string& path, const std::string& root) {
    if (!seen_.insert(absolute(path)).second)
      return job_->warnings.add("{}: it is named twice, and taken once", path);
    job_->protected_files.add({path});
    files_.push_back({.input = std::make_shared<Input>(path), .number = files_.size()});
    const std::string whole = joined(absolute(root), "");
    const std::string shared = root_.value_or(whole);
    root_ = folder_of({shared.begin(), std::ranges::mismatch(shared, whole).in1});
  }

  std::string read_text(const std::string& path) {
    job_->batch = true;
    job_->protected_files.add({path});
    return InputStream(path).read_text();
  }

  void add_vpc(const std::string& path) {
    for (SourceInfo& listed : read_vpc(path, read_text(path))) {
      const size_t number = files_.size();
      add_file(listed.name, folder_of(listed.name));
      if (files_.size() > number && listed.claimed_bounds) files_.back().listed = std::move(listed);
    }
  }

  void add_list(const std::string& path) {
    const std::string text = read_text(path);
    const std::string name = path == "-" ? "standard input" : path;
    if (text.find('\0') != std::string::npos)
      throw Error("{}: it is not a list of paths in UTF-8", name);
    const size_t before = files_.size();
    for (size_t start = 0; start < text.size();) {
      const size_t end = std::min(text.find_first_of("\r\n", start), text.size());
      const std::string line = text.substr(start, end - start);
      if (line.find_first_not_of(" \t") != std::string::npos && !line.starts_with('#'))
        add(line, false);
      start = end + 1;
    }
    if (files_.size() == before) throw Error("{}: the list names no file", name);
  }

  /// Whether a file is a layer, or an earlier run's output within the inputs' folder.
  bool is_own(const std::string& path, const std::string& folder) const {
    const std::string whole = absolute(path);
    const bool many = options_->outputs == RunOptions::Outputs::many;
    const std::string output = absolute(many ? options_->output_folder : options_->output);
    const auto is_layer = [&](const LayerOptions& layer) {
      return !layer.query.path.empty() && whole == absolute(layer.query.path);
    };
    const bool within = whole.starts_with(joined(output, "")) &&
                        !joined(absolute(folder), "").starts_with(joined(output, ""));
    return within || whole == output || std::ranges::any_of(job_->selection.layers, is_layer);
  }

  void add_pattern(const std::string& word, const std::string& folder) {
    job_->batch = true;
    const std::vector<std::string> pattern = steps_of(word.substr(folder.size()));
    const size_t depth = std::ranges::count(pattern, "**") > 0 ? SIZE_MAX : pattern.size();
    std::vector<std::string> names = list_files(folder.empty() ? "." : folder, depth);
    std::erase_if(names, [&](const std::string& name) {
      return !matches(pattern, steps_of(name)) || is_own(folder + name, folder);
    });
    if (names.empty()) throw Error("{}: no file matches it", word);
    std::vector<std::string> parts = names;
    std::erase_if(parts, [](const std::string& name) {
      return !format_named(name) || !format_named(name).format->partitioned;
    });
    refuse_logged_tables(folder, parts);
    add_listed(word, folder, std::move(names));
  }

  void add_listed(const std::string& word, const std::string& folder,
                  std::vector<std::string> names) {
    if (const auto copies = take_copies(names); !copies.empty()) {
      job_->warnings.add(
          "{}: left out {} whose original is there too: {}\n  Name both files to count both.", word,
          counted(copies.size(), "COPC file"), listed(copies, 3));
    }
    for (const std::string& name : names) add_file(joined(folder, name), folder);
  }

  /// Returns false for a folder that is one data set.
  bool add_folder(const std::string& folder) {
    std::vector<std::string> hidden;
    std::vector<std::string> names = list_files(folder, SIZE_MAX, &hidden);
    std::erase_if(names,
                  [&](const std::string& name) { return is_own(joined(folder, name), folder); });
    const std::vector<std::string> chosen =
        point_files_among(folder, names, options_->outputs_of != nullptr);
    std::erase_if(hidden, [](const std::string& name) {
      return name_of(name).starts_with('.') || !is_named_as_points(name);
    });
    if (!hidden.empty()) {
      job_->warnings.add(
          "{}: left out {} whose name starts with _: {}\n  Name or rename any that hold points.",
          folder, counted(hidden.size(), "file"), listed(hidden, 3));
    }
    if (chosen.empty()) return false;
    job_->batch = true;
    add_listed(folder, folder, chosen);
    std::vector<std::string> others;
    std::ranges::set_difference(names, chosen, std::back_inserter(others));
    std::erase_if(others, [](const std::string& name) { return !is_named_as_points(name); });
    if (!others.empty()) {
      job_->warnings.add("{}: left out {} of another kind: {}\n  Name any that hold points.",
                         folder, counted(others.size(), "file"), listed(others, 3));
    }
    return true;
  }

  const RunOptions* options_;
  Job* job_;
  std::vector<JobFile> files_;
  std::set<std::string> seen_;
  std::optional<std::string> root_;  ///< The folder that all share.
};

}  // namespace

std::vector<JobFile> find_inputs(const RunOptions& options, Job& job) {
  Finder finder(options, job);
  for (const std::string& word : options.points) finder.add(word, true);
  std::vector<JobFile> files = std::move(finder).files();
  job.batch |= options.points.size() > 1 || options.outputs_of ||
               (options.shard.count > 1 && !options.shards_outputs);
  const auto is_pipe = [](const JobFile& file) { return file.input->path() == "-"; };
  require_usage(
      !job.batch || std::ranges::none_of(files, is_pipe),
      "standard input cannot be part of a batch\n  Save it to a file, or run it on its own.");
  return files;
}

}  // namespace pinpoly
