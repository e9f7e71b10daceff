// Adapts Arrow's statuses and streams to pinpoly's errors and files.
#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/result.h>

#include <exception>
#include <memory>
#include <new>
#include <string>
#include <string_view>

#include "io/file/output_file.hpp"
#include "support/error.hpp"

namespace pinpoly::table {

/// Checks Arrow's statuses and unwraps its results. A failure throws an Error that names the file.
struct Checker {
  std::string_view file;
  bool writing = false;

  [[noreturn]] void fail(std::string_view cause) const {
    cause = cause.substr(0, cause.find('\n'));
    if (writing) throw Error("{}: cannot write it: {}", file, cause);
    throw Error(
        "{}: cannot read it: {}\n  It may be damaged or cut short. Copy it again from its source.",
        file, cause);
  }
  void operator()(const arrow::Status& status) const {
    if (status.IsOutOfMemory()) throw std::bad_alloc();
    if (status.IsNotImplemented())
      throw Error(
          "{}: Arrow cannot handle one of its columns here: {}\n  Leave that column out, or choose "
          "another output format.",
          file, status.message());
    if (!status.ok()) fail(status.message());
  }
  template <class T>
  T operator()(arrow::Result<T> result) const {
    (*this)(result.status());
    return std::move(result).ValueUnsafe();
  }
};

inline Checker reading(std::string_view file) { return {file, false}; }
inline Checker writing(std::string_view file) { return {file, true}; }

/// Opens a local or remote file for Arrow's readers. `scans` hints that most of it will be read.
std::shared_ptr<arrow::io::RandomAccessFile> open_for_arrow(const std::string& path, bool scans);

/// Lets Arrow's writers append to an OutputFile. They would swallow its errors, so `check`
/// rethrows.
class ArrowOutput final : public arrow::io::OutputStream {
 public:
  explicit ArrowOutput(OutputFile& file) : file_(&file) {}

  /// Throws the file's own error if it had one, and otherwise any in `outcome`.
  template <class Outcome>
  auto check(Outcome&& outcome) const {
    if (failure_) std::rethrow_exception(failure_);
    return writing(file_->name())(std::forward<Outcome>(outcome));
  }
  /// Drops later writes, so that a writer's destructor cannot put a valid end on a failed output.
  void abandon() noexcept { abandoned_ = true; }

  // NOLINTBEGIN(readability-identifier-naming): Arrow's names
  arrow::Status Write(const void* data, int64_t size) override;
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<int64_t> Tell() const override { return static_cast<int64_t>(file_->size()); }
  // NOLINTEND(readability-identifier-naming)

 private:
  OutputFile* file_;
  std::exception_ptr failure_;
  bool abandoned_ = false;
};

}  // namespace pinpoly::table
