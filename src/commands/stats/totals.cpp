// The layout of a .totals file, all little-endian: "pinpoly totals\n", a 32-bit version, the job's
// hash, its shard, its counts, its inputs' names, its categories, and then each series.
#include "commands/stats/totals.hpp"

#include <cmath>
#include <set>

#include "support/hash.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

constexpr std::string_view kSignature = "pinpoly totals\n";
constexpr uint32_t kTotalsVersion = 1;

uint64_t job_hash(const StatsOptions& options, const PolygonLayer& layer) {
  const std::string_view fids(reinterpret_cast<const char*>(layer.fids.data()),
                              layer.fids.size() * sizeof(int64_t));
  return stable_hash(
      fmt::format("{} {} {}", options.identity, stable_hash(fids), layer.shape_hash));
}

void append_texts(Bytes& out, std::span<const std::string> texts) {
  append(out, uint64_t{texts.size()});
  for (const std::string& text : texts) {
    append(out, uint64_t{text.size()});
    append_bytes(out, bytes_of(text));
  }
}

class Reader {
 public:
  explicit Reader(const std::string& path) : path_(path) {
    const InputFile file(path);
    bytes_ = file.read(0, file.size());
    rest_ = bytes_;
    require(text_of(take(kSignature.size())) == kSignature);
    if (const auto version = next<uint32_t>(); version != kTotalsVersion)
      throw Error(
          "{}: it is of version {}, and this pinpoly reads version {}\n  Use the release that "
          "wrote it.",
          path, version, kTotalsVersion);
    require(rest_.size() >= sizeof(uint64_t));
    rest_ = rest_.first(rest_.size() - sizeof(uint64_t));
    require(load<uint64_t>(rest_.data() + rest_.size()) ==
            stable_hash(text_of(ByteView(bytes_).first(bytes_.size() - sizeof(uint64_t)))));
  }

  void require(bool sound) const {
    if (!sound)
      throw Error("{}: it is damaged, or holds no totals\n  Run that share of the job again.",
                  path_);
  }
  template <class T>
  T next() {
    return load<T>(take(sizeof(T)).data());
  }
  std::vector<std::string> texts() {
    std::vector<std::string> all;
    for (auto left = next<uint64_t>(); left > 0; --left)
      all.emplace_back(text_of(take(next<uint64_t>())));
    return all;
  }
  bool done() const noexcept { return rest_.empty(); }

 private:
  ByteView take(uint64_t count) {
    require(count <= rest_.size());
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  std::string path_;
  Bytes bytes_;
  ByteView rest_;
};

void read_series(Reader& in, Totals& totals, size_t polygons, size_t values) {
  const std::vector<uint32_t> numbers = totals.number(in.texts());
  while (!in.done()) {
    const auto key = in.next<uint64_t>();
    const int32_t polygon = stats::polygon_of(key);
    in.require(polygon >= 0 && std::cmp_less(polygon, polygons) &&
               stats::category_of(key) < numbers.size() &&
               stats::value_of(key) < std::max<size_t>(values, 1));
    const uint64_t series =
        stats::series_key(polygon, numbers[stats::category_of(key)], stats::value_of(key));
    for (auto left = in.next<uint64_t>(); left > 0; --left) {
      const stats::Cell cell{{series, in.next<uint64_t>()}, in.next<stats::Moments>()};
      totals.accumulator.add({&cell, 1});
    }
    totals.accumulator.widen(series, in.next<double>());
    for (auto left = in.next<uint64_t>(); left > 0; --left) {
      const stats::Bin bin{{series, ~in.next<uint64_t>()}, in.next<uint64_t>()};
      totals.accumulator.add({&bin, 1});
    }
  }
}

}  // namespace

Totals::Totals(const StatsOptions& options)
    : accumulator(static_cast<size_t>(std::ceil(1 / options.percentile_error)) + 1,
                  !options.values.empty()),
      options_(&options) {
  // A GPU numbers the categories of a one-byte field by itself.
  for (uint32_t byte = 0; byte < 256; ++byte) names_.number(std::to_string(byte));
}

