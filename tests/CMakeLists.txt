find_package(GTest REQUIRED)

add_library(memprofd_test_support STATIC)
memprofd_sources(memprofd_test_support support)
target_link_libraries(memprofd_test_support PUBLIC memprofd_proto_json GTest::gmock)

# One program for each layer: memprofd_test(NAME LIBRARY DIRECTORY...).
function(memprofd_test name library)
  add_executable(${name})
  memprofd_sources(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ${library} memprofd_test_support GTest::gmock_main)
  target_compile_options(${name} PRIVATE -O0)  # Optimising the tests' own code would take longer than running it.
  target_compile_options(${name} PRIVATE $<$<CONFIG:Sanitize>:-fno-sanitize=undefined,fuzzer-no-link>)  # Likewise.
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

memprofd_test(core_tests memprofd_core core/base core/file core/model core/format core/symbols core/source core/binary
  core/index core/write core/query core/import core/findings core/compare)
memprofd_test(proto_json_tests memprofd_proto_json proto-json/request proto-json/answers proto-json/exports)
memprofd_test(config_tests memprofd_config config)
memprofd_test(daemon_tests memprofd_daemon server/http server/api server/catalog)
memprofd_test(command_tests memprofd_commands server/lsp server/record)

add_executable(decode_bench bench/decode_bench.cpp)
target_link_libraries(decode_bench PRIVATE memprofd_core)
