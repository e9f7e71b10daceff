// `place` gathers the rows into row groups, in order. `write` encodes the groups that are full, on
// any number of threads, and the thread that finishes the oldest group appends all that are ready.
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <deque>
#include <mutex>

#include "io/parquet/group_encoder.hpp"
#include "io/parquet/group_joiner.hpp"
#include "io/parquet/parquet_sink.hpp"

namespace pinpoly::parquet {
namespace {

/// A row group is held in memory until it is whole, so one also ends after every so many bytes.
constexpr int64_t kGroupBytes = 128 << 20;
constexpr int64_t kGroupBytesOfWideRows = 16 << 20;

int64_t bytes_in(const arrow::RecordBatch& batch) {
  return arrow::util::ReferencedBufferSize(batch).ValueOr(arrow::util::TotalBufferSize(batch));
}

struct RowGroup {
  std::vector<table::Batch> batches;
  int64_t rows = 0;
  int64_t bytes = 0;
  std::shared_ptr<arrow::Buffer> encoded;
};

/// The row groups that are full, and not yet in the file. Thread-safe.
class GroupQueue {
 public:
  GroupQueue(OutputFile& out, std::atomic<int64_t>& spare_memory)
      : joiner_(out), spare_memory_(&spare_memory) {}
  GroupQueue(const GroupQueue&) = delete;
  GroupQueue& operator=(const GroupQueue&) = delete;
  ~GroupQueue() {
    for (const RowGroup& group : groups_) *spare_memory_ += group.bytes;
  }

  /// Returns false if the job's groups now exceed its spare memory.
  bool push(RowGroup group) {
    const std::scoped_lock lock(mutex_);
    ++untaken_;
    return (*spare_memory_ -= groups_.emplace_back(std::move(group)).bytes) >= 0;
  }

  /// Encodes the groups that no other thread has taken.
  void encode(const GroupEncoder& encoder) {
    std::unique_lock lock(mutex_);
    while (untaken_ > 0) {
      RowGroup& group = groups_[groups_.size() - untaken_--];
      lock.unlock();
      auto encoded = encoder.encode(std::move(group.batches));
      lock.lock();
      group.encoded = std::move(encoded);
      append_ready(lock);
    }
  }

  void finish() { joiner_.finish(); }

 private:
  /// A group leaves the queue only once it is in the file, so one thread appends at a time.
  void append_ready(std::unique_lock<std::mutex>& lock) {
    while (!groups_.empty() && groups_.front().encoded) {
      const auto part = std::exchange(groups_.front().encoded, nullptr);
      lock.unlock();
      joiner_.add(MemoryInput(part->span_as<uint8_t>()));
      lock.lock();
      *spare_memory_ += groups_.front().bytes;
      groups_.pop_front();
    }
  }

  GroupJoiner joiner_;
  std::atomic<int64_t>* spare_memory_;
  std::mutex mutex_;  ///< Guards the rest.
  std::deque<RowGroup> groups_;
  size_t untaken_ = 0;  ///< The last so many groups.
};

class EncodingSink final : public table::TableSink {
 public:
  EncodingSink(const table::Rows& rows, const WriteRequest& request)
      : TableSink(rows),
        encoder_(schema(), geometry_column(), rows.table->description(),
                 table::writing(request.file->name())),
        most_bytes_(table::batch_rows(rows.table->description().row_bytes) < table::kBatchRows
                        ? kGroupBytesOfWideRows
                        : kGroupBytes),
        full_(*request.file, request.options.spare_memory) {
    write_as(encoder_.schema());
  }

  void place(Chunk& chunk) override {
    table::Batch rest = encoded(chunk);
    if (rest->num_rows() == 0) return;
    if (bytes_ > most_bytes_) {
      if (open_.rows > 0) end_group();
      bytes_ = 0;
    }
    bytes_ += bytes_in(*rest);
    while (rest->num_rows() > 0) {
      const table::Batch part = open_.batches.emplace_back(rest->Slice(0, kGroupRows - open_.rows));
      rest = rest->Slice(part->num_rows());
      open_.rows += part->num_rows();
      open_.bytes += bytes_in(*part);
      if (open_.rows == kGroupRows) end_group();
    }
  }

  void write(Chunk& /*chunk*/) const override { full_.encode(encoder_); }

  void finish() override {
    if (open_.rows > 0 || !has_group_) end_group();
    full_.encode(encoder_);
    full_.finish();
  }

 private:
  void end_group() {
    has_group_ = true;
    // Encoding here holds up the chunks that follow, so the queue stops growing.
    if (!full_.push(std::exchange(open_, {}))) full_.encode(encoder_);
  }

  GroupEncoder encoder_;
  int64_t most_bytes_;
  int64_t bytes_ = 0;  ///< Since `most_bytes_` last ended a group.
  RowGroup open_;
  bool has_group_ = false;
  mutable GroupQueue full_;
};

}  // namespace

std::unique_ptr<PointSink> make_sink(const table::Rows& rows, const WriteRequest& request) {
  return std::make_unique<EncodingSink>(rows, request);
}

}  // namespace pinpoly::parquet
