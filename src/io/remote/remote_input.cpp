#include "io/remote/remote_input.hpp"

#include <cpl_conv.h>
#include <cpl_vsi_virtual.h>

#include "io/remote/request.hpp"
#include "support/error.hpp"

namespace pinpoly::remote {
namespace {

constexpr uint64_t kMostAhead = 12;
constexpr size_t kMostHeld = 32;

}  // namespace

void RemoteInput::fetch(uint64_t offset, std::span<uint8_t> into) const {
  const std::string path = virtual_path(url_);
  const Reply reply = request(url_, "read it", [&] {
    const VSIVirtualHandleUniquePtr file(VSIFOpenExL(path.c_str(), "rb", TRUE));
    if (!file || file->Seek(0, SEEK_END) != 0) return false;
    if (file->Tell() != size_) throw Error("{}: it changed while it was being read", url_);
    return file->PRead(into.data(), into.size(), offset) == into.size();
  });
  if (reply == Reply::not_found) throw Error("{}: it was removed while it was being read", url_);
}

std::shared_future<Bytes> RemoteInput::block(Blocks& blocks, uint64_t number,
                                             uint64_t ahead) const {
  std::vector<std::shared_future<Bytes>> dropped;  // Waits for its fetches after the unlock.
  const std::scoped_lock lock(mutex_);
  for (uint64_t n = number; n <= number + ahead && n * blocks.size < size_; ++n) {
    if (blocks.held.contains(n)) continue;
    const uint64_t start = n * blocks.size;
    blocks.held[n] = std::async(n == number ? std::launch::deferred : std::launch::async,
                                [this, start, count = std::min(blocks.size, size_ - start)] {
                                  Bytes bytes(count);
                                  fetch(start, bytes);
                                  return bytes;
                                });
  }
  const std::shared_future<Bytes> wanted = blocks.held.at(number);
  while (blocks.held.size() > kMostHeld) {
    const auto oldest =
        blocks.held.begin()->first < number ? blocks.held.begin() : std::prev(blocks.held.end());
    dropped.push_back(blocks.held.extract(oldest).mapped());
  }
  return wanted;
}

void RemoteInput::read_within(uint64_t offset, std::span<uint8_t> into) const {
  Blocks& blocks = scanning_ ? large_ : small_;
  if (!scanning_ && into.size() > blocks.size / 8) return fetch(offset, into);
  while (!into.empty()) {
    const uint64_t number = offset / blocks.size;
    // Read-ahead grows with the position, so reading only a header fetches only one block.
    const auto future = block(blocks, number, scanning_ ? std::min(2 * number, kMostAhead) : 0);
    const ByteView rest = ByteView(future.get()).subspan(offset % blocks.size);
    const size_t count = std::min(rest.size(), into.size());
    std::ranges::copy(rest.first(count), into.begin());
    into = into.subspan(count);
    offset += count;
  }
}

}  // namespace pinpoly::remote
