#include <algorithm>
#include <optional>

#include "io/las/las_file.hpp"
#include "io/laz/damage.hpp"
#include "io/laz/layers.hpp"
#include "support/text.hpp"

namespace pinpoly::las {
namespace {

using laz::ChunkEntry;
using laz::Scheme;

/// Sets `file.points` from the header. If the two counts of LAS 1.4 differ, the legacy count wins,
/// unless the 64-bit count equals `found`, the number of points in the data.
void take_count(LasFile& file, std::optional<uint64_t> found, Warnings& warnings) {
  const uint64_t legacy = file.header.get(field::kLegacyCount);
  const uint64_t count = file.header.get(field::kCount);
  file.points = legacy == 0 || (count != 0 && count == found) ? count : legacy;
  if (file.header.has(field::kCount) && legacy != 0 && legacy != count) {
    file.count_corrected = true;
    warnings.add(
        "{}: the header has two point counts, {} and {}\n  {} is used, and the output's header is "
        "corrected.",
        file.name(), with_commas(legacy), with_commas(count), with_commas(file.points));
  }
}

[[noreturn]] void refuse_count(const LasFile& file, std::string_view found) {
  throw Error(
      "{}: wrong point count: the header says {}, but the file holds {}\n  Copy the file again. If "
      "its points are all there, repair the header, as `lasinfo -repair_counters` does.",
      file.name(), with_commas(file.points), found);
}

bool all_zero(const RandomInput& input, uint64_t from, uint64_t to) {
  constexpr uint64_t kLongestPadding = 1 << 20;
  return to - from <= kLongestPadding &&
         std::ranges::all_of(input.read(from, to - from), [](uint8_t byte) { return byte == 0; });
}

/// Layered chunks state their own sizes, so they can be found without a table.
std::vector<ChunkEntry> walk_chunks(const LasFile& file, uint64_t at, uint64_t end) {
  const size_t head = file.layout.layered_head_size();
  std::vector<ChunkEntry> chunks;
  while (end - at >= head) {
    const auto [bytes, points] =
        laz::LayeredChunk::measure(file.input->read(at, head), file.layout);
    if (bytes > end - at || points == 0) break;
    chunks.push_back({at, bytes, points});
    at += bytes;
  }
  if (end - at > laz::most_table_bytes(chunks.size())) {
    throw file.damage(at, "the chunk table is unusable, and no whole chunk starts here");
  }
  return chunks;
}

/// Checks the header's count against the chunks. Unless `counted`, also sets each chunk's count.
void count_points(LasFile& file, const Scheme& scheme, bool counted, Warnings& warnings) {
  auto& chunks = file.chunks;
  const size_t smallest =
      file.layout.format.extended() ? file.layout.layered_head_size() : file.layout.size;
  std::erase_if(chunks, [&](const ChunkEntry& c) {
    return c.points == 0 && (counted || c.bytes < smallest);
  });
  if (counted) {
    uint64_t total = 0;
    for (const ChunkEntry& chunk : chunks) total += chunk.points;
    take_count(file, total, warnings);
    if (file.points != total) refuse_count(file, with_commas(total));
    const auto short_chunk = [&](const ChunkEntry& c) { return c.points != scheme.chunk_size; };
    if (!scheme.variable_chunks() && !chunks.empty() &&
        (std::any_of(chunks.begin(), chunks.end() - 1, short_chunk) ||
         chunks.back().points > scheme.chunk_size)) {
      throw file.damage(file.points_offset,
                        "the chunks are not of the size that the LASzip VLR gives");
    }
    return;
  }
  take_count(file, std::nullopt, warnings);
  const uint64_t size = scheme.chunk_size;
  if (chunks.size() != file.points / size + (file.points % size != 0 ? 1 : 0)) {
    refuse_count(file, fmt::format("{} of up to {}", pinpoly::counted(chunks.size(), "chunk"),
                                   with_commas(size)));
  }
  uint64_t left = file.points;
  for (ChunkEntry& chunk : chunks) {
    chunk.points = std::min(left, size);
    left -= chunk.points;
  }
}

void map_one_stream(LasFile& file, uint64_t first, uint64_t end, Warnings& warnings) {
  take_count(file, std::nullopt, warnings);
  if (file.points == 0 && end - first >= file.layout.size) refuse_count(file, "compressed points");
  // No model is so sure of a symbol that a byte could hold a million points.
  if (file.points >> 20 > end - first) refuse_count(file, "far fewer");
  if (file.points > 0) file.chunks = {{first, end - first, file.points}};
  file.chunks_known = false;
}

/// Returns where the chunk table starts, or nothing if the writer stopped before it.
std::optional<uint64_t> table_offset(LasFile& file, uint64_t first, uint64_t& limit) {
  const auto offset_at = [&](uint64_t at) {
    return load<uint64_t>(file.input->read(at, 8).data());
  };
  uint64_t offset = offset_at(file.points_offset);
  if (offset == UINT64_MAX && file.tail_end >= first + 8) {  // The writer could not seek back.
    offset = offset_at(file.tail_end - 8);
    if (offset < first || offset > limit) return std::nullopt;
    if (!file.vlrs.back().extended() || file.vlrs.back().end() <= file.tail_end - 8)
      file.tail_end -= 8;
    limit = std::min(limit, file.tail_end);
  }
  if (offset < first) return std::nullopt;
  if (offset > limit) {
    throw file.damage(limit,
                      fmt::format("the points end here, but their chunks should run to byte {}",
                                  with_commas(offset)));
  }
  return offset;
}

laz::ChunkTable read_table(const LasFile& file, const Scheme& scheme, uint64_t first,
                           uint64_t offset, uint64_t limit) {
  uint64_t size = limit - offset;
  if (size >= 8) {
    const uint64_t claimed = load<uint32_t>(file.input->read(offset + 4, 4).data());
    size = std::min(size, laz::most_table_bytes(std::min(claimed, offset - first)));
  }
  auto table = laz::parse_chunk_table(file.input->read(offset, size), scheme.variable_chunks(),
                                      first, offset);
  const uint64_t end =
      table.entries.empty() ? first : table.entries.back().offset + table.entries.back().bytes;
  // A writer may leave the start of an empty chunk unlisted, but not a whole one.
  if (offset - end > file.layout.layered_head_size() || (!table.entries.empty() && offset != end)) {
    throw laz::Damage("its chunks do not fill the space before it");
  }
  return table;
}

}  // namespace

void map_records(LasFile& file, uint64_t limit, Warnings& warnings) {
  const uint64_t first = file.points_offset;
  const uint64_t waveforms = file.header.get(field::kWaveformOffset);
  if (waveforms >= first &&
      (file.header.get(field::kGlobalEncoding) & Header::kExternalWaveforms) == 0) {
    limit = std::min(limit, waveforms);
  }
  const uint64_t capacity = (limit - first) / file.layout.size;
  take_count(file, capacity, warnings);
  if (file.points > capacity) refuse_count(file, with_commas(capacity));

  file.tail_offset = first + file.points * file.layout.size;
  const uint64_t spare = limit - file.tail_offset;
  if (spare < file.layout.size || all_zero(*file.input, file.tail_offset, limit)) return;
  if (spare % file.layout.size == 0 || file.points == 0) refuse_count(file, with_commas(capacity));
  warnings.add(
      "{}: {} follow the {} that the header counts\n  They are copied as they are. If they are "
      "points, repair the header's count.",
      file.name(), counted(spare, "byte"), counted(file.points, "point"));
}

void map_chunks(LasFile& file, const Scheme& scheme, uint64_t limit, Warnings& warnings) {
  file.tail_offset = limit;
  if (scheme.compressor == Scheme::Compressor::pointwise || limit == file.points_offset) {
    map_one_stream(file, file.points_offset, limit, warnings);
    return;
  }
  const uint64_t first = file.points_offset + 8;
  if (first > limit) throw file.damage(limit, "the points end before their first chunk");
  const std::optional<uint64_t> offset = table_offset(file, first, limit);
  file.tail_offset = limit;

  std::string fault = "it is missing";
  std::optional<laz::ChunkTable> table;
  try {
    if (offset) table = read_table(file, scheme, first, *offset, limit);
  } catch (const laz::Damage& damage) {
    fault = damage.what();
  }
  if (offset && table) {
    file.chunks = std::move(table->entries);
    file.tail_offset = *offset + table->size;
    count_points(file, scheme, scheme.variable_chunks(), warnings);
    return;
  }

  const uint64_t end = offset.value_or(limit);
  if (scheme.compressor == Scheme::Compressor::layered) {
    file.chunks = walk_chunks(file, first, end);
    count_points(file, scheme, true, warnings);
  } else if (!scheme.variable_chunks()) {
    map_one_stream(file, first, end, warnings);
  } else {
    throw file.damage(
        end, fmt::format("only the chunk table gives the chunks' point counts, and {}", fault));
  }
  warnings.add(
      "{}, byte {}: the chunk table is unusable: {}\n  The chunks are found without it, and a LAZ "
      "output gets a new one.",
      file.name(), with_commas(end), fault);
}

}  // namespace pinpoly::las
