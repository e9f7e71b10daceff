// Arrow's own formats: the stream, and the file, which is a stream with an index at its end.
#pragma once

#include "io/file/input_stream.hpp"
#include "io/table/batch_source.hpp"
#include "io/table/table_sink.hpp"
#include "support/warnings.hpp"

namespace pinpoly::ipc {

bool has_signature(std::string_view start) noexcept;

/// Reads either kind, from a file or a pipe. `warnings` must outlive the source.
std::unique_ptr<table::BatchSource> open(const std::string& path, InputStream input,
                                         const ColumnChoice& choice, Warnings& warnings);

std::unique_ptr<PointSink> make_sink(const table::Rows& rows, bool stream, OutputFile& out);

}  // namespace pinpoly::ipc
