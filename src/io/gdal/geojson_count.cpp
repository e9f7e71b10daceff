// Counts the features of a GeoJSON file without GDAL, whose drivers skip what they do not
// recognise.
#include <cpl_vsi_virtual.h>

#include <array>
#include <istream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "io/gdal/vector_layer.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

using Json = nlohmann::json;

class GdalStream final : public std::streambuf {
 public:
  explicit GdalStream(const char* path) : file_(VSIFOpenL(path, "rb")) {}

 protected:
  int underflow() override {
    const size_t size = file_ ? VSIFReadL(block_.data(), 1, block_.size(), file_.get()) : 0;
    setg(block_.data(), block_.data(), block_.data() + size);
    return size == 0 ? EOF : traits_type::to_int_type(block_[0]);
  }

 private:
  VSIVirtualHandleUniquePtr file_;
  std::array<char, 1 << 16> block_{};
};

/// Takes the events of a sequence's records, or of a collection.
struct FeatureCounter {
  explicit FeatureCounter(bool sequence) : feature_depth(sequence ? 0 : 2), in_features(sequence) {}

  bool value() {
    if (in_features && depth == feature_depth) ++features;
    return true;
  }
  bool string(const std::string& text) {
    if (in_features && depth == feature_depth + 1 && last_key == "type" && text != "Feature" &&
        first_odd.empty())
      first_odd = fmt::format("; feature {} has the type '{}'", with_commas(features), text);
    return value();
  }
  bool key(const std::string& name) {
    if (depth == 1 && feature_depth > 0) in_features = name == "features";
    last_key = name;
    return true;
  }
  bool start_object(size_t /*size*/) { return value() && ++depth > 0; }
  bool start_array(size_t size) { return start_object(size); }
  bool end_object() { return depth-- > 0; }
  bool end_array() { return end_object(); }
  bool null() { return value(); }
  bool boolean(bool /*truth*/) { return value(); }
  bool number_integer(int64_t /*number*/) { return value(); }
  bool number_unsigned(uint64_t /*number*/) { return value(); }
  bool number_float(double /*number*/, const std::string& /*text*/) { return value(); }
  bool binary(const Json::binary_t& /*bytes*/) { return value(); }
  static bool parse_error(size_t /*at*/, const std::string& /*token*/,
                          const Json::exception& /*error*/) {
    return false;
  }

  int feature_depth;
  bool in_features;
  int depth = 0;
  std::string last_key;
  uint64_t features = 0;
  std::string first_odd;
};

}  // namespace

void VectorLayer::warn_of_dropped_features(const std::string& path, Warnings& warnings) const {
  if (!driver().starts_with("GeoJSON")) return;
  const bool sequence = driver() == "GeoJSONSeq";
  const std::string source = dataset->GetDescription();
  GdalStream file(source.c_str());
  std::stringbuf text(source);
  std::istream in(source.find('{') == source.find_first_not_of(" \t\r\n")
                      ? static_cast<std::streambuf*>(&text)
                      : &file);
  if (in.peek() == '\x1E') in.get();
  FeatureCounter counter(sequence);
  // GDAL takes more than JSON, such as NaN. The features before that are still counted.
  while (Json::sax_parse(in, &counter, Json::input_format_t::json, false, true) && sequence) {
    if ((in >> std::ws).peek() == '\x1E') in.get();
  }
  // The driver for sequences counts the records that it then skips.
  uint64_t read = sequence ? 0 : layer->GetFeatureCount();
  while (sequence && OGRFeatureUniquePtr(layer->GetNextFeature())) ++read;
  layer->ResetReading();
  if (counter.features <= read) return;
  warnings.add(
      "{}: GDAL leaves out {} of its {}{}\n  Each must be an object with \"type\": \"Feature\", in "
      "that letter case.",
      path, with_commas(counter.features - read), counted(counter.features, "feature"),
      counter.first_odd);
}

}  // namespace pinpoly
