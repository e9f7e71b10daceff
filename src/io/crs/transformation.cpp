#include "io/crs/transformation.hpp"

#include <oneapi/tbb/enumerable_thread_specific.h>
#include <proj.h>
#include <proj_experimental.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <new>

#include "support/error.hpp"

namespace pinpoly {
namespace {

template <auto Destroy>
struct Call {
  template <class T>
  void operator()(T* object) const noexcept {
    Destroy(object);
  }
};
using Context = std::unique_ptr<PJ_CONTEXT, Call<proj_context_destroy>>;
using Object = std::unique_ptr<PJ, Call<proj_destroy>>;

Context offline_context() {
  Context context(proj_context_create());
  if (!context) throw std::bad_alloc();
  proj_context_set_enable_network(context.get(), 0);
  proj_log_level(context.get(), PJ_LOG_NONE);
  return context;
}

/// The operation between two systems, with X before Y on both sides. Null if there is none.
Object operation(PJ_CONTEXT* context, const PJ* from, const PJ* to) {
  const Object any_order(proj_create_crs_to_crs_from_pj(context, from, to, nullptr, nullptr));
  return Object(any_order ? proj_normalize_for_visualization(context, any_order.get()) : nullptr);
}

Point apply(PJ* operation, PJ_DIRECTION direction, Point p) {
  const PJ_COORD result = proj_trans(operation, direction, proj_coord(p.x, p.y, 0, HUGE_VAL));
  return {result.xy.x, result.xy.y};
}

}  // namespace

struct Transformation::State {
  struct Copy {
    Context context;
    Object operation;
  };

  std::mutex mutex;  ///< Guards `context`, `from`, `to` and `original`.
  Context context = offline_context();
  Object from;
  Object to;
  Object original;
  tbb::enumerable_thread_specific<Copy> copies;

  PJ* own() {
    Copy& copy = copies.local();
    if (!copy.operation) {
      copy.context = offline_context();
      const std::scoped_lock lock(mutex);
      copy.operation.reset(proj_clone(copy.context.get(), original.get()));
      if (!copy.operation) throw Error("cannot copy a coordinate transformation");
    }
    return copy.operation.get();
  }
};

Transformation::Transformation(const Crs& from, const Crs& to) : state_(std::make_unique<State>()) {
  State& s = *state_;
  s.from.reset(proj_create(s.context.get(), from.horizontal_wkt().c_str()));
  s.to.reset(proj_create(s.context.get(), to.horizontal_wkt().c_str()));
  if (s.from && s.to) s.original = operation(s.context.get(), s.from.get(), s.to.get());
  if (!s.original) {
    throw Error(
        "no transformation leads from {} to {}\n  Correct one with --points-crs or --polygons-crs.",
        from.description(), to.description());
  }
}

Transformation::~Transformation() = default;

Point Transformation::forward(Point p) const { return apply(state_->own(), PJ_FWD, p); }

Point Transformation::inverse(Point p) const { return apply(state_->own(), PJ_INV, p); }

std::vector<std::string> Transformation::missing_grids(const Box& area) const {
  State& s = *state_;
  const std::scoped_lock lock(s.mutex);
  PJ_CONTEXT* context = s.context.get();
  const std::unique_ptr<PJ_OPERATION_FACTORY_CONTEXT, Call<proj_operation_factory_context_destroy>>
      search(proj_create_operation_factory_context(context, nullptr));
  const Object globe(proj_crs_get_geodetic_crs(context, s.to.get()));
  const Object to_globe = globe ? operation(context, s.to.get(), globe.get()) : nullptr;
  if (!search || !to_globe) return {};

  // The middle of the area decides: a whole box would draw in the neighbouring countries' grids.
  const Point middle = apply(to_globe.get(), PJ_FWD, area.at(0.5, 0.5));
  if (!(std::abs(middle.x) < 179.99 && std::abs(middle.y) < 89.99)) return {};
  proj_operation_factory_context_set_area_of_interest(context, search.get(), middle.x - 0.001,
                                                      middle.y - 0.001, middle.x + 0.001,
                                                      middle.y + 0.001);
  proj_operation_factory_context_set_spatial_criterion(context, search.get(),
                                                       PROJ_SPATIAL_CRITERION_PARTIAL_INTERSECTION);
  proj_operation_factory_context_set_grid_availability_use(context, search.get(),
                                                           PROJ_GRID_AVAILABILITY_IGNORED);
  const std::unique_ptr<PJ_OBJ_LIST, Call<proj_list_destroy>> found(
      proj_create_operations(context, s.from.get(), s.to.get(), search.get()));
  if (!found) return {};

  // The list starts with the widest operations, not the most accurate.
  std::vector<std::string> missing;
  double best = Box::kFar;
  for (int i = 0; i < proj_list_get_count(found.get()); ++i) {
    const Object candidate(proj_list_get(context, found.get(), i));
    const double accuracy = proj_coordoperation_get_accuracy(context, candidate.get());
    if (accuracy < 0 || accuracy > best) continue;
    std::vector<std::string> lacks;
    for (int g = 0; g < proj_coordoperation_get_grid_used_count(context, candidate.get()); ++g) {
      const char* name = nullptr;
      int installed = 0;
      proj_coordoperation_get_grid_used(context, candidate.get(), g, &name, nullptr, nullptr,
                                        nullptr, nullptr, nullptr, &installed);
      if (installed == 0 && name != nullptr) lacks.emplace_back(name);
    }
    if (accuracy < best || lacks.empty()) missing = std::move(lacks);
    best = accuracy;
  }
  return missing;
}

}  // namespace pinpoly