std::vector<uint32_t> Totals::number(const std::vector<std::string>& categories) {
  std::vector<uint32_t> numbers{0};
  const std::scoped_lock lock(mutex_);
  for (const std::string& name : categories) {
    numbers.push_back(names_.number(name) + 1);
    if (numbers.back() >= stats::kMostCategories)
      throw OverLimit("--by {} has over {} different values\n  Name a field of categories.",
                      options_->by, with_commas(stats::kMostCategories));
    if (numbers.back() >= met_.size()) met_.resize(2 * names_.size());
    met_[numbers.back()] = true;
  }
  count_ = names_.size() + 1;
  return numbers;
}

void Totals::write_file(const PolygonLayer& layer, const Counts& counts,
                        std::span<const JobFile> inputs, OutputFile& out) {
  Bytes bytes;
  append_bytes(bytes, bytes_of(kSignature));
  append(bytes, kTotalsVersion);
  append(bytes, job_hash(*options_, layer));
  append(bytes, options_->shard);
  append(bytes, counts);
  std::vector<std::string> files;
  for (const JobFile& file : inputs) {
    if (file.status != JobFile::Status::failed)
      files.push_back(fmt::format("{} ({})", file.relative, counted(file.counts.points, "point")));
  }
  append_texts(bytes, files);
  append(bytes, text_categories.load());

  // Categories were numbered as threads met them, and the file's bytes must not show that.
  std::vector<std::string> names;
  for (size_t i = 0; i < met_.size(); ++i) {
    if (met_[i]) names.emplace_back(category(i));
  }
  std::ranges::sort(names);
  append_texts(bytes, names);
  auto all = accumulator.close();
  for (auto& [key, points, series] : all) {
    if (stats::category_of(key) == 0) continue;
    const auto place =
        std::ranges::lower_bound(names, category(stats::category_of(key))) - names.begin();
    key = stats::series_key(stats::polygon_of(key), place + 1, stats::value_of(key));
  }
  std::ranges::sort(all, {}, &stats::Total::key);
  for (const auto& [key, points, own] : all) {
    // A job without values stores its counts as missing values.
    stats::Series missing;
    if (own == nullptr) missing.add(stats::Term::kMissing, {.count = points});
    const stats::Series& series = own != nullptr ? *own : missing;
    append(bytes, key);
    append(bytes, uint64_t{series.buckets.size()});
    for (const auto& [bucket, sums] : series.buckets) {
      append(bytes, bucket);
      append(bytes, sums);
    }
    append(bytes, series.histogram.width());
    append(bytes, uint64_t{series.histogram.bars().size()});
    for (const auto bar : series.histogram.bars()) append(bytes, bar);
  }
  append(bytes, stable_hash(text_of(bytes)));
  out.append(bytes);
}

void Totals::read_files(const PolygonLayer& layer, std::span<JobFile> files, Warnings& warnings) {
  std::map<std::string, std::string> counted_in;
  std::set<size_t> shards;
  size_t shard_count = 1;
  for (JobFile& file : files) {
    const std::string& path = file.input->path();
    Reader in(path);
    if (in.next<uint64_t>() != job_hash(*options_, layer))
      throw Error(
          "{}: it was counted with other polygons or flags\n  Give the same as for the shares.",
          path);
    const auto shard = in.next<Shard>();
    shards.insert(shard.number);
    shard_count = std::max(shard_count, shard.count);
    file.counts = in.next<Counts>();
    for (const std::string& input : in.texts()) {
      const auto [earlier, fresh] = counted_in.try_emplace(input, path);
      if (!fresh)
        throw Error("{}: it counts {}, as {} does\n  Leave one of them out.", path, input,
                    earlier->second);
    }
    if (in.next<uint8_t>() != 0) text_categories = true;
    read_series(in, *this, layer.fids.size(), options_->values.size());
  }
  if (shards.size() < shard_count)
    warnings.add("the totals are of only {} of {}", shards.size(), counted(shard_count, "shard"));
}

}  // namespace pinpoly
