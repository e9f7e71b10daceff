#include "cuda/transfer.hpp"

#include "cuda/kernels.hpp"

namespace pinpoly::cuda {
namespace {

/// Enough loads in flight to fill the bus, on few enough multiprocessors to leave most free.
constexpr int kUpBlocks = 16;
/// An upload's read requests queue behind a download's writes, so a fast download stalls an upload.
/// Two blocks spread the download over the next upload, which moves at least twice the bytes.
constexpr int kDownBlocks = 2;
/// When copy engines do the copies: several waves of blocks, so that the partial last one is short.
constexpr int kBlocksPerMultiprocessor = 96;
/// Beside copy kernels: a full grid would block them until its last wave, and leave the bus idle.
constexpr int kSharingBlocksPerMultiprocessor = 6;
/// On mapped memory the bus is the limit, and a small grid lets the next stream's kernel start.
constexpr int kMappedBlocksPerMultiprocessor = 2;

}  // namespace

void copy(Transfer transfer, const Stream& stream, void* to, const void* from, size_t bytes,
          cudaMemcpyKind direction) {
  if (transfer == Transfer::memcpy) return stream.copy(to, from, bytes, direction);
  const int blocks = direction == cudaMemcpyHostToDevice ? kUpBlocks : kDownBlocks;
  check(launch_copy({stream.get(), blocks}, to, from, bytes), "launch a copy kernel");
}

int locate_blocks(Transfer transfer, int multiprocessors) {
  if (transfer == Transfer::memcpy) return multiprocessors * kBlocksPerMultiprocessor;
  return multiprocessors * (transfer == Transfer::mapped ? kMappedBlocksPerMultiprocessor
                                                         : kSharingBlocksPerMultiprocessor);
}

}  // namespace pinpoly::cuda
