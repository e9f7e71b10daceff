#pragma once

#include <cstddef>
#include <memory>

namespace pinpoly {

/// Asks the kernel to back the range with huge pages, as far as whole ones fit into it.
void advise_huge_pages(void* data, size_t bytes) noexcept;
/// Has all threads fault the pages in, before one thread fills or pins them. It writes a zero into
/// each page, so the range must hold nothing yet.
void populate_pages(void* data, size_t bytes);

/// Owns page-aligned address space that reads as zeros. A page costs memory only once it is
/// touched. Large reservations ask for huge pages, which save random look-ups a TLB miss.
class Pages {
 public:
  Pages() = default;
  /// Throws std::bad_alloc.
  explicit Pages(size_t bytes);

  template <class T>
  T* as() const noexcept {
    return static_cast<T*>(data_.get());
  }
  size_t size() const noexcept { return data_ ? data_.get_deleter().size : 0; }

 private:
  struct Unmap {
    size_t size;
    void operator()(void* data) const noexcept;
  };
  std::unique_ptr<void, Unmap> data_;
};

}  // namespace pinpoly
