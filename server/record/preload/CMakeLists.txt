# The library that `memprofd record` loads into other people's programs. It may bring nothing but the C library along,
# so it takes none of the flags that memprofd is built with, such as those for sanitizers or coverage.
set(CMAKE_CXX_FLAGS "")
set(CMAKE_BUILD_TYPE "")
set(CMAKE_MODULE_LINKER_FLAGS "")
get_directory_property(warnings COMPILE_OPTIONS)
list(FILTER warnings INCLUDE REGEX "^-W")
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${warnings}" LINK_OPTIONS "")

add_library(memprofd_preload MODULE)
memprofd_sources(memprofd_preload .)
target_include_directories(memprofd_preload PRIVATE ${PROJECT_SOURCE_DIR})
# The listener has no thread-local storage, where the stack protector keeps its value.
target_compile_options(memprofd_preload PRIVATE
  -O2 -fno-exceptions -fno-rtti -fno-omit-frame-pointer -fno-stack-protector -fvisibility=hidden)
# It starts before other libraries, whose constructors may allocate, and never looks up a symbol in a signal handler.
target_link_options(memprofd_preload PRIVATE -nodefaultlibs LINKER:-z,initfirst,-z,now,-z,defs)
target_link_libraries(memprofd_preload PRIVATE c)
set_target_properties(memprofd_preload PROPERTIES
  OUTPUT_NAME memprofd-record LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
