# What goes into other people's programs. It may bring nothing but the C library along, so it takes none of the flags
# that memprofd is built with, such as those for sanitizers or coverage.
set(CMAKE_CXX_FLAGS "")
set(CMAKE_BUILD_TYPE "")
set(CMAKE_MODULE_LINKER_FLAGS "")
get_directory_property(warnings COMPILE_OPTIONS)
list(FILTER warnings INCLUDE REGEX "^-W")
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${warnings}" LINK_OPTIONS "")
add_compile_options(-O2 -fno-exceptions -fno-rtti -fasynchronous-unwind-tables -fno-stack-protector -U_FORTIFY_SOURCE)

add_library(memprofd_recorder MODULE)
memprofd_sources(memprofd_recorder recorder)
target_include_directories(memprofd_recorder PRIVATE ${PROJECT_SOURCE_DIR} ${libdw_INCLUDE_DIRS})
# With any other model, reaching a thread-local variable may allocate.
target_compile_options(memprofd_recorder PRIVATE -fvisibility=hidden -fvisibility-inlines-hidden -ftls-model=initial-exec)
# It starts before other libraries, whose constructors may allocate, and has a private copy of the general unwinder.
target_link_options(memprofd_recorder PRIVATE -nodefaultlibs LINKER:-z,initfirst,-z,now,-z,defs,--exclude-libs,ALL)
target_link_libraries(memprofd_recorder PRIVATE gcc_eh gcc c)
set_target_properties(memprofd_recorder PROPERTIES
  OUTPUT_NAME memprofd-record LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Makes memprofd-NAME.o, which `memprofd flags` puts into a user's link. Unlike an archive, it may stand anywhere there.
function(memprofd_object name source)
  set(object ${PROJECT_BINARY_DIR}/memprofd-${name}.o)
  add_library(memprofd_${name} OBJECT ${source})
  target_compile_options(memprofd_${name} PRIVATE -fPIC -fsized-deallocation ${ARGN})
  add_custom_command(OUTPUT ${object} COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_OBJECTS:memprofd_${name}> ${object}
    DEPENDS memprofd_${name} $<TARGET_OBJECTS:memprofd_${name}>)
  set(objects ${objects} ${object} PARENT_SCOPE)
endfunction()

memprofd_object(new new/operators.cpp -fno-omit-frame-pointer)
memprofd_object(hotcold hotcold/operators.cpp -fexceptions -frtti)
find_path(JEMALLOC_INCLUDE_DIR jemalloc/jemalloc.h REQUIRED)
target_include_directories(memprofd_hotcold SYSTEM PRIVATE ${JEMALLOC_INCLUDE_DIR})
target_include_directories(memprofd_hotcold PRIVATE ${PROJECT_SOURCE_DIR})

add_custom_target(memprofd_runtime DEPENDS memprofd_recorder ${objects})
