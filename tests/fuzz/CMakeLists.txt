# The routes need no socket and no command line, and those are most of the server's compile time.
if(NOT MEMPROFD_TESTS)
  get_target_property(sources memprofd_daemon SOURCES)
  list(FILTER sources INCLUDE REGEX "/server/(api/|catalog/|http/message|http/traffic)")
  set_property(TARGET memprofd_daemon PROPERTY SOURCES ${sources})
endif()

add_library(memprofd_every_query STATIC ../support/every_query.cpp)
target_link_libraries(memprofd_every_query PUBLIC memprofd_proto_json)
# Coverage of the checker's JSON parser would only mislead the search, and slow it.
target_compile_options(memprofd_every_query PRIVATE -fno-sanitize=fuzzer-no-link)

foreach(name profile raw symbols target build)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE memprofd_every_query)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
endforeach()
target_link_libraries(target_fuzzer PRIVATE memprofd_daemon)
