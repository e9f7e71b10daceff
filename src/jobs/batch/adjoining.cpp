#include "jobs/batch/adjoining.hpp"

#include <oneapi/tbb/parallel_for.h>

#include "io/las/las_source.hpp"
#include "jobs/formats.hpp"
#include "jobs/grids/ground_model.hpp"

namespace pinpoly {

void find_adjoining(std::span<FileResult> files, const Plan& plan) {
  std::vector<SourceInfo> sources(files.size());
  tbb::parallel_for(size_t{0}, files.size(), [&](size_t i) {
    try {
      Warnings repeated;
      sources[i] = las::LasSource(Input::open(files[i].input).name, repeated).info();
    } catch (const Error&) {
      sources[i] = {};  // Its own turn will say why.
    }
  });

  struct Footprint {
    size_t file;
    grids::Window own;
    grids::Window reach;
  };
  struct Group {
    grids::Frame frame;
    std::vector<Footprint> files;
  };
  const double resolution = plan.grid.cloth().resolution;
  std::map<std::string, size_t> by_crs;
  std::vector<Group> groups;
  for (size_t i = 0; i < files.size(); ++i) {
    const std::string& text = plan.points_crs.empty() ? sources[i].crs : plan.points_crs;
    if (!by_crs.contains(text)) {
      const auto same = std::ranges::find_if(
          by_crs, [&](const auto& entry) { return same_crs(entry.first, text); });
      const size_t group = by_crs[text] = same != by_crs.end() ? same->second : groups.size();
      if (group == groups.size())
        groups.push_back(
            {{text.empty() ? std::nullopt : std::optional(Crs::parse(text, files[i].input)),
              resolution}});
    }
    Group& group = groups[by_crs[text]];
    const Box box = sources[i].claimed_bounds.value_or(Box{});
    group.files.push_back(
        {i, group.frame.cells(box), grids::GroundModel::reach_of(box, group.frame, resolution)});
  }
  for (const Group& group : groups) {
    tbb::parallel_for(size_t{0}, group.files.size(), [&](size_t i) {
      const Footprint& one = group.files[i];
      for (const Footprint& other : group.files) {
        if (other.file != one.file && !other.own.within(one.reach).empty())
          files[one.file].neighbours.push_back(files[other.file].input);
      }
    });
  }
}

}  // namespace pinpoly
