#include "io/formats/input.hpp"

#include <algorithm>

#include "io/file/companions.hpp"
#include "support/hash.hpp"

namespace pinpoly {
namespace {

template <class Test>
const Format* first_format(Test test) {
  const auto found = std::ranges::find_if(all_formats(), [&](auto* one) { return test(*one); });
  return found == all_formats().end() ? nullptr : *found;
}

/// Calls `visit(name, path, status)` for each file of a data set, in a fixed order. `name` is the
/// file's path within a folder, and otherwise empty. Returns false if the files cannot be known.
template <class Visit>
bool for_each_file(const std::string& name, const std::string& path, Visit visit) {
  const auto status = status_of(path);
  if (!status || status->kind == FileStatus::Kind::other) return false;
  if (status->kind == FileStatus::Kind::folder) {
    return std::ranges::all_of(list_files(path), [&](const std::string& within) {
      return for_each_file(within + ' ', joined(path, within), visit);
    });
  }
  visit(name, path, *status);
  for (const Companion& other : companions_of(path)) {
    if (const auto found = other.changes_data ? companion_status(other.path) : std::nullopt)
      visit("", other.path, *found);
  }
  return format_named(path) || first_format([&](const Format& one) {
                                 return one.is_indirect && one.is_indirect(path);
                               }) == nullptr;
}

}  // namespace

const Format* Input::probe_file() {
  const auto recognises = [&](const InputStream* stream) {
    return first_format([&](const Format& format) {
      const char* extension = format.recognises ? format.recognises(path_, stream) : nullptr;
      if (extension != nullptr) copy_extension_ = extension;
      return extension != nullptr;
    });
  };
  if (path_.starts_with("/vsi")) return recognises(nullptr);
  InputStream stream(path_);
  const std::string_view start = stream.start();
  is_pipe_ = path_ == "-" || !stream.size();
  in_place_ = !is_pipe_ && !stream.compressed();
  const Format* format = first_format(
      [&](const Format& one) { return one.has_signature && one.has_signature(start); });
  const NamedFormat named = format_named(without_query(path_));
  if (format == nullptr && named) {
    format = named.format;
    copy_extension_ = named.extension->suffix;
  }
  if (format == nullptr) format = recognises(&stream);
  if (format == nullptr && in_place_ && start.find('\0') != std::string_view::npos &&
      is_raster(path_)) {
    throw Error(
        "{}: it is a raster, not points\n  Give it to --terrain for heights above ground, or to "
        "`pinpoly terrain` to fill it.",
        path_);
  }
  if (is_pipe_) pipe_.emplace(std::move(stream));
  return format != nullptr ? format : first_format([](const Format& one) { return one.text; });
}

const Format& Input::format() {
  if (format_ != nullptr) return *format_;
  format_ = !is_folder(path_) ? probe_file() : first_format([&](const Format& one) {
    return one.is_data_set && one.is_data_set(path_, 0);
  });
  if (format_ != nullptr) return *format_;
  throw Error(
      "{}: it is a folder, with no point files in it\n  Name a file in it, or a pattern such as "
      "'{}'.",
      path_, joined(path_, "*.dat"));
}

std::shared_ptr<LocalCopy> Input::prepare(ReadRequest& request) {
  const auto next_stream = [&] {
    if (!is_pipe_) return InputStream(path_);
    if (!pipe_) throw Error("{}: a pipe cannot be read twice\n  Save it to a file first.", path_);
    return *std::exchange(pipe_, std::nullopt);
  };
  std::shared_ptr<LocalCopy> copy = copy_.lock();
  if (format().access == Format::Access::in_order) {
    request.stream.emplace(next_stream());
  } else if (!copy && !in_place_) {
    InputStream stream = next_stream();
    copy_ = copy = std::make_shared<LocalCopy>(stream, copy_extension_);
    name_ = stream.name();
    if (is_pipe_) copy_of_pipe_ = copy;
  } else if (!copy && format().access == Format::Access::local && is_remote(path_)) {
    copy_ = copy = std::make_shared<LocalCopy>(path_);
  }
  request.path = name_;
  return copy;
}

void Input::require(bool condition, const char* fault) const {
  if (!condition) throw UsageError("{}: {}", path_ == "-" ? "standard input" : path_, fault);
}

OpenSource Input::open(ReadRequest request) {
  const ReadOptions& options = *request.options;
  require(!format().lidar || (options.columns.empty() && !options.columns.pair_order),
          "it is lidar, and --x, --y and --geometry choose a table's columns");
  TextOptions of_text = options.text;
  if (format().layers) {  // A spreadsheet has a header, and a shapefile an encoding.
    of_text.header.reset();
    of_text.encoding.reset();
    of_text.skip_lines = 0;
  }
  require(format().text || of_text == TextOptions{},
          "it is not delimited text, which --delimiter and its like describe");
  require(format().layers || options.layer.empty(),
          "it has no layers for --points-layer to choose from");
  const auto copy = prepare(request);
  OpenSource opened = format().open(request);
  opened.format = format_;
  opened.copy = copy;
  opened.merging = request.merging;
  return opened;
}

std::string Input::describe(Warnings& warnings) {
  const ReadOptions options{.columns = {.optional = true}};
  ReadRequest request{&options, &warnings};
  const auto copy = prepare(request);
  return format().describe(request);
}

std::optional<std::string> fingerprint(const std::string& path) {
  std::string text;
  const auto add = [&](const std::string& name, const std::string&, const FileStatus& status) {
    text += status.size == 0 ? name : fmt::format("{}{} {};", name, status.size, status.modified);
  };
  return for_each_file("", path, add) ? std::optional(text) : std::nullopt;
}

uint64_t content_hash(const std::string& path) {
  std::string hashes;
  Bytes block(1 << 20);
  const auto add = [&](const std::string&, const std::string& file, const FileStatus&) {
    InputStream stream(file, /*decompresses=*/false);
    while (const size_t size = stream.read(block))
      hashes += fmt::format("{:x} ", stable_hash(text_of(block).substr(0, size)));
  };
  for_each_file("", path, add);
  // GDAL reads these beside a table of polygons. The readers of points do not.
  for (const char* extension : {".csvt", ".prj"}) {
    if (format_named(path) && format_named(path).format->text)
      for_each_file("", without_extension(path) + extension, add);
  }
  return stable_hash(hashes);
}

}  // namespace pinpoly
