// Takes arbitrary bytes through the whole of the text reader and writer. Whatever is accepted must
// come out the same for any chunk size.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "check.hpp"
#include "io/csv/csv_sink.hpp"

namespace pinpoly {
namespace {

/// Each point's id follows from its coordinates. Returns the rows written.
std::optional<Bytes> classified(const std::string& path, size_t chunk_size) {
  std::optional<Bytes> result;
  attempt([&] {
    Warnings warnings;
    csv::CsvSource source(csv::FileHead(InputStream(path), {}, {}), {}, warnings);
    OutputFile nowhere("/dev/null", true);
    const NewColumns columns({{"polygon_id", Column::Integers{7}, {false}}});
    const csv::CsvSink sink(source, columns, {}, nowhere);
    std::vector<Point> points(source.plan({.points = chunk_size}));
    Bytes written;
    for (csv::Rows rows; source.claim(rows);) {
      source.decode(rows, points.data());
      std::vector<int32_t> ids(rows.points);
      for (size_t i = 0; i < ids.size(); ++i) ids[i] = points[i].x < points[i].y ? 0 : -1;
      sink.encode(rows, {ids});
      append_bytes(written, rows.output);
    }
    result = written;
  });
  return result;
}

void parse(ByteView bytes) {
  const Descriptor file(memfd_create("fuzz", 0));
  require(write(file.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
  const std::string path = fmt::format("/proc/self/fd/{}", file.get());
  require(classified(path, 1) == classified(path, 1000));
}

}  // namespace
}  // namespace pinpoly

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  pinpoly::parse({data, size});
  return 0;
}
