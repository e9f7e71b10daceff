#include "io/formats/output.hpp"

#include "common/scratch_folder.hpp"
#include "io/formats/input.hpp"

namespace pinpoly::test {
namespace {

class OutputTest : public InScratchFolder {
 public:
  OutputTest() {
    write_file("in.csv", "x,y\n1,2\n3,4\n");
    std::filesystem::create_directory("out");
  }

  /// An output whose writer has had both rows. Nothing but the output keeps its source alive.
  std::unique_ptr<Output> written(const std::string& path, bool overwrite = false) {
    auto output =
        std::make_unique<Output>(choose_format(path, ""), inputs, overwrite, false, warnings);
    const ReadOptions read;
    const OpenSource from = Input("in.csv").open({&read, &warnings, &output->choice});
    const Column ids{"id", Column::Integers{7}, {false}};
    PointSink& writer = output->start(from, std::make_shared<WriteOptions>(std::vector{ids}));
    from.source->plan({10});
    const auto chunk = from.source->make_chunk();
    std::array<Point, 10> points{};
    EXPECT_TRUE(from.source->claim(*chunk));
    from.source->decode(*chunk, points.data());
    writer.encode(*chunk, {std::array{0, -1}});
    writer.place(*chunk);
    writer.write(*chunk);
    return output;
  }

  ProtectedFiles inputs;
  Warnings warnings;
};

constexpr std::array kOutputNames{"a.csv", "a.csv.gz", "a.parquet", "a.arrow", "a.gpkg", "a.shp"};

TEST_F(OutputTest, AppearsOnlyWhenItIsPublished) {
  const auto output = written("out/a.csv");
  output->finish();
  EXPECT_FALSE(std::filesystem::exists("out/a.csv"));
  output->files.publish();
  EXPECT_EQ(files_in("out"),
            (std::map<std::string, std::string>{{"a.csv", "x,y,id\n1,2,7\n3,4,\n"}}));
}

TEST_F(OutputTest, LeavesTheEarlierFileIfItIsDestroyedBeforeThat) {
  for (const std::string name : kOutputNames) write_file("out/" + name, "earlier");
  const auto before = files_in("out");
  for (const std::string name : kOutputNames) {
    written("out/" + name, true);
    written("out/" + name, true)->finish();
    EXPECT_EQ(files_in("out"), before) << name;
  }
}

TEST_F(OutputTest, RefusesAnInputAndAFileThatAppearsMeanwhile) {
  inputs.add({"in.csv"});
  EXPECT_THROW(written("in.csv", true), Error);
  const auto output = written("out/a.csv");
  output->finish();
  write_file("out/a.csv", "another program's");
  EXPECT_THROW(output->files.publish(), Error);
  EXPECT_EQ(read_file("out/a.csv"), "another program's");
}

}  // namespace
}  // namespace pinpoly::test
