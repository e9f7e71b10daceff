pinpoly_module(support PUBLIC fmt::fmt)
pinpoly_module(geometry)
pinpoly_module(index USES geometry support PRIVATE TBB::tbb hwy::hwy)
pinpoly_module(stats USES index PRIVATE TBB::tbb)
pinpoly_module(terrain USES geometry io/file PRIVATE TBB::tbb)
target_compile_options(pinpoly_terrain PRIVATE -fno-trapping-math -fno-math-errno)
pinpoly_module(backend USES stats terrain)
pinpoly_module(gpu_laz USES backend io/laz)

pinpoly_module(picture USES geometry support PRIVATE PNG::PNG utf8proc::utf8proc)

pinpoly_module(io/file USES support PRIVATE ZLIB::ZLIB zstd::libzstd)
pinpoly_module(io/points USES geometry io/file PRIVATE FastFloat::fast_float utf8proc::utf8proc)
pinpoly_module(io/crs USES geometry support PRIVATE GDAL::GDAL PROJ::proj TBB::tbb)
pinpoly_module(io/remote USES io/crs io/file PRIVATE GDAL::GDAL)
pinpoly_module(io/raster USES io/crs io/file PRIVATE GDAL::GDAL)
pinpoly_module(io/polygons USES io/crs io/points
             PRIVATE GDAL::GDAL GEOS::geos_c PROJ::proj TBB::tbb)
pinpoly_module(io/csv USES io/points PRIVATE hwy::hwy Iconv::Iconv utf8proc::utf8proc)
pinpoly_module(io/laz USES geometry support PRIVATE laszip)
pinpoly_module(io/las USES io/crs io/laz io/points PRIVATE TBB::tbb)

pinpoly_module(io/table USES io/crs io/points PUBLIC Arrow::arrow_shared
             PRIVATE nlohmann_json::nlohmann_json)
pinpoly_module(io/parquet USES io/table PUBLIC Parquet::parquet_shared
             PRIVATE nlohmann_json::nlohmann_json)
pinpoly_module(io/ipc USES io/table)
pinpoly_module(io/ogr USES io/table PRIVATE GDAL::GDAL)
pinpoly_module(io/convert USES io/csv io/las io/table PRIVATE GDAL::GDAL nlohmann_json::nlohmann_json)

pinpoly_module(jobs USES gpu_laz io/convert io/ipc io/ogr io/parquet io/polygons io/raster picture
             PRIVATE TBB::tbb nlohmann_json::nlohmann_json utf8proc::utf8proc)
pinpoly_module(diagnostics USES jobs PRIVATE TBB::tbb nlohmann_json::nlohmann_json)
