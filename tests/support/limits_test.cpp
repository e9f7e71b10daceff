#include "support/limits.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "io/file/hidden_names.hpp"
#include "io/las/metadata_writer.hpp"

namespace pinpoly::test {
namespace {

Limits limits_of(std::initializer_list<std::pair<std::string, const char*>> files) {
  const HiddenName root(std::filesystem::temp_directory_path());
  for (const auto& [path, text] : files) {
    std::filesystem::create_directories(std::filesystem::path(root.path() + path).parent_path());
    std::ofstream(root.path() + path) << text << '\n';
  }
  return Limits::read(root.path());
}

TEST(Limits, TakeTheTightestAncestorInVersionTwo) {
  const Limits limits = limits_of({{"/proc/self/cgroup", "0::/job/step"},
                                   {"/sys/fs/cgroup/job/cpu.max", "250000 100000"},
                                   {"/sys/fs/cgroup/job/memory.max", "9000"},
                                   {"/sys/fs/cgroup/job/step/cpu.max", "max 100000"},
                                   {"/sys/fs/cgroup/job/step/memory.max", "4000"}});
  EXPECT_EQ(limits.cores, 3);
  EXPECT_EQ(limits.memory, 4000);
}

TEST(Limits, ReadVersionOneWhereAContainerHidesThePath) {
  const Limits limits =
      limits_of({{"/proc/self/cgroup", "4:memory:/docker/a\n3:cpu,cpuacct:/docker/a"},
                 {"/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000"},
                 {"/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"},
                 {"/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712"}});
  EXPECT_EQ(limits.cores, 1);
  EXPECT_EQ(limits.memory, std::nullopt);
}

TEST(Limits, OfLasCountsPast2To32) {
  las::Summary summary{{.points = (uint64_t{1} << 32) + 5}};
  summary.returns[1] = summary.points;
  las::Header header{Bytes(375, 1)};
  header.set(las::field::kMinorVersion, 2);
  EXPECT_FALSE(summary.describe(header, laz::kPointFormats[1]));
  header.set(las::field::kMinorVersion, 4);
  ASSERT_TRUE(summary.describe(header, laz::kPointFormats[1]));
  EXPECT_EQ(header.get(las::field::kLegacyCount), 0);
  EXPECT_EQ(header.get(las::field::kLegacyCountByReturn), 0);
  EXPECT_EQ(header.get(las::field::kCount), summary.points);
  EXPECT_EQ(header.get(las::field::kCountByReturn), summary.points);
}

}  // namespace
}  // namespace pinpoly::test
