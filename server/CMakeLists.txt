add_library(memprofd_daemon STATIC)
memprofd_sources(memprofd_daemon http catalog api)
target_link_libraries(memprofd_daemon PUBLIC memprofd_proto_json memprofd_config spdlog::spdlog)

file(GLOB_RECURSE explorer_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ui
     ui/*.html ui/*.css ui/*.js ui/*.svg)
memprofd_embed(memprofd_daemon explorer ${CMAKE_CURRENT_SOURCE_DIR}/ui ${explorer_files})

add_library(memprofd_commands STATIC)
memprofd_sources(memprofd_commands record lsp report cli)
target_link_libraries(memprofd_commands PUBLIC memprofd_daemon PRIVATE CLI11::CLI11)

foreach(target memprofd_daemon memprofd_commands)
  target_compile_definitions(${target} PRIVATE BOOST_ASIO_NO_DEPRECATED MEMPROFD_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${target} PRIVATE Boost::url re2::re2 PkgConfig::xxhash)
endforeach()

add_executable(memprofd main.cpp)
target_link_libraries(memprofd PRIVATE memprofd_commands)

# The recorder, like MemProf, is for x86-64 only.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_subdirectory(runtime)
  add_dependencies(memprofd memprofd_runtime)
endif()
