#include "support/pages.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "support/threads.hpp"

namespace pinpoly {
namespace {

constexpr size_t kPage = 4096;
constexpr size_t kHugePage = size_t{2} << 20;

}  // namespace

void advise_huge_pages(void* data, size_t bytes) noexcept {
  // A hint: failure is harmless.
  if (std::align(kHugePage, kHugePage, data, bytes) != nullptr)
    madvise(data, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

void populate_pages(void* data, size_t bytes) {
  parallel_ranges((bytes + kPage - 1) / kPage, kHugePage / kPage, [&](size_t first, size_t end) {
    for (size_t page = first; page < end; ++page) static_cast<char*>(data)[page * kPage] = 0;
  });
}

Pages::Pages(size_t bytes) {
  size_t size = std::max<size_t>(bytes, 1);
  // The kernel aligns a mapping to huge pages only if its length is a multiple of them.
  if (size >= kHugePage) size = (size + kHugePage - 1) / kHugePage * kHugePage;
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  data_ = {data, Unmap{size}};
  advise_huge_pages(data, size);
}

void Pages::Unmap::operator()(void* data) const noexcept { munmap(data, size); }

}  // namespace pinpoly
