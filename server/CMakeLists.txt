add_library(memprofd_server STATIC)
memprofd_sources(memprofd_server http api catalog record cli lsp)
target_compile_definitions(memprofd_server PRIVATE BOOST_ASIO_NO_DEPRECATED MEMPROFD_VERSION="${PROJECT_VERSION}")
target_link_libraries(memprofd_server
  PUBLIC memprofd_proto_json memprofd_config spdlog::spdlog
  PRIVATE Boost::url CLI11::CLI11 PkgConfig::re2 PkgConfig::xxhash)

file(GLOB explorer_files CONFIGURE_DEPENDS ui/*.html ui/*.css ui/*.js ui/*.svg)
memprofd_embed(memprofd_server explorer ${explorer_files})
file(GLOB report_files CONFIGURE_DEPENDS report/*.css report/*.js)
memprofd_embed(memprofd_server report ${report_files})

add_executable(memprofd main.cpp)
target_link_libraries(memprofd PRIVATE memprofd_server)

# MemProf records on x86-64 only.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_subdirectory(record/preload)
  add_dependencies(memprofd memprofd_preload)
endif()
