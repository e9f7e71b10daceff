pinpoly_module(support PUBLIC fmt::fmt PRIVATE TBB::tbb)
set_source_files_properties(support/threads.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread
                                                           SKIP_UNITY_BUILD_INCLUSION ON)
pinpoly_module(geometry)
pinpoly_module(index USES geometry support PRIVATE TBB::tbb hwy::hwy)
pinpoly_module(stats USES index io/points PRIVATE TBB::tbb hwy::hwy_contrib)
pinpoly_module(picture USES geometry support PRIVATE PNG::PNG utf8proc::utf8proc)

pinpoly_module(io/file USES support PRIVATE Arrow::arrow_shared ZLIB::ZLIB zstd::libzstd)
pinpoly_module(io/points USES geometry io/file
               PRIVATE Arrow::arrow_shared FastFloat::fast_float utf8proc::utf8proc)
pinpoly_module(io/crs USES io/points PRIVATE GDAL::GDAL PROJ::proj TBB::tbb)
pinpoly_module(io/gdal USES io/crs io/points PRIVATE GDAL::GDAL nlohmann_json::nlohmann_json)
pinpoly_module(io/remote USES io/crs io/file PRIVATE GDAL::GDAL CURL::libcurl ${CMAKE_DL_LIBS})
pinpoly_module(io/raster USES io/gdal PRIVATE GDAL::GDAL)
pinpoly_module(io/polygons USES io/gdal
               PRIVATE GDAL::GDAL GEOS::geos_c PROJ::proj)
pinpoly_module(io/laz USES geometry support PRIVATE laszip)
# The coder's state is scalar, and packing it into vectors costs more than it saves.
target_compile_options(pinpoly_io_laz PRIVATE -fno-tree-slp-vectorize)
pinpoly_module(octree USES io/file io/laz PRIVATE hwy::hwy_contrib)
pinpoly_module(io/table USES io/crs io/points PUBLIC Arrow::arrow_shared
               PRIVATE nlohmann_json::nlohmann_json)
pinpoly_module(expr USES io/points)

# A format is a module io/<name> that defines `pinpoly::<name>::kFormat`. In a folder of mixed
# files, the earlier format is preferred.
macro(pinpoly_format name)
  pinpoly_module(io/${name} ${ARGN})
  list(APPEND format_modules io/${name})
  string(APPEND format_declarations "namespace pinpoly::${name} { extern const Format kFormat; }\n")
  string(APPEND format_addresses "&${name}::kFormat, ")
endmacro()
pinpoly_format(las USES io/csv octree)
pinpoly_format(csv USES io/table PRIVATE GDAL::GDAL hwy::hwy Iconv::Iconv
                                         nlohmann_json::nlohmann_json utf8proc::utf8proc)
pinpoly_format(parquet USES io/table PUBLIC Parquet::parquet_shared
               PRIVATE nlohmann_json::nlohmann_json)
pinpoly_format(ipc USES io/table)
pinpoly_format(ogr USES io/polygons io/table PRIVATE GDAL::GDAL)

# The formats are private to the registry, so the modules above it cannot test for one.
list(TRANSFORM format_modules REPLACE "io/" "pinpoly_io_")
pinpoly_module(io/formats USES io/raster io/table PRIVATE ${format_modules})
file(CONFIGURE OUTPUT formats/format_list.hpp
     CONTENT "${format_declarations}#define PINPOLY_FORMATS ${format_addresses}\n")
target_include_directories(pinpoly_io_formats SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/formats")

pinpoly_module(terrain USES io/raster)
target_compile_options(pinpoly_terrain PRIVATE -fno-trapping-math -fno-math-errno)
pinpoly_module(match USES index io/polygons)
pinpoly_module(arrays USES match)
pinpoly_module(query USES expr match terrain)
pinpoly_module(backend USES stats terrain)
pinpoly_module(gpu_laz USES backend io/las query)
pinpoly_module(pipeline USES backend io/formats octree query PRIVATE pinpoly_gpu_laz)
pinpoly_module(batch USES pipeline PRIVATE nlohmann_json::nlohmann_json)
pinpoly_module(commands USES batch picture PRIVATE utf8proc::utf8proc)
pinpoly_module(diagnostics USES batch PRIVATE nlohmann_json::nlohmann_json)
