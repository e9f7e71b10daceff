pinpoly_room(support PUBLIC fmt::fmt)
pinpoly_room(geometry)
pinpoly_room(index ROOMS geometry support PRIVATE TBB::tbb)
pinpoly_room(stats ROOMS index PRIVATE TBB::tbb)
pinpoly_room(recode ROOMS io/laz stats)
pinpoly_room(terrain ROOMS geometry support PRIVATE TBB::tbb)
target_compile_options(pinpoly_terrain PRIVATE -fno-trapping-math -fno-math-errno)
pinpoly_room(engine ROOMS recode terrain PRIVATE TBB::tbb hwy::hwy)

pinpoly_room(picture ROOMS geometry support PRIVATE PNG::PNG utf8proc::utf8proc)

pinpoly_room(io/file ROOMS support PRIVATE ZLIB::ZLIB zstd::libzstd)
pinpoly_room(io/points ROOMS geometry io/file PRIVATE FastFloat::fast_float utf8proc::utf8proc)
pinpoly_room(io/crs ROOMS geometry support PRIVATE GDAL::GDAL PROJ::proj TBB::tbb)
pinpoly_room(io/remote ROOMS io/crs io/file PRIVATE GDAL::GDAL)
pinpoly_room(io/raster ROOMS io/crs io/file PRIVATE GDAL::GDAL)
pinpoly_room(io/polygons ROOMS io/crs io/points
             PRIVATE GDAL::GDAL GEOS::geos_c PROJ::proj TBB::tbb)
pinpoly_room(io/csv ROOMS io/points PRIVATE hwy::hwy Iconv::Iconv utf8proc::utf8proc)
pinpoly_room(io/laz ROOMS geometry support PRIVATE laszip)
pinpoly_room(io/las ROOMS io/crs io/laz io/points PRIVATE TBB::tbb)

pinpoly_room(io/table ROOMS io/crs io/points PUBLIC Arrow::arrow_shared
             PRIVATE nlohmann_json::nlohmann_json)
pinpoly_room(io/parquet ROOMS io/table PUBLIC Parquet::parquet_shared
             PRIVATE nlohmann_json::nlohmann_json)
pinpoly_room(io/ipc ROOMS io/table)
pinpoly_room(io/ogr ROOMS io/table PRIVATE GDAL::GDAL)
pinpoly_room(io/convert ROOMS io/csv io/las io/table PRIVATE GDAL::GDAL nlohmann_json::nlohmann_json)

pinpoly_room(jobs ROOMS engine io/convert io/ipc io/ogr io/parquet io/polygons io/raster picture
             PRIVATE TBB::tbb nlohmann_json::nlohmann_json utf8proc::utf8proc)
