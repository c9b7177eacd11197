add_library(memprofd_core STATIC)
memprofd_sources(memprofd_core base file model format symbols source binary index write query hints import findings
  compare)
target_include_directories(memprofd_core PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(memprofd_core SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR}
  PRIVATE ${IBERTY_INCLUDE_DIR} ${UTFCPP_INCLUDE_DIR} ${ZYDIS_INCLUDE_DIR})
target_link_libraries(memprofd_core
  PUBLIC Boost::headers fmt::fmt Threads::Threads ZLIB::ZLIB
  PRIVATE ${IBERTY_LIBRARY} ${ZYDIS_LIBRARY} PkgConfig::libdw PkgConfig::libmd PkgConfig::xxhash re2::re2)
