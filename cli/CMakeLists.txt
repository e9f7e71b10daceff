pinpoly_room(cli DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" ROOMS jobs cuda
             SOURCES bench.cpp classify.cpp cli11.cpp common_flags.cpp console.cpp doctor.cpp info.cpp
             PUBLIC CLI11::CLI11 PRIVATE spdlog::spdlog)
target_compile_definitions(pinpoly_cli PUBLIC CLI11_COMPILE)
target_compile_options(pinpoly_cli PRIVATE -O1)  # Nothing here is hot, and CLI11 is slow to build.

add_executable(pinpoly main.cpp)
target_link_libraries(pinpoly PRIVATE pinpoly_cli)
target_compile_definitions(pinpoly PRIVATE PINPOLY_VERSION="${PROJECT_VERSION}")
install(TARGETS pinpoly)
