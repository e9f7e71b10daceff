#pragma once

#include <atomic>
#include <future>
#include <map>
#include <mutex>

#include "io/file/input_file.hpp"

namespace pinpoly::remote {

/// Reads an object by ranges, on as many connections as there are readers.
///
/// A request costs a round trip, so small reads are served from small blocks. In a scan, large
/// blocks are fetched in parallel, ahead of the readers.
class RemoteInput final : public RandomInput {
 public:
  RemoteInput(std::string url, uint64_t size) : url_(std::move(url)), size_(size) {}

  const std::string& name() const noexcept override { return url_; }
  uint64_t size() const noexcept override { return size_; }
  void expect_scan() const noexcept override { scanning_ = true; }

 private:
  struct Blocks {
    uint64_t size;
    std::map<uint64_t, std::shared_future<Bytes>> held;
  };

  void read_within(uint64_t offset, std::span<uint8_t> into) const override;
  void fetch(uint64_t offset, std::span<uint8_t> into) const;
  std::shared_future<Bytes> block(Blocks& blocks, uint64_t number, uint64_t ahead) const;

  std::string url_;
  uint64_t size_;
  mutable std::atomic<bool> scanning_{false};
  mutable std::mutex mutex_;
  // The blocks are destroyed first, which waits for fetches that still use the members above.
  mutable Blocks small_{32 << 10};
  mutable Blocks large_{2 << 20};
};

}  // namespace pinpoly::remote
