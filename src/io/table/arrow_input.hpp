#pragma once

#include <arrow/io/interfaces.h>

#include <memory>
#include <string>

namespace pinpoly::table {

/// Lets Arrow's readers read an InputFile, local or remote. With `scans`, most of it will be read.
std::shared_ptr<arrow::io::RandomAccessFile> open_for_arrow(const std::string& path, bool scans);

}  // namespace pinpoly::table
