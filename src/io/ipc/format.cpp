#include "io/points/format.hpp"

#include "io/ipc/ipc.hpp"
#include "io/table/info.hpp"

namespace pinpoly::ipc {
namespace {

std::shared_ptr<table::BatchSource> open_rows(ReadRequest& request) {
  return open(request.path, std::move(request.stream).value(), request.options->columns,
              *request.warnings);
}

}  // namespace

extern const Format kFormat{
    .extensions = {{".arrow", "arrow"}, {".arrows", "arrows"}, {".feather"}, {".ipc"}},
    .usual_extension = ".arrows",
    .has_signature = has_signature,
    .open =
        [](ReadRequest& request) {
          const auto rows = open_rows(request);
          return OpenSource{rows, rows};
        },
    .describe = [](ReadRequest& request) { return table_facts("Arrow IPC", *open_rows(request)); },
    .write_table =
        [](const table::Rows& rows, const WriteRequest& request) {
          const OutputChoice& to = request.output;
          return make_sink(rows, to.path == "-" || to.typed_name.ends_with(".arrows"),
                           *request.file);
        }};

}  // namespace pinpoly::ipc
