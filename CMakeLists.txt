cmake_minimum_required(VERSION 3.25)
project(pinpoly VERSION 0.1.0 LANGUAGES CXX)

option(PINPOLY_CUDA "Build the CUDA backend" ON)
option(PINPOLY_TESTS "Build the unit tests" ON)
option(PINPOLY_WERROR "Make compiler warnings errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

if(PINPOLY_CUDA)
  # Machine code for each generation from Turing on, and PTX for any that it does not cover.
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75 80-real 86-real 89-real 90-real 100-real 120)
  endif()
  set(CMAKE_CUDA_STANDARD 20)
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
endif()

# A fused multiply-add rounds once where the predicates, and LAS itself, count on twice.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-Wall;-Wextra;-Wno-missing-field-initializers>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;-Xcompiler=-ffp-contract=off;-lineinfo>")
set(CMAKE_COMPILE_WARNING_AS_ERROR ${PINPOLY_WERROR})

find_package(CLI11 CONFIG REQUIRED)
find_package(FastFloat CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(GDAL CONFIG REQUIRED)
find_package(GEOS CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(PROJ CONFIG REQUIRED)
find_package(spdlog 1.11 CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_library(LASZIP_LIBRARY laszip REQUIRED)
find_path(LASZIP_INCLUDE_DIR laszip/laszip_api.h REQUIRED)
add_library(laszip UNKNOWN IMPORTED)
set_target_properties(laszip PROPERTIES IMPORTED_LOCATION "${LASZIP_LIBRARY}"
                                        INTERFACE_INCLUDE_DIRECTORIES "${LASZIP_INCLUDE_DIR}")

include(cmake/rooms.cmake)
add_subdirectory(src)
add_subdirectory(cuda)
add_subdirectory(cli)
if(PINPOLY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
