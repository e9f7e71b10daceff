pinpoly_room(support PUBLIC fmt::fmt)
pinpoly_room(geometry)
pinpoly_room(index ROOMS geometry support PRIVATE TBB::tbb)
pinpoly_room(engine ROOMS index PRIVATE TBB::tbb hwy::hwy)

pinpoly_room(io/file ROOMS support PRIVATE ZLIB::ZLIB)
pinpoly_room(io/points ROOMS geometry support)
pinpoly_room(io/crs ROOMS geometry support PRIVATE GDAL::GDAL PROJ::proj TBB::tbb)
pinpoly_room(io/polygons ROOMS io/crs io/points PRIVATE GDAL::GDAL GEOS::geos_c TBB::tbb)
pinpoly_room(io/csv ROOMS io/file io/points PRIVATE FastFloat::fast_float)
pinpoly_room(io/laz ROOMS geometry support PRIVATE laszip)
pinpoly_room(io/las ROOMS io/crs io/file io/laz io/points)

pinpoly_room(jobs ROOMS engine io/csv io/las io/polygons
             PRIVATE TBB::tbb nlohmann_json::nlohmann_json)
