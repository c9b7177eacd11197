add_library(memprofd_config STATIC)
memprofd_sources(memprofd_config .)
target_link_libraries(memprofd_config PUBLIC memprofd_core PRIVATE re2::re2 tomlplusplus::tomlplusplus)
