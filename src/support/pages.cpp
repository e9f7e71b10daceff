#include "support/pages.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <utility>

namespace pinpoly {

Pages::Pages(size_t bytes) : size_(std::max<size_t>(bytes, 1)) {
  constexpr size_t kHugePage = size_t{2} << 20;
  // The kernel aligns a mapping to huge pages only if its length is a multiple of them.
  if (size_ >= kHugePage) size_ = (size_ + kHugePage - 1) / kHugePage * kHugePage;
  data_ = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
               -1, 0);
  if (data_ == MAP_FAILED) throw std::bad_alloc();
  if (size_ >= kHugePage) madvise(data_, size_, MADV_HUGEPAGE);  // A hint: failure is harmless.
}

Pages::Pages(Pages&& other) noexcept
    : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}

Pages& Pages::operator=(Pages&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  return *this;
}

Pages::~Pages() {
  if (data_ != nullptr) munmap(data_, size_);
}

}  // namespace pinpoly
