#include "io/las/merging.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/las/dimensions.hpp"
#include "io/las/legend.hpp"

namespace pinpoly::las {
namespace {

bool same_meaning(const Dimension& a, const Dimension& b) {
  const AxisScale one = a.scaling.value_or(AxisScale{});
  const AxisScale other = b.scaling.value_or(AxisScale{});
  return a.name == b.name && a.stored == b.stored && one.scale == other.scale &&
         one.offset == other.offset &&
         bits_of(a.no_data.value_or(0.5)) == bits_of(b.no_data.value_or(0.5));
}

void warn_of_lost_records(const LasFile& file, const LasFile& base, Warnings& warnings) {
  for (const Vlr& vlr : file.vlrs) {
    const auto same = [&](const Vlr& own) {
      return own.is({vlr.user(), vlr.id()}) && base.payload(own) == file.payload(vlr);
    };
    if (vlr.describes_storage() || std::ranges::any_of(base.vlrs, same)) continue;
    warnings.add("merging keeps the VLRs of {} alone, so the other files' {}/{} are left out",
                 base.name(), vlr.user(), vlr.id());
  }
}

}  // namespace

Shift merging_shift(const LasFile& file, const LasFile& base, Warnings& warnings) {
  const auto require = [&](bool condition, const std::string& reason) {
    if (!condition) throw Unmergeable(file.name(), base.name(), reason);
  };
  const laz::PointFormat format = file.layout.format;
  require(format.number == base.layout.format.number,
          fmt::format("its point format is {}, not {}", format.number, base.layout.format.number));
  require(format.wave == 0, "its points refer to waveforms of its own");
  const auto own = dimensions_of(file);
  const auto base_fields = dimensions_of(base);
  require(std::equal(own.begin() + 3, own.end(), base_fields.begin() + 3, base_fields.end(),
                     same_meaning),
          "its extra bytes are other fields");
  require(legend_rows(file) == legend_rows(base), "its legend gives its codes other meanings");
  const auto time_basis = [](const Header& header) {
    constexpr uint16_t kTimeBits = 0x41;
    return std::pair(header.get(field::kGlobalEncoding) & kTimeBits,
                     header.get(field::kTimeOffset));
  };
  require(format.time == 0 || time_basis(file.header) == time_basis(base.header),
          "its GPS times count from another moment");

  Shift shift{};
  for (size_t axis = 0; axis < 3; ++axis) {
    const double scale = file.header.get(field::kScale, axis);
    const double base_scale = base.header.get(field::kScale, axis);
    require(scale == base_scale,
            fmt::format("its {} scale is {}, not {}", "XYZ"[axis], scale, base_scale));
    const double apart =
        file.header.get(field::kOffset, axis) - base.header.get(field::kOffset, axis);
    const double steps = apart == 0 ? 0 : apart / scale;
    require(std::abs(steps - std::round(steps)) < 1e-5 && std::abs(steps) < 0x1p33,
            fmt::format(
                "its {} offset differs by {}, which is no whole number of steps that LAS can add",
                "XYZ"[axis], apart));
    shift[axis] = std::llround(steps);
  }
  warn_of_lost_records(file, base, warnings);
  return shift;
}

bool shift_records(std::span<uint8_t> records, size_t size, const Shift& shift,
                   const LasFile& file) {
  if (shift == Shift{}) return false;
  for (size_t at = 0; at < records.size(); at += size) {
    for (size_t axis = 0; axis < 3; ++axis) {
      uint8_t* field = &records[at + axis * sizeof(int32_t)];
      const int64_t moved = load<int32_t>(field) + shift[axis];
      if (!std::in_range<int32_t>(moved))
        throw Unmergeable(file.name(), "the first file",
                          "its points lie too far from that one's offsets for 32 bits");
      store(field, static_cast<int32_t>(moved));
    }
  }
  return true;
}

}  // namespace pinpoly::las
