#include "support/text_pool.hpp"

#include <utility>

namespace pinpoly {

void TextPool::grow() {
  for (const Slot old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
    if (old.end == 0) continue;
    size_t at = old.hash;
    while (slots_[at & (slots_.size() - 1)].end != 0) ++at;
    slots_[at & (slots_.size() - 1)] = old;
  }
}

uint32_t TextPool::number(std::string_view text) {
  if (4 * size() >= 3 * slots_.size()) grow();
  const auto hash = static_cast<uint32_t>(std::hash<std::string_view>()(text));
  for (size_t at = hash;; ++at) {
    Slot& slot = slots_[at & (slots_.size() - 1)];
    if (slot.end == 0) {
      starts_.push_back(letters_.append(text).size());
      slot = {hash, static_cast<uint32_t>(size())};
    }
    if (slot.hash == hash && (*this)[slot.end - 1] == text) return slot.end - 1;
  }
}

}  // namespace pinpoly
