#pragma once

#include <memory>
#include <vector>

#include "backend/reduction.hpp"

namespace pinpoly {

/// Spreads the slots over several backends, round robin. Each backend has a ring of the same shape.
template <class Kind>
class SeveralDevices : public Kind {
 public:
  explicit SeveralDevices(std::vector<std::unique_ptr<Kind>> parts) : parts_(std::move(parts)) {}

  Slot slot(size_t slot) const noexcept final { return part(slot).slot(own(slot)); }
  size_t lag() const noexcept final { return parts_.size() * parts_.front()->lag(); }
  void start(const Work& work) final { part(work.slot).start(own(work)); }
  void finish(const Work& work) final { part(work.slot).finish(own(work)); }

 protected:
  const std::vector<std::unique_ptr<Kind>>& parts() const noexcept { return parts_; }
  Kind& part(size_t slot) const noexcept { return *parts_[slot % parts_.size()]; }
  size_t own(size_t slot) const noexcept { return slot / parts_.size(); }

 private:
  Work own(Work work) const noexcept {
    work.slot = own(work.slot);
    return work;
  }

  std::vector<std::unique_ptr<Kind>> parts_;
};

class SeveralReducers final : public SeveralDevices<ReducingBackend> {
 public:
  using SeveralDevices::SeveralDevices;

  std::optional<size_t> matched(size_t slot) const noexcept override {
    return part(slot).matched(own(slot));
  }
  void drain() override {
    for (const auto& one : parts()) one->drain();
  }
};

}  // namespace pinpoly
